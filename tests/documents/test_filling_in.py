"""An output that exists: a catalogue is filled in, and any other document is refused."""

import gzip
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from translate.storage import po

from tests.documents.translators import Mock, capitals, check_with_msgfmt
from zoo.documents import translate_file
from zoo.errors import ConfigError, CorpusError

pytestmark = pytest.mark.any_backend


def fill(folder, extension, source, existing, model=None, **options):
    """What the existing file becomes. A second run must find nothing to do."""
    path, output = folder / f"app.{extension}", folder / f"app.de.{extension}"
    path.write_bytes(source.encode())
    output.write_bytes(existing.encode())
    translate_file(model or capitals(), path, output, **options)
    result, again = output.read_bytes(), capitals()
    translate_file(again, path, output)
    assert (again.seen, output.read_bytes()) == ([], result)
    if extension == "po":
        check_with_msgfmt(result)
    return result.decode()


HEADER = 'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
HEADER += '"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n'
REVIEWED = f"""{HEADER}
# reviewed
msgid "Close the door."
msgstr "Bitte "
"Tür zu."

msgid "Other"
msgstr "Andere"
"""
TEMPLATE = """msgid ""
"Close "
"the door."
msgstr ""

#~ msgid "Gone"
#~ msgstr ""

#. A verb
#: a.c:1
msgctxt "menu"
msgid "Close the door."
msgstr ""

msgid "Empty"
msgstr ""

msgid "Back"
msgstr ""

msgid "A file"
msgid_plural "Files"
msgstr[0] ""
msgstr[1] ""
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_po_file_keeps_its_work_and_gains_what_it_lacks(ending, tmp_path):
    more = '\nmsgid "Empty"\nmsgstr ""\n\nmsgid "A file"\nmsgstr "Eine Datei"\n'
    more += '\n#~| msgid "Bak"\n#~ msgid "Back"\n#~ msgstr "Zurück"\n\n#~ msgid "Old"\n#~ msgstr "Alt"\n'
    model = capitals()
    result = fill(tmp_path, "po", TEMPLATE, (REVIEWED + more).replace("\n", ending), model)
    assert result.startswith(REVIEWED.replace("\n", ending)) and result.count("\n") == result.count(ending)
    assert sorted(model.seen) == ["Close the door.", "Empty", "Files"]
    units = po.pofile.parsestring(result.encode()).units[1:]
    assert units[3].target.strings == ["Eine Datei", "FILES"]
    assert [(str(unit.target), unit.isfuzzy()) for unit in units if not unit.isobsolete()] == [
        ("Bitte Tür zu.", False),
        ("Andere", False),
        ("EMPTY", True),
        ("Eine Datei", True),
        ("Zurück", False),
        ("CLOSE THE DOOR.", True),
    ]
    assert [unit.source for unit in units if unit.isobsolete()] == ["Old"]
    assert (units[-1].getcontext(), units[-1].getlocations(), units[-1].getnotes()) == ("menu", ["a.c:1"], "A verb")


def test_overwrite_starts_afresh(tmp_path):
    result = fill(tmp_path, "po", TEMPLATE, REVIEWED, overwrite=True)
    assert "Tür" not in result and result.count("CLOSE THE DOOR.") == 2


def test_the_existing_file_chooses_among_a_models_languages(tmp_path):
    class Several:
        languages = ["en"], ["de", "fr"]

        def translate(self, texts, target_language):
            return [f"{text} ({target_language})" for text in texts]

    assert 'msgstr "Back (de)"' in fill(tmp_path, "po", TEMPLATE, REVIEWED, Several())


def xliff_1(units, attributes=""):
    file = f'<file original="a" source-language="en" {attributes}><body>{units}</body></file>'
    return f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">{file}</xliff>'


def unit(name, source, rest=""):
    return f'<trans-unit id="{name}"><source>{source}</source>{rest}</trans-unit>'


def texts(result, tag):
    return [element.text for element in ElementTree.fromstring(result).iterfind(f".//{{*}}{tag}")]


def test_xliff_1_keeps_its_work_and_gains_new_and_changed_units(tmp_path):
    source = unit(1, "Open\n it") + unit(2, "Delete all") + unit(3, "New")
    source += f'<group id="g" translate="no">{unit(4, "Brand")}</group>'
    kept = unit(1, "Open it", '<target state="final">Öffnen</target><note>Checked</note>')
    kept += "<!-- by hand -->" + unit(9, "Other", "<target>Andere</target>")
    existing = xliff_1(kept + unit(2, "Delete", "<target>Löschen</target><note>Short</note>"), 'target-language="de"')
    result = fill(tmp_path, "xlf", xliff_1(source), existing)
    assert kept in result and result.count("xmlns") == 1
    assert texts(result, "source") == ["Open it", "Other", "Delete all", "New", "Brand"]
    assert texts(result, "target") == ["Öffnen", "Andere", "DELETE ALL", "NEW"]
    assert texts(result, "note") == ["Checked", "Short", "The earlier source “Delete” was translated as “Löschen”."]


def test_xliff_2_keeps_a_translators_own_sentences_and_gains_a_file(tmp_path):
    def xliff(**files):
        inner = "".join(f'<file id="{name}">{units}</file>' for name, units in files.items())
        return f'<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en">{inner}</xliff>'

    def segment(source, target=""):
        return f"<segment><source>{source}</source>{target and f'<target>{target}</target>'}</segment>"

    kept = f'<unit id="1">{segment("Hi. ", "Tag. ")}{segment("Bye.", "Tschüs.")}</unit>'
    first = f'<unit id="1">{segment("Hi. Bye.")}</unit><unit id="2">{segment("Go on")}</unit>'
    source = xliff(a=first, b=f'<unit id="1">{segment("New")}</unit>')
    result = fill(tmp_path, "xlf", source, xliff(a=f'{kept}<unit id="2">{segment("Go", "Los")}</unit>'))
    assert kept in result and texts(result, "target") == ["Tag. ", "Tschüs.", "GO ON", "NEW"]
    assert '<unit id="2"><notes><note>The earlier source “Go” was translated as “Los”.</note></notes>' in result


def test_json_keeps_its_bytes_and_gains_new_keys(tmp_path):
    source = {"menu": {"open": "Open", "new": "New"}, "empty": "Empty", "@new": {"description": "A note"}}
    source["list"] = [{"id": "b", "defaultMessage": "Bee"}, {"id": "a", "defaultMessage": "Ant"}]
    existing = """{
\t"own": 1e3, "empty": "",
\t"list": [{"id": "a", "defaultMessage": "Ameise"}],
\t"menu": {
\t\t"open": "\\u00d6ffnen"
\t}
}
"""
    expected = existing.replace('""', '"EMPTY"').replace("}]", '},{"id": "b", "defaultMessage": "BEE"}]')
    expected = expected.replace('ffnen"\n\t}', 'ffnen",\n\t\t"new": "NEW"\n\t},\n\t"@new": {"description": "A note"}')
    assert fill(tmp_path, "json", json.dumps(source), existing) == expected


def test_json_keeps_its_comments_and_an_arb_its_locale(tmp_path):
    existing = '{\n  "@@locale": "de",\n  "a": "Tag", // checked\n}'
    result = fill(tmp_path, "arb", '{"@@locale": "en", /* new */ "a": "Hi", "b": "Bye"}', existing)
    assert result == existing.replace("checked", 'checked\n  "b": "BYE"')


def trees(words):
    """A key's name says what it holds, so that two trees never disagree on that."""
    word = st.sampled_from(words)
    leaves = st.fixed_dictionaries({}, optional={"a": word, 'b",}': word, "list": st.lists(word, max_size=3)})
    return st.recursive(leaves, lambda inner: st.fixed_dictionaries({}, optional={"a": word, "x": inner, "y": inner}))


