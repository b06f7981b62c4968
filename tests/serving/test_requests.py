"""What a request's bytes mean, and what its answer holds."""

import pytest
import requests

from tests.serving.running import post, running, upload
from zoo.errors import ZooError

pytestmark = pytest.mark.any_backend
FORM = "application/x-www-form-urlencoded"


def post_form(api, text, content_type=FORM, query=""):
    headers = {"Content-Type": content_type}
    return requests.post(f"{api.url}/translate{query}", b"source=de&target=en" + text, headers=headers).json()


def test_a_form_is_utf8_unless_it_says_otherwise(api):
    expected = {"translatedText": "en: Ich bin müde."}
    assert post_form(api, "&q=Ich bin müde.".encode()) == expected  # as curl -d sends it
    assert post_form(api, "&q=Ich bin müde.".encode(), content_type="") == expected
    assert post_form(api, b"&q=Ich+bin+m%C3%BCde.") == expected
    assert post_form(api, b"", query="?q=Ich+bin+m%C3%BCde.") == expected
    assert post_form(api, b"&q=Ich+bin+m%FCde.", f"{FORM}; charset=ISO-8859-1") == expected
    assert post_form(api, b"&q=Ja.&q=Nein.") == {"translatedText": ["en: Ja.", "en: Nein."]}
    for text, query in [(b"&q=m\xfcde", ""), (b"&q=m%FCde", ""), (b"", "?q=m%FCde")]:
        assert "cannot be read as UTF-8" in post_form(api, text, query=query)["error"]
    assert "cannot be read as NONE" in post_form(api, b"&q=Ja.", f"{FORM}; charset=none")["error"]
    assert "1,000 fields at most" in post_form(api, b"&q=Ja." * 1000)["error"]


def test_alternatives_take_one_search_and_differ_in_more_than_a_space(api, echo):
    echo.searched.clear()
    answer = post(api.url, q="Are you tired?", target="fr", alternatives=3).json()
    assert answer["translatedText"] == "fr: Are you tired?"
    assert answer["alternatives"] == ["Or fr: Are you tired?", "Or else fr: Are you tired?"]
    assert echo.searched == ["Are you tired?"]


def test_sentences_and_what_lies_between_them_make_the_translation(api):
    text = "- I am tired.  It is late.\n\n42\n"
    parts = post(api.url, "sentences", q=text).json()["parts"]
    assert [part["source"] for part in parts if isinstance(part, dict)] == ["I am tired.", "It is late."]
    whole = "".join(part["text"] if isinstance(part, dict) else part for part in parts)
    assert whole == post(api.url, q=text).json()["translatedText"] == "- de: I am tired.  de: It is late.\n\n42\n"


@pytest.mark.parametrize("content", [b"m\xfcde", "Hi".encode("utf-16-le"), b'<?xml encoding="iso-0"?>Hi'])
def test_a_files_error_names_no_flag(api, content):
    error = upload(api.url, "a.txt", content).json()["error"]
    assert error.startswith("a.txt") and error.endswith("Save it as UTF-8, and send it again.") and "--" not in error


def test_a_documents_warnings_reach_its_client(api):
    assert upload(api.url, "a.json", "{}").json()["warnings"] == ["a.json has no text that needs a translation."]


def test_the_report_of_what_stays_untranslated_reaches_its_client(api):
    (report,) = upload(api.url, "a.json", '{"a": "Hi", "b": "{n, plural, one {"}').json()["warnings"]
    assert "key 'b': it is no valid ICU message" in report


def test_warnings_that_are_left_out_are_counted(api):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("zoo.text.pipeline.mend_numbers", lambda source, text, *languages: (text, ("1",), ()))
        warnings = post(api.url, q=[f"Room {number}." for number in range(25)]).json()["warnings"]
    assert len(warnings) == 21 and warnings[-1].startswith("Further warnings, not listed here: ")


TBX = """<martif><text><body><termEntry><langSet xml:lang="en"><tig><term>ticket</term></tig></langSet>
<langSet xml:lang="de"><tig><term>Meldung</term></tig></langSet></termEntry></body></text></martif>"""


@pytest.mark.parametrize(
    "content", ["en\tde\nticket\tMeldung\nissue\tMeldung\n", "English\tGerman\nticket\tMeldung", TBX]
)
def test_a_glossary_belongs_to_its_languages(echo, tmp_path, content):
    (path := tmp_path / "terms").write_text(content)
    with running(echo, glossary=path) as api:
        path.write_text("this is no glossary any more")
        for source, target, text, expected in [
            ("en", "de", "Open a ticket.", "de: Open a Meldung."),
            ("en", "fr", "Open a ticket.", "fr: Open a ticket."),
            ("fr", "de", "Voici un ticket.", "de: Voici un ticket."),
            ("de", "en", "Eine Meldung.", "en: Eine ticket."),
        ]:
            assert post(api.url, q=text, source=source, target=target).json() == {"translatedText": expected}
        assert post(api.url, q="<p>A ticket.</p>", format="html").json()["translatedText"] == "<p>de: A Meldung.</p>"


@pytest.mark.on_torch
def test_a_glossary_without_a_header_serves_the_one_direction(tiny, tmp_path):
    (path := tmp_path / "terms.tsv").write_text("ticket\tMeldung\n")
    with running(tiny, glossary=path) as api:
        assert "Meldung" in post(api.url, q="Open a ticket.").json()["translatedText"]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("ticket\tMeldung\n", "does not say which of the server's directions it is for"),
        ("en\tes\nticket\tboleto\n", "has terms in en, es, and the server translates between no two"),
        (
            "en\tde\tfr\nticket\tMeldung\tbillet\nticket\tMeldung\tticket\n",
            "line 3: 'ticket' is 'ticket', but 'billet'",
        ),
    ],
)
def test_a_glossarys_fault_stops_the_server_from_starting(echo, tmp_path, content, error):
    (path := tmp_path / "terms.tsv").write_text(content)
    with pytest.raises(ZooError, match=error), running(echo, glossary=path):
        pass
