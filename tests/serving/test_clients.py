"""The requests that real apps send, and the codes that they have for languages."""

import json

import pytest
import requests

from tests.serving.running import post, running, upload
from tests.serving.stand_in import Echo
from zoo.data import read_corpus
from zoo.decoding.directions import directed
from zoo.documents import translate_document
from zoo.errors import ZooError

pytestmark = pytest.mark.any_backend
GERMAN, FRENCH = "Ich habe das Buch noch nicht gelesen.", "Je n'ai pas encore lu ce livre."
# Those of LibreTranslate's own models, in their old and new spellings.
LIBRETRANSLATES = "ar az bg bn ca cs da de el eo es et eu fa fi fr ga gl he hi hu id it ja ko ky lt lv ms nb nl pl pt"
LIBRETRANSLATES += " ro ru sk sl sq sr sv sw th tl tr uk ur vi zh zh-Hans zh-Hant"


def test_discourse_detects_and_then_translates(api):
    language = requests.post(f"{api.url}/detect", {"q": GERMAN, "api_key": ""}).json()[0]["language"]
    assert language == "de" and language in [one["code"] for one in requests.get(f"{api.url}/languages").json()]
    fields = {"q": f"<p>{GERMAN}</p>", "source": language, "target": "en", "format": "html", "api_key": ""}
    assert requests.post(f"{api.url}/translate", fields).json() == {"translatedText": f"<p>en: {GERMAN}</p>"}


def test_mastodon_sends_html_with_no_source(api):
    link = '<a href="https://example.org/the/latest/news/of/the/world" class="mention hashtag" rel="nofollow"></a>'
    answer = post(api.url, q=[f"<p>{FRENCH}</p>{link * 5}", "Oui"], source="auto", format="html", api_key=None).json()
    assert answer["translatedText"] == [f"<p>de: {FRENCH}</p>{link * 5}", "de: Oui"]
    assert [one["language"] for one in answer["detectedLanguage"]] == ["fr", "fr"]
    assert 50 < answer["detectedLanguage"][0]["confidence"] <= 100


def test_a_files_language_is_that_of_its_prose(api):
    content = json.dumps({"the_title_that_is_shown_at_the_top_of_the_window_when_there_is_nothing_else": GERMAN})
    answer = upload(api.url, "a.json", content, source="auto", target="fr").json()
    assert answer["detectedLanguage"]["language"] == "de"
    assert list(requests.get(answer["translatedFileUrl"]).json().values()) == [f"fr: {GERMAN}"]


def test_a_language_that_the_server_lacks_is_not_taken_for_one_that_it_has(api):
    spanish = "Todavía no he leído el libro que me prestó mi vecino."
    assert post(api.url, "detect", q=spanish).json()[0]["language"] == "es"
    assert "cannot translate Spanish (es) into German" in post(api.url, q=spanish, source="auto").json()["error"]


def test_a_text_without_words_is_no_error(api):
    answer = post(api.url, q="42 :-)", source="auto").json()
    assert answer["translatedText"] == "42 :-)"
    assert answer["detectedLanguage"]["language"] == "en" and answer["detectedLanguage"]["confidence"] < 10


def test_short_sentences_are_detected(api, data):
    english, german = read_corpus(data / "tatoeba/en-de.test.tsv")
    french = read_corpus(data / "tatoeba/en-fr.test.tsv")[1]
    for language, lines in {"en": english, "de": german, "fr": french}.items():
        assert sum(api.answers.detector.detect([line]).language == language for line in lines[:300]) >= 290


def test_a_source_equal_to_the_target_gives_the_text_back(api, echo):
    echo.searched.clear()
    for source, target in [("de", "de"), ("de-AT", "deu"), ("auto", "de"), ("ja", "ja")]:
        assert post(api.url, q=GERMAN, source=source, target=target).json()["translatedText"] == GERMAN
    same = {"source": "de", "target": "de"}
    assert post(api.url, "explain", q=GERMAN, **same).json()["translations"][0]["text"] == GERMAN
    assert requests.get(upload(api.url, "a.md", "# Hallo", **same).json()["translatedFileUrl"]).text == "# Hallo"
    assert not echo.searched


