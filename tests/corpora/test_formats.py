import bz2
import csv
import glob
import gzip
import io
import json
import lzma
import re
import unicodedata
import warnings
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.data import read_corpus
from zoo.errors import ConfigError, CorpusError, ZooWarning

pytestmark = pytest.mark.any_backend
PAIRS = [
    ("Good morning.", "Guten Morgen."),
    ('She said, "No; it is cold."', 'Sie sagte: "Tür zu; sofort."'),
    ("A & b", "3,5 <"),
]


def read(folder, content, name="corpus", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(zip(*read_corpus(folder / name, **{"languages": "en,de"} | options), strict=True))


def table(pairs, before=(), row=lambda en, de: (en, de), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([*before, *(row(*pair) for pair in pairs)])
    return text.getvalue()


def tmx(pairs, extra=""):
    unit = '<tu><tuv xml:lang="DE-de"><seg>{1}</seg></tuv>\n<tuv lang="en_US"><seg>{0}</seg></tuv></tu>'
    units = "".join(unit.format(*map(escape, pair)) for pair in pairs)
    head = '<?xml version="1.0"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n<tmx><header srclang="en-US"/>'
    return f"{head}<body>{units}{extra}</body></tmx>"


def wmt_xml(pairs):
    def part(side):
        return "\n".join(f'<seg id="{number}">{escape(pair[side])}</seg>' for number, pair in enumerate(pairs))

    return f'<dataset>\n<doc id="a"><src lang="en"><p>{part(0)}</p></src><ref lang="de">{part(1)}</ref></doc></dataset>'


def json_lines(pairs, record):
    return "\n".join(json.dumps(record(*pair)) for pair in pairs)


def zstd_compressed(content):
    """One frame with one raw block, as RFC 8878 lays it out."""
    header = b"\x28\xb5\x2f\xfd\xa0" + len(content).to_bytes(4, "little")
    return header + (len(content) << 3 | 1).to_bytes(3, "little") + content


def zipped(content, *names):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ("_about.txt", "__MACOSX/._deu.txt", "deu.txt"):
            archive.writestr(name, content)
    return data.getvalue()


WRITERS = {
    "tsv": lambda pairs: "source\ttarget\n" + "".join(f"{en}\t{de}\n" for en, de in pairs),
    "excel tabs": lambda pairs: table(pairs, [("English", "German")], delimiter="\t"),
    "csv": lambda pairs: table(pairs, [("Source (EN)", "Target (DE)")]),
    "german csv": lambda pairs: table(
        pairs, [("Glossar", ""), ("", ""), ("de", "en")], lambda *pair: pair[::-1], delimiter=";"
    ),
    "wide csv": lambda pairs: table(pairs, [("id", "fr", "de-DE", "english_text")], lambda en, de: (1, "x", de, en)),
    "flat json": lambda pairs: json_lines(pairs, lambda en, de: {"id": 1, "de": de, "en": en}),
    "hub json": lambda pairs: json_lines(pairs, lambda en, de: {"translation": {"de": de, "en": en}}),
    "tmx": tmx,
    "json array": lambda pairs: json.dumps([{"de": de, "en": en} for en, de in pairs], indent=1),
    "directions": lambda pairs: table(
        pairs,
        [("src_lang", "tgt_lang", "source", "target")],
        lambda en, de: ("de", "en", de, en) if len(en) % 2 else ("en", "de", en, de),
    ),
    "wmt xml": wmt_xml,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_each_format_saved_each_way_gives_the_same_pairs(writer, tmp_path):
    text = WRITERS[writer](PAIRS).replace("\r\n", "\n")
    contents = [text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32")]
    contents += [
        b"\xfe\xff" + text.encode("utf-16-be"),
        text.rstrip(),
        unicodedata.normalize("NFD", text),
        f"\n{text}\n\n",
    ]
    contents += [text.replace("\n", ending) for ending in ("\r\n", "\r\r\n")]
    contents += [pack(text.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress, zipped, zstd_compressed)]
    assert [read(tmp_path, content) for content in contents] == [PAIRS] * len(contents)
    for encoding in ("cp1252", "utf-16-le"):
        assert read(tmp_path, text.encode(encoding), encoding=encoding) == PAIRS
    assert read(tmp_path, text.encode("utf-8-sig"), encoding="cp1252") == PAIRS


@pytest.mark.parametrize(("text", "encoding"), [("学校", "gbk"), ("Spaß“", "cp1252")])
def test_a_given_encoding_is_obeyed_though_the_bytes_are_valid_utf8(text, encoding, tmp_path):
    content = f"Yes\t{text}".encode(encoding)
    assert read(tmp_path, content) != [("Yes", text)]
    assert read(tmp_path, content, encoding=encoding) == [("Yes", text)]


CELL = st.text(
    st.sampled_from("\"',;ä\u2028\x85<&\\ ") | st.characters(exclude_categories=["Cc", "Cs", "Cn"]), max_size=8
)


@pytest.mark.parametrize("writer", WRITERS)
@given(st.lists(st.tuples(CELL, CELL), max_size=5))
def test_no_pair_is_lost_or_changed(writer, tmp_path_factory, cells):
    pairs = [*PAIRS, *((f"{en} {number}", de) for number, (en, de) in enumerate(cells))]
    found = read(tmp_path_factory.getbasetemp(), WRITERS[writer](pairs))
    assert [[side.split() for side in pair] for pair in found] == [
        [unicodedata.normalize("NFC", side).split() for side in pair] for pair in pairs
    ]


@pytest.mark.parametrize("writer", WRITERS)
@given(st.integers(0, 400), st.integers(0, 40), st.binary(max_size=4), st.sampled_from([bytes, gzip.compress, zipped]))
def test_damage_gives_pairs_or_an_error_that_names_the_file(writer, tmp_path_factory, place, cut, noise, pack):
    content = pack(WRITERS[writer](PAIRS).encode())
    try:
        assert read(tmp_path_factory.getbasetemp(), content[:place] + noise + content[place + cut :], "damaged")
    except CorpusError as error:
        assert "damaged" in str(error)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('"Hi."\t"Hallo."\nNo.\tNein.', {}, [('"Hi."', '"Hallo."'), ("No.", "Nein.")]),
        ('"One.\t"Eins.\nTwo."\tZwei."', {}, [('"One.', '"Eins.'), ('Two."', 'Zwei."')]),
        ('a\t"Eins.\nb\tZwei."', {}, [("a", '"Eins.'), ("b", 'Zwei."')]),
        ('"One\ntwo"\tEins\nx\ty', {}, [("One two", "Eins"), ("x", "y")]),
        ("a\tb\n" * 3000 + '"say ""a"""\tc', {}, [("a", "b")] * 3000 + [('say "a"', "c")]),
        (
            "Hello\t\n\tHallo\nEnglish\tEnglisch\nno\tja",
            {},
            [("Hello", ""), ("", "Hallo"), ("English", "Englisch"), ("no", "ja")],
        ),
        ("My words;\n;\nYes, sir;Ja\nNo, sir;Nein", {}, [("Yes, sir", "Ja"), ("No, sir", "Nein")]),
        ("sep=;\n1,5;2\n", {}, [("1,5", "2")]),
        ("1\tYes\t2\tJa", {}, [("Yes", "Ja")]),
        ("Ja\tx\tYes", {"columns": "3,1"}, [("Yes", "Ja")]),
        ("Title\nq,note,a\nYes,x,Ja", {"columns": ["Q", "a"]}, [("Yes", "Ja")]),
        ("fr,es\nOui,Sí", {"languages": None}, [("Oui", "Sí")]),
        ("yo,ibo\nA,B", {"languages": ["ibo", "yo"]}, [("B", "A")]),
        ('{"text": "Yes", "translation": "Ja"}\n{"text": "No"}', {}, [("Yes", "Ja"), ("No", "")]),
        (
            tmx([("a[[b", "c")]).replace("[[", "<ph>&lt;br/><sub>x</sub></ph><hi>big</hi> "),
            {"languages": None},
            [("a big b", "c")],
        ),
        ("a\rb\rc\rd\re\tf\ng\th", {}, [("a b c d e", "f"), ("g", "h")]),
        (("a\tb\n" * 20_000 + "ä\tö").encode("cp1252"), {"encoding": "cp1252"}, [("a", "b")] * 20_000 + [("ä", "ö")]),
        ('"One.\tEins.\nTwo."\tZwei.\t', {}, [('"One.', "Eins."), ('Two."', "Zwei.")]),
        ('{"src_lang": "en", "tgt_lang": "de", "src_sent": "Hi", "tgt_sent": "Tag"}', {}, [("Hi", "Tag")]),
        ("a,b\nc,d\ne,f\nSource,Ziel", {}, [("a", "b"), ("c", "d"), ("e", "f"), ("Source", "Ziel")]),
        *(
            (f"{header}\nJa,Yes", {}, [("Yes", "Ja")])
            for header in (
                "Term (German),Term (English)",
                "targetText,sourceText",
                "Deutscher Text,English words/sentences",
                "Name DE,Name EN",
                "name de,name en",
                "de_title,en_title",
                "titleDe,titleEn",
                "sentence_deu_Latn,sentence_eng_Latn",
                "German - Germany,English - United States",
                "Beschreibung (de-CH),Description (en-CA)",
                "Produktname Deutsch,English",
            )
        ),
        ("I speak English,Ich spreche Englisch", {}, [("I speak English", "Ich spreche Englisch")]),
        ("id,en_id,name_de,name_en\n1,2,Ja,Yes", {"columns": "4,3"}, [("Yes", "Ja")]),
        ("source,target,notes_de\nYes,Ja,x", {}, [("Yes", "Ja")]),
        ("deu\teng\tJa\tYes\neng\tdeu\tNo.\tNein.\neng\tfra\tNo.\tNon.", {}, [("Yes", "Ja"), ("No.", "Nein.")]),
        ("deu\tJa.\teng\tYes.\ndeu\tGut.\teng\tGood.", {}, [("Yes.", "Ja."), ("Good.", "Gut.")]),
        ("eng\tdeu\tYes\tJa\neng\tdeu\tNo.\tNein.", {"columns": "4,3"}, [("Ja", "Yes"), ("Nein.", "No.")]),
        ("target,source,source_lang\nYes,Ja,de\nNein.,No.,en", {}, [("Yes", "Ja"), ("No.", "Nein.")]),
        ("lp,src,ref\nde-en,Ja,Yes\nen-de,No.,Nein.", {}, [("Yes", "Ja"), ("No.", "Nein.")]),
        ("en,de,origlang\nYes,Ja,de\nNo.,Nein.,en", {}, [("Yes", "Ja"), ("No.", "Nein.")]),
        ("menu.yes,Yes,Ja\nmenu.no,No.,Nein.", {}, [("Yes", "Ja"), ("No.", "Nein.")]),
        ("menu.yes,Yes", {"columns": "1,2"}, [("menu.yes", "Yes")]),
        ("12,twelve\n7,seven", {}, [("12", "twelve"), ("7", "seven")]),
        ('id\ten\tde\n1\t"Good\nday"\tTag', {}, [("Good day", "Tag")]),
        (tmx([("a[[b", "c[[.")]).replace("[[", '<x id="1"/>'), {}, [("a b", "c.")]),
        (tmx([("a", "b")]).replace("<tu>", '<tu srclang="de">'), {"languages": None}, [("b", "a")]),
        (wmt_xml([("a", "b")]), {"languages": "de,en"}, [("b", "a")]),
    ],
    ids=range(47),
)
def test_awkward_files(text, options, expected, tmp_path):
    assert read(tmp_path, text, **options) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("fr,es\nOui,Sí", "has fr, es, not en and de; choose with --languages"),
        ("en-US,en-GB,de\na,b,c", "either could be the source; choose with --columns"),
        ("a,b;c\nd,e;f", "commas or at semicolons"),
        ('en,de\nx,y\n"a,b\nc,d', "line 3: .*quotation marks are not"),
        ("en,de,,\nYes, sir,Ja", "line 2: expected a source and a target, but found 4 cells|found 3 cells"),
        ('{"q": "a", "a": "b"}', "name them with --columns"),
        ('{"en": "a", "de": "b"}\n{"en": ' + "[" * 100_000, "line 2: .*nested too deeply"),
        ('{"en": "\\ud800", "de": "b"}', "line 1: 'en' holds half of a surrogate"),
        ('<!DOCTYPE tmx [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><tmx>&b;</tmx>', "declares XML entities"),
        (tmx(PAIRS).replace("DE-de", "fr"), "has fr, en, not en and de"),
        (tmx(PAIRS)[:-9], "not well-formed"),
        ("<srcset>\n<seg>a</seg>", "one side of a corpus"),
        (zipped("a", "x.en", "x.de"), r"holds 2 files, x\.en, x\.de"),
        (zipped("a", "[Content_Types].xml"), "workbook"),
        (gzip.compress(b"a\tb\n" + b"x" * 5_000_000), "line 2: a line may have 1,000,000 characters"),
        ("Deutsch,Übersetzung\nJa,Yes", "not en and de; choose with --languages or --columns"),
        ('{"source": "web", "text": "Hi", "translation": "Tag"}', "either could be the source"),
        ("en,de\na," + "b" * 200_000, "line 2: .* too long"),
        ("Name FR,Name ES\nOui,Sí", "not en and de; choose with --languages"),
        ("menu.yes,Yes\nokButton,Fine", "holds keys and one language.*--columns=1,2"),
        ("key,English\nyes,Yes", "holds keys and one language"),
        ("1\tYes\n2\tNo", "holds keys and one language"),
        ("1\teng\tIt is.\n2\tdeu\tEs ist.", "holds language codes and one language"),
        ("fra\tspa\tOui\tSí\nfra\tspa\tNon\tNada", "has fr-es, not en and de"),
        ("lang,source,target\nde,Yes,Ja\nfr,Yes,Oui", "several languages in column 1"),
        ('[{"en": "a", "de": "b"},\n{"en": "c"', "line 2: this is not a whole JSON array"),
        ("<!DOCTYPE html>\n<p>a, b</p>", "is HTML"),
        ('<resources>\n<string name="a">b, c</string></resources>', "is XML"),
        ("1\n00:00:01,000 --> 00:00:02,000\nYes", "is subtitles"),
        ('# a, b\nmsgid "a, b"', "line 2: the last entry has no msgstr"),
        ("(X " * 3000 + "(N a)" + ")" * 3000, "more than 200 brackets deep"),
        ("(X " * 199 + "(N a)" + ")" * 199, "corpus, line 1: the tree is more than 200 brackets deep"),
    ],
    ids=range(32),
)
def test_an_error_names_the_cause(content, message, tmp_path):
    with pytest.raises(CorpusError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("options", [{"languages": "en"}, {"columns": "1,1"}, {"encoding": "hex"}])
def test_a_bad_option_is_named(options, tmp_path):
    with pytest.raises(ConfigError, match=f"--{next(iter(options))}"):
        read(tmp_path, "a\tb", **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tmx(PAIRS, '<tu><tuv xml:lang="en"><seg>a</seg></tuv></tu>'), "1 of 4 units lack en or de"),
        ("Hello , you .\tHallo.", "source side .* looks tokenised"),
        ("Hello.\tHal@@ lo.", "target side .* looks split into BPE"),
    ],
    ids=range(3),
)
def test_warnings(text, message, tmp_path):
    with pytest.warns(ZooWarning, match=message):
        read(tmp_path, text)