def merged(source, existing):
    if isinstance(source, dict):
        return existing | {key: merged(own, existing.get(key, type(own)())) for key, own in source.items()}
    if isinstance(source, list):
        return list(merged(dict(enumerate(source)), dict(enumerate(existing))).values())
    return existing or source.upper()


@given(trees(["one", 'a "b": c]']), trees(["eins", "zwei,", ""]), st.sampled_from([None, 2]))
def test_json_is_merged_as_dicts_would_be(tmp_path_factory, source, existing, indent):
    result = fill(tmp_path_factory.getbasetemp(), "json", json.dumps(source), json.dumps(existing, indent=indent))
    assert json.loads(result) == merged(source, existing)


@pytest.mark.parametrize(
    ("extension", "source", "existing", "message"),
    [
        ("po", TEMPLATE, REVIEWED.replace(": de", ": fr"), r"app\.de\.po, line 3: it asks for fr"),
        ("po", REVIEWED.replace(": de", ": fr"), REVIEWED, r"app\.po, line 3: it asks for fr"),
        ("po", TEMPLATE, "My notes", r"app\.de\.po, line 1: expected"),
        ("json", '{"a": {"b": "c"}}', '{\n"a": "b"}', r"app\.de\.json, line 2: it has one value where .* an object"),
        ("json", "{}", "{,}", r"app\.de\.json, line 1: this is not JSON"),
        ("xlf", xliff_1(""), '<xliff version="2.0"/>', "not in the same version"),
        ("md", "Hi", "Tag", "exists already.*--overwrite"),
        ("html", "<p>Hi", "<p>Tag", "exists already.*--overwrite"),
        ("srt", "1\n00:00:01,000 --> 00:00:02,000\nHi\n", "1\n", "exists already.*--overwrite"),
    ],
    ids=range(9),
)
def test_what_cannot_be_filled_in_is_left_as_it_is(extension, source, existing, message, tmp_path):
    with pytest.raises((ConfigError, CorpusError), match=message):
        fill(tmp_path, extension, source, existing)
    assert (tmp_path / f"app.de.{extension}").read_text("utf-8") == existing and len(list(tmp_path.iterdir())) == 2


def test_an_edit_made_during_the_translation_stays(tmp_path):
    def edit(text):
        (tmp_path / "app.de.json").write_text('{"a": "Tag"}')
        return text.upper()

    with pytest.raises(ConfigError, match="was changed during the translation"):
        fill(tmp_path, "json", '{"a": "Hi"}', "{}", Mock(edit))
    assert (tmp_path / "app.de.json").read_text() == '{"a": "Tag"}'


def test_an_output_is_what_its_name_says(tmp_path):
    (source := tmp_path / "app.pot").write_text(TEMPLATE)
    (packed := tmp_path / "de.po.gz").write_bytes(gzip.compress(REVIEWED.encode()))
    translate_file(capitals(), source, packed)
    result = gzip.decompress(packed.read_bytes()).decode()
    check_with_msgfmt(result.encode())
    assert result.startswith(REVIEWED) and "BACK" in result
    for name, message in (("de.xliff", "named as another"), ("de.tsv", "named as another"), ("de.po.zip", "zip")):
        with pytest.raises(ConfigError, match=message):
            translate_file(capitals(), source, tmp_path / name)


def test_plain_text_is_replaced(tmp_path):
    (tmp_path / "a.txt").write_text("Hi")
    (tmp_path / "b.txt").write_text("Old")
    translate_file(capitals(), tmp_path / "a.txt", tmp_path / "b.txt")
    assert (tmp_path / "b.txt").read_text() == "HI"