@pytest.fixture
def nllb(data):
    tags = json.loads((data / "nllb/special_tokens_map.json").read_text())["additional_special_tokens"]
    with running(Echo(tags)) as api:
        yield api


def test_nllb_takes_and_lists_the_codes_of_libretranslate(nllb):
    listed = {one["code"]: one["targets"] for one in requests.get(f"{nllb.url}/languages").json()}
    for code in [*LIBRETRANSLATES.split(), "no"]:
        assert code in listed["en"] and "en" in listed[code], code
        assert post(nllb.url, target=code).ok and post(nllb.url, source=code, target="en").ok, code
    tags = {"ar": "arb-Arab", "sw": "swh-Latn", "lv": "lvs-Latn", "ms": "zsm-Latn", "nb": "nob-Latn", "fa": "pes-Arab"}
    tags |= {"zt": "zho-Hant", "zh-TW": "zho-Hant", "zh": "zho-Hans", "pb": "por-Latn", "iw": "heb-Hebr"}
    for code, tag in tags.items():
        assert post(nllb.url, target=code).json()["translatedText"] == f"{tag}: I am tired."
    assert post(nllb.url, source="zh", target="zh-Hant").json()["translatedText"] == "zho-Hant: I am tired."
    assert post(nllb.url, target="sr-Latn").status_code == 400


def test_a_catalogues_language_is_compared_in_the_same_way(nllb):
    def translated(language, target):
        content = f'msgid ""\nmsgstr "Language: {language}\\n"\n\nmsgid "Hi."\nmsgstr ""\n'
        answer = upload(nllb.url, "a.po", content, target=target).json()
        return answer.get("error") or answer["translatedFileUrl"] + requests.get(answer["translatedFileUrl"]).text

    assert "arb-Arab: Hi." in translated("ar_EG", "ar")
    assert "nob-Latn: Hi." in translated("nb_NO", "no")
    assert "zho-Hant: Hi." in translated("zh_TW", "zt")
    assert "asks for zh_TW, but the translation is into zh-Hans" in translated("zh_TW", "zh")
    assert "a.zh-Hant.po" in translated("", "zt") and "Language: zh_Hant" in translated("", "zt")
    assert "Language: nb" in translated("", "nb")


def test_a_catalogue_chooses_among_a_models_scripts_but_does_not_overrule_one():
    model = Echo(["eng_Latn", "srp_Cyrl", "zho_Hans", "zho_Hant"])

    def translated(language):
        content = f'msgid ""\nmsgstr "Language: {language}\\n"\n\nmsgid "Hi."\nmsgstr ""\n'
        return translate_document(model, content.encode(), "a.po", source_language="en").decode()

    assert "zho-Hant: Hi." in translated("zh_TW") and "zho-Hans: Hi." in translated("zh_CN")
    with pytest.raises(ZooError, match="no target language 'sr_Latn'"):
        translated("sr@latin")
    model.preprocessor, model.recipe = directed(model.preprocessor, model.recipe, None, "zh")
    with pytest.raises(ZooError, match="asks for zh_TW, but the translation is into zh-Hans"):
        translated("zh_TW")


def test_a_glossary_keeps_to_its_script(tmp_path):
    (path := tmp_path / "terms.tsv").write_text("en\tzh-TW\nticket\tMeldung\n")
    with running(Echo(["eng_Latn", "zho_Hans", "zho_Hant"]), glossary=path) as api:
        assert "Meldung" in post(api.url, q="A ticket.", target="zt").json()["translatedText"]
        assert "Meldung" not in post(api.url, q="A ticket.", target="zh").json()["translatedText"]
