import pytest

from zoo.data import read_corpus
from zoo.text.numbers.mending import mend_numbers

pytestmark = pytest.mark.any_backend


@pytest.mark.parametrize(
    ("source", "translation", "language"),
    [
        ("1,200.50 and 0.5%", "1.200,50 und 0,5 %", "de"),
        ("1,200,000", "1 200 000", "fr"),
        ("at 2 pm", "um 14 Uhr", "de"),
        ("from 2 to 4:15 p.m.", "de 14 h à 16 h 15", "fr"),
        ("at 12 am", "um Mitternacht", "de"),
        ("at 2:30", "um halb drei", "de"),
        ("a 3-year plan for 47 cats", "ein dreijähriger Plan für siebenundvierzig Katzen", "de"),
        ("the 3rd of 100", "der dritte von hundert", "de"),
        ("71 in the 19th century", "soixante et onze au XIXe siècle", "fr"),
        ("1,500,000 people", "1,5 Millionen Menschen", "de"),
        ("1.5 million", "150万", "zh"),
        ("10 miles at 86°F", "16 km bei 30 °C", "de"),
        ("in the 1990s", "in den 90er Jahren", "de"),
        ("on 12/03/2021", "am 3. Dezember 2021", "de"),
        ("-5 degrees", "minus fünf Grad", "de"),
        ("2013 to 2013", "2013", "de"),
    ],
)
def test_a_right_conversion_is_left_alone(source, translation, language):
    assert mend_numbers(source, translation, "en", language) == (translation, (), ())


@pytest.mark.parametrize(
    ("source", "translation", "mended"),
    [
        ("19.99 for room 407", "Zimmer 4077 für 1999", "Zimmer 407 für 19.99"),
        ("at 14:35", "um 145 Uhr", "um 14:35 Uhr"),
        ("at 2 pm", "um 15 Uhr", "um 14 Uhr"),
        ("at 2 am", "um 14 Uhr", "um 2 Uhr"),
        ("it is -5", "es ist 5", "es ist -5"),
        ("agent 007", "Agent 7", "Agent 007"),
        ("1,500 cats", "1,5 Katzen", "1,500 Katzen"),
        ("407 and 407", "407 und 4077", "407 und 407"),
    ],
)
def test_a_changed_number_is_mended(source, translation, mended):
    assert mend_numbers(source, translation, "en", "de")[:2] == (mended, ())


@pytest.mark.parametrize(
    ("source", "translation", "lost"),
    [
        ("3 cats", "dreizehn Katzen", "3"),
        ("7 cats", "siebenundvierzig Katzen", "7"),
        ("400 cats", "vierhundertsieben Katzen", "400"),
        ("twelve of 120", "12 davon", "120"),
        ("10 miles", "160 km", "10"),
    ],
)
def test_another_number_is_not_taken_for_it(source, translation, lost):
    assert mend_numbers(source, translation, "en", "de")[:2] == (translation, (lost,))


@pytest.mark.parametrize("language", ["de", "fr"])
def test_translators_own_numbers_are_seldom_questioned(language, data):
    pairs = zip(*read_corpus([data / "wmt/newstest2013.en", data / f"wmt/newstest2013.{language}"]), strict=True)
    results = [(mend_numbers(a, b, "en", language), b) for a, b in pairs if any(map(str.isdigit, a))]
    assert sum(result != (reference, (), ()) for result, reference in results) < 0.06 * len(results)
