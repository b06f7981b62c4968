import pytest

from zoo.languages import language_code

pytestmark = pytest.mark.any_backend


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("de", ["de", "DE-at", "de_CH", "deu", "ger", "German", "Deutsch", "allemand"]),
        ("fr", ["fra", "fre", "Français", "francais", "Französisch"]),
        ("zh", ["zh-Hans", "zh_Hant_TW", "cmn", "Chinese", "中文"]),
        ("sw", ["swa", "Swahili", "Kiswahili"]),
    ],
)
def test_codes_and_names_mean_their_language(code, names):
    assert [language_code(name) for name in names] == [code] * len(names)


@pytest.mark.parametrize("text", ["source", "english is hard.", "x-klingon", ""])
def test_other_text_stays(text):
    assert language_code(text) == text
