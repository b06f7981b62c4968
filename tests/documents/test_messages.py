"""PO, XLIFF and JSON, as translate-toolkit and the standard library read them."""

import gettext
import io
import json
from xml.etree import ElementTree

import openpyxl
import pytest
from translate.storage import po, xliff
from translate.tools.pocompile import POCompile

from tests.documents.translators import NASTY, Mock, backwards, capitals, nasty, same, through
from zoo.data import read_corpus
from zoo.documents import translate_document
from zoo.errors import CorpusError, ZooWarning

pytestmark = pytest.mark.any_backend

TEMPLATE = r"""# A comment.
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#: main.c:3
#, c-format
msgid "Open %s with \"care\".\n"
msgstr ""

#, fuzzy
#~ msgid "Gone"
#~ msgstr "Fort"

#| msgid "Shut"
msgctxt "door"
msgid ""
"Close it when\n"
"you leave"
msgstr ""

msgid "Kept"
msgstr "Geblieben"

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""
"""


def units(text):
    return {str(unit.source): unit for unit in po.pofile.parsestring(text.encode()).units}


def test_a_template_is_filled_and_marked():
    model = capitals()
    result = through(model, "app.pot", TEMPLATE)
    found = units(result)
    assert found['Open %s with "care".\n'].target == 'OPEN %s WITH "CARE".\n'
    assert found["Close it when\nyou leave"].target == "CLOSE IT WHEN\nYOU LEAVE"
    assert "Close it when you leave" in model.seen
    assert found["One file"].target.strings == ["ONE FILE", "%d FILES"]
    assert {source for source, unit in found.items() if source and not unit.isfuzzy()} == {"Kept"}
    assert found["Kept"].target == "Geblieben"
    assert po.pofile.parsestring(result.encode()).parseheader()["Language"] == "de"
    assert "#: main.c:3\n#, fuzzy, c-format\n" in result and '\n#, fuzzy\n#| msgid "Shut"\n' in result
    assert through(capitals(), "app.po", TEMPLATE.replace("\n", "\r\n")) == result.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("de", "ONE FILE,2 FILES,21 FILES"),
        ("fr", "1 FILES,2 FILES,21 FILES"),
        ("ru", "1 FILES,2 FILES,21 FILES"),
        ("ja", "1 FILES,2 FILES,21 FILES"),
    ],
)
def test_plural_forms_follow_the_language(language, expected):
    compiled = POCompile.convertstore(
        po.pofile.parsestring(through(capitals(language), "a.po", TEMPLATE).encode()), True
    )
    catalogue = gettext.GNUTranslations(io.BytesIO(compiled))
    forms = [catalogue.ngettext("One file", "%d files", n).replace("%d", str(n)) for n in (1, 2, 21)]
    assert ",".join(forms) == expected


def test_a_translation_beyond_the_languages_forms_is_kept():
    text = 'msgid "A cat"\nmsgid_plural "Cats"\nmsgstr[0] ""\nmsgstr[1] "Katzen"\nmsgstr[2] "Viele"\nmsgstr[3] ""\n'
    with pytest.warns(ZooWarning, match="msgid 'A cat': it has more plural forms"):
        assert through(capitals(), "a.po", text).endswith(text)


def entry(flag, message):
    return f'#, {flag}-format\nmsgid "{message}"\nmsgstr ""\n'


def test_unnamed_placeholders_are_numbered_where_the_format_allows_and_else_reported():
    assert units(through(backwards(), "a.po", entry("c", "%s has %d")))["%s has %d"].target == "%2$d has %1$s"
    assert units(through(capitals(), "a.po", entry("c", "%s has %d")))["%s has %d"].target == "%s HAS %d"
    with pytest.warns(ZooWarning, match=r"a.po, these stay untranslated \(1\):\n  msgid '%s has %d': .*another order"):
        found = units(through(backwards(), "a.po", entry("python", "%s has %d") + entry("python", "%s is in")))
    assert [(unit.target, unit.isfuzzy()) for unit in list(found.values())[1:]] == [("", False), ("in is %s", True)]
    with pytest.warns(ZooWarning, match="key 'a.0': .*another order"):
        assert through(backwards(), "a.json", '{"a": ["%s has %s", "a b"]}') == '{"a": ["%s has %s", "b a"]}'