def test_real_corpora_read_without_a_warning_and_sgm_equals_plain_text(data):
    with warnings.catch_warnings(action="error"):
        read_corpus(data / "tatoeba/en-fr.dev.tsv")
        plain = read_corpus([data / f"wmt/newstest2014.en-de.{side}" for side in ("en", "de")])
        assert read_corpus([data / f"wmt/newstest2014-deen-{side}.sgm" for side in ("src.en", "ref.de")]) == plain


@pytest.mark.parametrize("dropped", [[700], [200, 1500, 2100], range(2500, 3000)])
def test_unequal_files_are_told_where_they_part(dropped, data, tmp_path):
    lines = (data / "wmt/newstest2013.de").read_bytes().splitlines(keepends=True)
    (tmp_path / "short").write_bytes(b"".join(line for number, line in enumerate(lines) if number not in dropped))
    with pytest.raises(CorpusError, match=f"3000 lines but .* {3000 - len(dropped)};") as caught:
        read_corpus([data / "wmt/newstest2013.en", tmp_path / "short"])
    np.testing.assert_allclose(int(re.findall(r"line (\d+)", str(caught.value))[0]), dropped[0], atol=5)


def test_the_awkward_inputs(data, monkeypatch):
    monkeypatch.chdir(data.parent / "inputs")
    clean = read_corpus("clean.tsv")
    assert len(clean.sources) == 4 and clean.sources[1].endswith('cold."')
    names = ["excel-unicode.txt", "excel-german.csv", "memory.tmx", "stray.en,stray.de", "challenge.tsv", "array.json"]
    for name in [*names, *glob.glob("header-*.csv"), "language-columns.csv", "language-names.csv"]:
        assert read_corpus(name, languages="en,de") == clean
    assert read_corpus("challenge.tsv", columns="3,4") == clean
    assert read_corpus("line-break.tsv").sources == ["Thank you.", "Good morning.", "Yes."]
    assert read_corpus("inline-codes.tmx").targets == ["Guten Morgen.", "Ein unfreundliches Wort."]
    assert read_corpus("unit-direction.tmx").sources == ["Good morning."]
    assert read_corpus("historical.psd").sources == ["They sailed north ."]
    assert read_corpus("comments.mrg").sources == ["Dogs bark .", "Cats sleep ."]
    assert read_corpus("no-break-space.mrg").sources == ["10\u00a0000 cats sleep ."]
    assert read_corpus("windows-1252.tsv", encoding="cp1252") == clean
    for name, message in (
        ("windows-1252.tsv", "line 2.*--encoding"),
        ("id-and-text.csv", "keys and one language"),
        ("stray.en,short.de", "4 lines.* 3;.*near line 2"),
    ):
        with pytest.raises(CorpusError, match=message):
            read_corpus(name)


