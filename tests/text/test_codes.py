"""What is taken for a code, and the check of a translation against its source."""

import re
import warnings

import pytest

from tests.support.stand_in_model import translate
from zoo.errors import ZooWarning
from zoo.text.checking import fault_of
from zoo.text.finding import UNKNOWN, with_codes_found
from zoo.text.segment import MARKER, Segment
from zoo.text.syntaxes import COUNT, DECLARED, ICU, IN_MESSAGES, SYNTAXES

pytestmark = pytest.mark.any_backend
ONLY_IF_DECLARED = list(dict.fromkeys([ICU, COUNT, *(own for group in DECLARED.values() for own in group)]))


def found_in(example, declared=(), further=()):
    """The example with ⟦⟧ around the codes that are found in it, and their names."""
    segment = with_codes_found(Segment.of([re.sub("[⟦⟧]", "", example)]), declared, further)
    return MARKER.sub(lambda marker: f"⟦{segment.code(marker[0]).text}⟧", segment.text), [c.name for c in segment.codes]


@pytest.mark.parametrize("syntax", [*SYNTAXES, *IN_MESSAGES, *ONLY_IF_DECLARED], ids=lambda syntax: syntax.name)
def test_each_syntax_finds_its_example(syntax):
    declared = (syntax,) if syntax in ONLY_IF_DECLARED else ()
    marked, names = found_in(syntax.example, declared, IN_MESSAGES if syntax in IN_MESSAGES else ())
    assert marked == syntax.example
    assert any(name.startswith(syntax.name) for name in names)


@pytest.mark.parametrize(
    "example",
    [
        "Open ⟦report.xlsx⟧ and call ⟦getUserName()⟧, or (⟦f(x)⟧).",
        "I have ⟦[X7X]⟧ of ⟦%+v⟧ and ⟦~a⟧ in ⟦/usr/bin⟧.",
        'Set ⟦a.b="c"⟧, ⟦user_id⟧, ⟦__who__⟧, ⟦a[i]⟧, ⟦0x1F⟧ or ⟦C++⟧!',
        "The ⟦G20⟧'s ⟦CO2⟧-neutral plan for ⟦R&D⟧",
        "请打开⟦config.yml⟧文件",
    ],
)
def test_what_is_not_spelt_as_a_word_is_a_code_though_no_row_has_it(example):
    marked, names = found_in(example)
    assert marked == example and set(names) == {UNKNOWN}


@pytest.mark.parametrize(
    "text",
    [
        "The U.S.-based firm's Ph.D. students (e.g. McDonald) can't come and/or won’t--not yet...really.",
        'On the 19th, at 5pm or 4:30p.m., a 3-year-old paid $5m, £2bn and 20% for "file(s)" in the 1990s!',
        "*Note:Wait,what?No: COVID-19 ran at 50km/h — l'été, Lehrer*innen, 14h30.",
        "В 1990-х, 3개, ราคา100บาท, नमस्ते।",
    ],
)
def test_ordinary_prose_has_no_codes(text):
    assert found_in(text) == (text, [])


@pytest.mark.parametrize(
    ("source", "translation", "fault"),
    [
        ("a {x} <b>b</b> c", "1 b 2 c 0", None),
        ("a {x} b", "a b", "lose or repeat"),
        ("a {x} b", "0 a 0", "lose or repeat"),
        ("<b>a</b> <i>b</i>", "0 a 2 b 1 3", "badly nested"),
        ("<b>a</b>", "1 a 0", "badly nested"),
        ("a</i> <b>b</b>", "1 a 0 b 2", "badly nested"),
        ("<a>`b</a> <a>c`</a> d", "1 0 d 2", "badly nested"),
        ("a %s b %s", "1 a 0", "another order"),
        ('<a href="%s">a</a> %d', "2 0 a 1", "another order"),
        ("a %1$s b %2$s", "1 a 0", None),
        ("the $name book", "0s Buch", "gain the code '$names'"),
    ],
)
def test_the_check(source, translation, fault):
    """A digit stands for the source's code of that number."""
    segment = with_codes_found(Segment.of([source]))
    markers = MARKER.findall(segment.text)
    found = fault_of(segment.with_text(re.sub(r"\d", lambda own: markers[int(own[0])], translation)), segment)
    assert fault in found if fault else found is None


def test_a_name_is_shown_as_it_is_and_gets_a_stand_in_only_if_the_model_changes_it():
    with warnings.catch_warnings(action="error"):
        assert translate("The G20 met.", {"The G20 met.": "Die G20 tagte."}.__getitem__) == "Die G20 tagte."
        answers = {"Open a.txt now.": "Öffne einen Text.", "Open Tom now.": "Öffne Tom."}
        assert translate("Open a.txt now.", answers.__getitem__) == "Öffne a.txt."


def test_a_sentence_that_fails_every_try_stays_and_is_named():
    with pytest.warns(ZooWarning, match="'Tell %s of %s.' would need .* another order.* left as it was"):
        result = translate("Tell %s of %s. Go on", lambda line: " ".join(reversed(line.split())))
    assert result == "Tell %s of %s. on Go"


def test_what_the_model_writes_in_marked_up_text_stays_text():
    assert translate("A <b>b</b> c", lambda line: "<x> & b") == "&lt;x&gt; &amp; <b>b</b>"
    assert translate("A %s", lambda line: "5% Tom") == "5%% %s"
    assert translate("A b", lambda line: "5% <x> & b") == "5% <x> & b"