@pytest.mark.parametrize(
    ("flag", "source", "expected"),
    [
        ("c", "Off %s", "d'5%% {~} %s"),
        ("c", "Off", "d'5%% {~}"),
        ("java", "Off {0} isn''t '{1}'", "d''5% (~) {0} isn''t '{1}'"),
        ("python-brace", "Off {a}", "d'5% {{~}} {a}"),
        ("scheme", "Off ~a", "d'5% {~~} ~a"),
    ],
)
def test_a_declared_grammar_gives_the_escapes(flag, source, expected):
    model = Mock(lambda line: line.replace("Off", "d'5% {~}"))
    assert units(through(model, "a.po", entry(flag, source)))[source].target == expected


def test_all_of_gettexts_escapes_are_read():
    assert 'msgstr "\\aCAFÉ A"' in through(capitals(), "a.po", r'msgid "\acaf\303\251 \x41"' + '\nmsgstr ""\n')


def test_a_catalogue_in_its_declared_encoding():
    text = TEMPLATE.replace("CHARSET", "ISO-8859-1").replace("Geblieben", "Übrig")
    result = translate_document(capitals(), text.encode("latin-1"), "a.po")
    assert po.pofile.parsestring(result).findunit("Kept").target == "Übrig"


XLIFF_1 = """<?xml version="1.0"?>
<!-- made by hand -->
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"><file original="a" source-language="en-GB"><body>
<trans-unit id="1"><source>Press <g id="1">this &amp; that</g> <x id="2"/> <bpt
 id="3">&lt;b></bpt>now<ept id="3">&lt;/b></ept>
</source><note>A note</note></trans-unit>
<trans-unit id="2"><source>Done</source><target state="final">Fertig</target></trans-unit>
<trans-unit id="3"><source>Copy</source><target state="new">Copy</target></trans-unit>
<group translate="no"><trans-unit id="4"><source>Brand</source></trans-unit></group>
<trans-unit id="5"><source>Hi. Bye.</source>
<seg-source><mrk mtype="seg" mid="1">Hi.</mrk> <mrk mtype="seg" mid="2">Bye.</mrk></seg-source></trans-unit>
</body></file></xliff>"""


def inner(element):
    return (element.text or "") + "".join(
        f"[{child.tag.rpartition('}')[2]}:{inner(child)}]{child.tail or ''}" for child in element
    )


def test_xliff_1():
    result = through(capitals(), "a.xlf", XLIFF_1)
    targets = [inner(target) for target in ElementTree.fromstring(result).findall(".//{*}target")]
    assert targets == ["PRESS [g:THIS & THAT] [x:] [bpt:<b>]NOW[ept:</b>]\n", "Fertig", "COPY", "[mrk:HI.] [mrk:BYE.]"]
    store = xliff.xlifffile.parsestring(result.encode())
    assert [unit.isreview() for unit in store.units] == [True, False, True, False, True]
    assert store.gettargetlanguage() == "de" and "<!-- made by hand -->" in result and result.count("xmlns") == 1
    assert xliff.xlifffile.parsestring(through(nasty(), "a.xlf", XLIFF_1).encode()).units[2].target == f"{NASTY}Copy"


def test_xliff_2(data):
    result = through(capitals("fr"), "a.xlf", (data / "documents/core-2.xlf").read_text("utf-8"))
    segments = ElementTree.fromstring(result).findall(".//{*}segment")
    assert [inner(segment.find("{*}target")) for segment in segments][1:] == [
        "Contenu du segment.",
        "BOLDED TEXT",
        "EXTRA STUFF",
        "[pc:SPECIAL TEXT] AND MORE\n[ph:].",
    ]
    assert [segment.get("state") for segment in segments[1:3]] == [None, "translated"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Hi {{name}}, see <link>the $t(help) page</link>", "HI {{name}}, SEE <link>THE $t(help) PAGE</link>"),
        (
            "You have {n, plural, =0 {no file} one {# file} other {# files in {dir}}} here",
            "YOU HAVE {n, plural, =0 {NO FILE} one {# FILE} other {# FILES IN {dir}}} HERE",
        ),
        (
            "{g, select, male {He has {n, plural, one {a cat} other {cats}}} other {They do}}",
            "{g, select, male {HE HAS {n, plural, one {A CAT} other {CATS}}} other {THEY DO}}",
        ),
        ("car | cars at https://a.org/b", "CAR | CARS AT https://a.org/b"),
        ("%count% for %user%|]1,Inf[ by %1$@ at %l:%M", "%count% FOR %user%|]1,Inf[ BY %1$@ AT %l:%M"),
        (
            'Run <code>npm i</code> at <b translate="no">Acme</b>',
            'RUN <code>npm i</code> AT <b translate="no">Acme</b>',
        ),
        ("Hi %(user.name)s and __who__", "HI %(user.name)s AND __who__"),
        ("Has {0,choice,0#no file|1#one file} here", "HAS {0,choice,0#no file|1#one file} HERE"),
        ("Issue #1 is 50% done <1> {0}", "ISSUE #1 IS 50% DONE <1> {0}"),
    ],
)
def test_placeholders_in_json(message, expected):
    text = json.dumps({"key": [message, 1e3, None], "@key": {"description": "A note"}}, indent="\t")
    assert through(same(), "a.json", text) == text
    assert through(capitals(), "a.json", text) == text.replace(json.dumps(message), json.dumps(expected))