def test_it_says_which_columns_became_which_side(tmp_path, capsys):
    read(tmp_path, "Name DE,Name EN\nJa,Yes")
    said = "the source is column 2 ('Name EN'), and the target column 1 ('Name DE'). First: 'Yes' → 'Ja'\n"
    assert capsys.readouterr().err.endswith(said)


def test_notes_and_empty_elements_of_historical_trees_are_no_words(tmp_path):
    text = "( (CODE <P_1>))\n( (IP (NP-SBJ *pro*) (CODE {a}) (VBD came) (CP (C 0)) (NUM 0)) (ID A,1))"
    assert read(tmp_path, text) == [
        ("came 0", "(TOP (IP (NP-SBJ (-NONE- *pro*)) (VBD came) (CP (C (-NONE- 0))) (NUM 0)))")
    ]


@pytest.mark.parametrize("start", ["<?xml version='1.0'?><xliff>", '<doc id="1">', "WEBVTT", "{\\rtf1"])
def test_markup_is_no_side_of_a_corpus_but_a_tagged_sentence_is(start, tmp_path):
    (tmp_path / "markup").write_text(f"{start}\nYes\n")
    (tmp_path / "tagged").write_text('<b id="1">Ja</b>, gut\n<unk>\n')
    with pytest.raises(CorpusError, match="its markup is not sentences"):
        read_corpus([tmp_path / "markup", tmp_path / "tagged"])
    assert read_corpus([tmp_path / "tagged"] * 2).sources == ['<b id="1">Ja</b>, gut', "<unk>"]
