import pytest

from zoo.languages import declared_language, language_code, matching_language, standard_tag

pytestmark = pytest.mark.any_backend


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("de", ["de", "DE-at", "de_CH", "deu", "ger", "German", "Deutsch", "allemand"]),
        ("fr", ["fra", "fre", "Français", "francais", "Französisch"]),
        ("zh", ["zh-Hans", "zh_Hant_TW", "cmn", "Chinese", "中文"]),
        ("sw", ["swa", "swh_Latn", "Swahili", "Kiswahili"]),
    ],
)
def test_codes_and_names_mean_their_language(code, names):
    assert [language_code(name) for name in names] == [code] * len(names)


@pytest.mark.parametrize("text", ["source", "src", "english is hard.", "x-klingon", ""])
def test_other_text_stays(text):
    assert language_code(text) == text


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        ("ar", ["ary_Arab", "arb_Arab"], "arb_Arab"),
        ("nb_NO", ["nn", "no"], "no"),
        ("fil", ["tl"], "tl"),
        ("pt-BR", ["pt-PT", "pt"], "pt"),
        ("fa", ["fa-AF", "pes"], "pes"),
        ("zh", ["zh-Hant", "zh-Hans"], "zh-Hans"),
        ("zh-TW", ["zh-Hans", "zh-Hant"], "zh-Hant"),
        ("zh-TW", ["zh-Hans"], None),
        ("zh-TW", ["zh"], "zh"),
        ("ko-KR", ["kor_Hang"], "kor_Hang"),
        ("German", ["nl", "de"], "de"),
        ("nl", ["af", "de"], None),
    ],
)
def test_the_matching_language(wanted, offered, expected):
    assert matching_language(wanted, offered) == expected


def test_tags_as_files_state_them():
    names = ["German", "deu_Latn", "arb_Arab", "pt_br", "zho_Hant", "nb"]
    assert list(map(standard_tag, names)) == ["de", "de", "ar", "pt-BR", "zh-Hant", "nb"]
    assert matching_language(declared_language("sr_RS@latin"), ["sr-Cyrl", "sr-Latn"]) == "sr-Latn"