def test_chromes_notes_stay_and_an_apostrophe_quotes_no_placeholder():
    text = '{"description": {"message": "Of {who}", "description": "Of it"}, "b": {"message": "Of"}}'
    model = Mock(lambda line: line.replace("Of ", "De l'"))
    result = json.loads(through(model, "messages.json", text))
    assert result == {"description": {"message": "De l’{who}", "description": "Of it"}, "b": {"message": "Of"}}
    assert json.loads(through(model, "a.json", text))["description"]["description"] == "De l'it"


@pytest.mark.parametrize(
    ("message", "answer", "expected"),
    [
        ("&File", "Datei", "&Datei"),
        ("E&xit now", "Beim Text", "Beim Te&xt"),
        ("Save _As", "Daten als", "Daten _als"),
        ("&Open", "打开", "打开(&O)"),
    ],
)
def test_an_accelerator_is_no_part_of_its_word(message, answer, expected):
    model = Mock({message.replace("&", "").replace("_", ""): answer}.get)
    assert json.loads(through(model, "a.json", json.dumps(message))) == expected


def test_icu_and_i18next_get_each_of_the_languages_forms():
    """By Unicode's table, Russian has `one` for 1 and 21, `few` for 3, `many` for 20, and `other` for fractions."""
    words = {"1": "файл", "3": "файла", "20": "файлов"}
    model = Mock(lambda line: f"{line.split()[0]} {words[line.split()[0]]}", "ru")
    text = {"a": "{n, plural, one {A file} other {# files}}", "b_one": "A file", "b_other": "{{count}} files"}
    assert json.loads(through(model, "a.json", json.dumps(text | {"sex_other": "3 x"}))) == {
        "a": "{n, plural, one {# файл} few {# файла} many {# файлов} other {# файлов}}",
        "b_one": "{{count}} файл",
        "b_few": "{{count}} файла",
        "b_many": "{{count}} файлов",
        "b_other": "{{count}} файлов",
        "sex_other": "3 файла",
    }


def test_a_message_that_looks_like_code_is_named():
    with pytest.warns(ZooWarning, match="key 'a': it looks like code"):
        assert through(capitals(), "a.json", '{"a": "x=y", "b": "Hi"}') == '{"a": "x=y", "b": "HI"}'


def test_a_group_with_a_message_is_not_chromes():
    text = '{"contact": {"name": "Your name", "message": "Your message"}}'
    assert json.loads(through(capitals(), "a.json", text)) == {
        "contact": {"name": "YOUR NAME", "message": "YOUR MESSAGE"}
    }


@pytest.mark.parametrize(
    ("source", "expected"), [("%s", "d'10 %%"), ("%{a}", "d'10 %"), ("%1", "d'10 %"), ("{0}", "d’10 %")]
)
def test_an_answer_is_escaped_for_the_messages_own_syntax(source, expected):
    model = Mock(lambda line: line.replace("Off", "d'10 %"))
    assert json.loads(through(model, "a.json", f'"{source} Off"')) == f"{source} {expected}"


def test_an_answer_adds_no_count_to_a_case():
    model = Mock(lambda line: line.replace("No. ", "#"))
    message = "No. 1 has {n, plural, one {file No. 2} other {# files}}"
    expected = "#1 has {n, plural, one {file \N{FULLWIDTH NUMBER SIGN}2} other {# files}}"
    assert json.loads(through(model, "a.json", json.dumps(message))) == expected


