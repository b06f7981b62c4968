from decimal import Decimal

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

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
        ("4.2 km and 2.5 kg", "4200 Meter und 2500 Gramm", "de"),
        ("$2.5bn and 3 trillion", "2,5 Milliarden Dollar und 3 Billionen", "de"),
        ("2 billion", "2 mil millones", "es"),
        ("£5m for 5m of road", "5 millions de livres pour 5 mètres de route", "fr"),
        ("2 million miles", "3,2 millions de kilomètres", "fr"),
        ("12,000 to 16,000", "12 bis 16 Tausend", "de"),
        ("14°F", "-10 °C", "de"),
        ("5 below zero", "-5", "de"),
        ("at 8 in the evening", "um 20 Uhr", "de"),
        ("in the year 12, 300 died", "im Jahr 12 300 starben", "de"),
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
        ("I ran 4.2 km.", "Ich rannte 42.", "Ich rannte 4.2."),
        ("It weighs 2.5 kg.", "Es wiegt 25 kg.", "Es wiegt 2.5 kg."),
        ("it is 5", "es ist -5", "es ist 5"),
        ("2.5 points", "2.500 Punkte", "2.5 Punkte"),
        ("200 cats", "1 200 Katzen", "200 Katzen"),
        ("5 cats at night", "17 Katzen in der Nacht", "5 Katzen in der Nacht"),
        ("17 cats at night", "5 Katzen in der Nacht", "17 Katzen in der Nacht"),
        ("version 1.2.3", "Version 3.2.1", "Version 1.2.3"),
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
        ("10 miles", "10 km", "10"),
        ("10 miles", "16 Meilen", "10"),
        ("2 billion", "2 Billionen", "2"),
        ("1,000 cats", "5 Tausend Katzen", "1,000"),
        ("1,500,000 cats", "15 Millionen Katzen", "1,500,000"),
    ],
)
def test_another_number_is_not_taken_for_it(source, translation, lost):
    assert mend_numbers(source, translation, "en", "de")[:2] == (translation, (lost,))


# Each word's spelling in English and in German, the kind of thing that it measures, and its worth.
WORDS = [
    ("", "", None, 1),
    ("thousand", "Tausend", None, 10**3),
    ("million", "Millionen", None, 10**6),
    ("billion", "Milliarden", None, 10**9),
    ("km", "Kilometer", "length", 1000),
    ("metres", "Meter", "length", 1),
    ("cm", "cm", "length", Decimal("0.01")),
    ("kg", "kg", "mass", 1000),
    ("grams", "Gramm", "mass", 1),
]


@st.composite
def amounts(draw):
    """A source, a translation whose digits are often the same but for the point, and what each is worth."""
    digits = draw(st.integers(1, 9999))
    other_digits = draw(st.sampled_from([digits, digits, digits + 1, -digits]))
    value, other = (Decimal(own).scaleb(draw(st.integers(-2, 4))) for own in (digits, other_digits))
    english, _, kind, worth = draw(st.sampled_from(WORDS))
    _, german, other_kind, other_worth = draw(st.sampled_from(WORDS))
    source = f"I saw {value:,f} {english} there."
    translation = f"Ich sah {other:,f}".translate(str.maketrans(".,", ",.")) + f" {german} dort."
    # A word that only one side has may stand elsewhere, or be one that the check does not know.
    has_lone_word = kind != other_kind or not (english and german)
    if kind != other_kind:
        worth, other_worth = 1 if kind else worth, 1 if other_kind else other_worth
    return source, translation, value * worth, other * other_worth, has_lone_word and value == other


@settings(max_examples=1500)
@given(amounts())
def test_a_number_is_passed_only_if_its_value_has_not_changed(amount):
    source, translation, worth, other_worth, is_copy = amount
    assume(not is_copy)
    assert (mend_numbers(source, translation, "en", "de") == (translation, (), ())) == (worth == other_worth)


@pytest.mark.parametrize("language", ["de", "fr"])
def test_translators_own_numbers_are_seldom_questioned(language, data):
    pairs = zip(*read_corpus([data / "wmt/newstest2013.en", data / f"wmt/newstest2013.{language}"]), strict=True)
    results = [(mend_numbers(a, b, "en", language), b) for a, b in pairs if any(map(str.isdigit, a))]
    assert sum(result != (reference, (), ()) for result, reference in results) < 0.06 * len(results)