def test_a_choice_without_an_end_stays():
    text = '["{n, plural, one {One file} other {Files}", "Hi"]'
    with pytest.warns(ZooWarning, match="key '0': it is no valid ICU message"):
        assert through(capitals(), "a.json", text) == text.replace("Hi", "HI")


def test_unspaced_comments_and_all_of_printf():
    text = '#note\n#:a.c:1\n#,c-format\nmsgid "Wait 5%c or % d days"\nmsgstr ""\n'
    assert through(capitals(), "a.po", text).endswith('msgstr "WAIT 5%c OR % d DAYS"\n')


def unit_of(content, languages='source-language="en"'):
    return f'<xliff version="1.2"><file {languages}><trans-unit id="1">{content}</trans-unit></file></xliff>'


def test_tags_across_lines_stay_nested_and_a_wrapped_source_is_one_sentence():
    text = unit_of('<source><g id="1">Read <mrk mtype="term">Home\nAbout</mrk></g></source>')
    assert inner(ElementTree.fromstring(through(backwards(), "a.xlf", text)).find(".//target/g")).count("[mrk:") == 1
    model, source = capitals(), '\n  Read <g id="1">the\n  Terms</g> of\n  <x id="2"/> now.\n'
    through(model, "a.xlf", unit_of(f"<source>{source}</source>"))
    assert model.seen == ["Read the Terms of Tom now."]
    through(model, "a.xlf", unit_of('<source xml:space="preserve">Menu\n  Open</source>'))
    assert model.seen[1:] == ["Menu", "Open"]


def test_a_corpus_is_held_to_the_language_that_it_states(tmp_path):
    (tmp_path / "a.xlf").write_text(unit_of('<source>Hi</source><target xml:lang="fr">Salut</target>'))
    with pytest.raises(CorpusError, match="translated into fr, not en and de"):
        read_corpus(tmp_path / "a.xlf", languages="en,de")
    for language in ("de_DE@euro", "LANGUAGE"):
        (tmp_path / "a.po").write_text(f'msgid ""\nmsgstr "Language: {language}\\n"\n\nmsgid "Hi"\nmsgstr "Hallo"\n')
        assert read_corpus(tmp_path / "a.po", languages="en,de") == (["Hi"], ["Hallo"])
    (tmp_path / "a.tsv").write_text("Source\tTarget\nGerman\tEnglish\nHallo\tHi\n")
    assert read_corpus(tmp_path / "a.tsv", languages="en,de") == (["Hi"], ["Hallo"])


def test_formatjs_ids_stay():
    text = '[{"id": "app.title", "defaultMessage": "Hi", "file": "a b"}, {"locale": "en-US"}]'
    assert through(capitals(), "a.json", text) == text.replace("Hi", "HI")
    text = '{"title": "Hi", "defaultMessage": "Hi"}'
    assert through(capitals(), "a.json", text) == text.replace("Hi", "HI")


def test_a_region_is_written_and_a_header_may_be_spelt_oddly():
    class Any:
        def translate(self, texts, target_language):
            return texts

    text = b'msgid ""\n""\nmsgstr "Language: LANGUAGE\\n"\n\nmsgid "a"\nmsgstr ""\n'
    result = translate_document(Any(), text, "a.po", target_language="pt-BR").decode()
    assert result.count('"Language: pt_BR\\n"') == 1 and result.endswith('#, fuzzy\nmsgid "a"\nmsgstr "a"\n')


def test_a_unit_that_is_half_done_and_a_span_that_must_stay():
    half = '</seg-source><target><mrk mtype="seg" mid="1">Hallo.</mrk> <mrk mtype="seg" mid="2"/></target>'
    result = through(capitals(), "a.xlf", XLIFF_1.replace("</seg-source>", half))
    assert inner(ElementTree.fromstring(result).findall(".//{*}target")[-1]) == "[mrk:Hallo.] [mrk:BYE.]"
    source = '<source>Run <sm id="1" translate="no"/>make all<em startRef="1"/> now</source>'
    result = through(
        capitals(), "a.xlf", f'<xliff version="2.0"><file><unit><segment>{source}</segment></unit></file></xliff>'
    )
    assert inner(ElementTree.fromstring(result).find(".//target")) == "RUN [sm:]make all[em:] NOW"


def test_a_span_that_must_stay_may_cross_segments():
    sources = ['Run <sm id="1" translate="no"/>make all.', "Make it.", 'Make<em startRef="1"/> it now.']
    segments = "".join(f"<segment><source>{source}</source></segment>" for source in sources)
    result = through(capitals(), "a.xlf", f'<xliff version="2.0"><file><unit>{segments}</unit></file></xliff>')
    targets = map(inner, ElementTree.fromstring(result).findall(".//target"))
    assert list(targets) == ["RUN [sm:]make all.", "Make it.", "Make[em:] IT NOW."]


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("a.po", 'msgid "a"\nmsgstr "b\n', "line 2: expected"),
        ("a.po", 'msgid "a"\nmsgid "b"\nmsgstr ""\n', "line 2: expected msgstr or msgid_plural after msgid"),
        ("a.po", 'msgid "a"\n# b\nmsgstr ""\n', "line 2: expected msgstr"),
        ("a.po", 'msgid "a"\nmsgid_plural "b"\nmsgstr "c"\n', "line 3: expected msgstr\\["),
        ("a.po", TEMPLATE + '\nmsgid "Kept"\nmsgstr ""\n', "line 33: an earlier entry has the msgid 'Kept'"),
        ("a.xlf", "\n\n" + XLIFF_1.replace("</note>", ""), "line 8: this is not well-formed"),
        ("a.xlf", '<!DOCTYPE xliff SYSTEM "a.dtd"><xliff>&nbsp;</xliff>', "entities"),
        ("a.po", 'msgid "a"\nmsgstr ""\n\nmsgid "b"\n', "line 4: the last entry"),
        ("a.po", TEMPLATE.replace("Language: ", "Language: fr_FR"), "line 4: it asks for fr_FR, but .* into de"),
        ("a.po", TEMPLATE.replace("INTEGER", "2"), "line 6: .* no rule"),
        ("a.json", '{ // a\n"a": "b"\n"c"}', "line 3: this is not JSON"),
        ("a.xlf", XLIFF_1.replace("</note>", ""), "line 6: this is not well-formed"),
        ("a.json", "{}\n/* open", "line 2: this is not JSON"),
        ("a.xlf", XLIFF_1.replace("en-GB", "ja"), "line 3: it says that it is in ja"),
        ("a.xlf", '<!DOCTYPE xliff [<!ENTITY a "b">]><xliff>&a;</xliff>', "declares XML entities"),
        ("a.xlf", unit_of("<source>Hi</source>", 'source-language="en" target-language="en-GB"'), "asks for en-GB"),
        ("a.xlf", unit_of('<source>Hi</source><target xml:lang="fr"/>'), "asks for fr"),
        ("a.xlf", "<tmx/>", "root is <tmx>"),
    ],
)
def test_faults(name, text, error):
    with pytest.raises(CorpusError, match=error):
        through(same(), name, text)


def test_translated_files_are_corpora(data, tmp_path):
    for name, reader in (("messages.de.po", po.pofile), ("app.de.xliff", xliff.xlifffile)):
        path = data / "documents" / name
        every = reader.parsefile(str(path)).units
        done = [unit for unit in every if unit.source and unit.target and not unit.isobsolete()]
        sources, targets = read_corpus(path, languages="en,de")
        assert [text.split() for text in sources] == [unit.source.split() for unit in done]
        assert [text.split() for text in targets] == [unit.target.split() for unit in done]
        assert read_corpus(path, languages="de,en") == (targets, sources)
        with pytest.raises(CorpusError, match="translated into de, not en and fr"):
            read_corpus(path, languages="en,fr")
    # A model must not learn from its own drafts.
    for name, text, kept in (("a.po", TEMPLATE, "Geblieben"), ("a.xlf", XLIFF_1, "Fertig")):
        (tmp_path / name).write_text(through(capitals(), name, text), "utf-8")
        with pytest.warns(ZooWarning, match="left out"):
            assert read_corpus(tmp_path / name).targets == [kept]


def test_a_sheet_is_a_corpus(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["id", "German", "English"], [1, "Zwei\nZeilen", "Two lines"], [], [2, 1984, 1984], [3, None, "Open"]):
        workbook.active.append(row)
    workbook.create_sheet("Notes").append(["Do not read"])
    workbook.save(tmp_path / "pairs.xlsx")
    with pytest.warns(ZooWarning, match="only the sheet 'Sheet' is read, not 'Notes'"):
        corpus = read_corpus(tmp_path / "pairs.xlsx", languages="en,de")
    assert corpus == (["Two lines", "1984", "Open"], ["Zwei Zeilen", "1984", ""])
