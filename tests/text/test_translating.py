"""The handling of text, around stand-in models whose output is known."""

import re
import string
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import zoo
from zoo.errors import ZooWarning
from zoo.text.sentence import Sentence
from zoo.text.spans import protected_spans
from zoo.text.translating import Draft, translate_texts

pytestmark = pytest.mark.any_backend
PROTECTED = [
    "https://a.org/b_(c)?d=1&e",
    "www.a.de",
    "a.b+c@d.org",
    "{name}",
    "{{ a }}",
    "%s",
    "%(a)d",
    "%1$s",
    "`a b`",
]
PROTECTED += ["bit.ly/abc", "amazon.co.jp", "%02hhx", "%zu", "user_name.txt", "C:\\temp\\new", "/usr/bin/env"]
PROTECTED += ["👩🏽‍🔬", "🇩🇪", "1️⃣", "東京", "Dvořák", "→", '<a href="x">', "</a>"]


def marks(line):
    return f"[{line}]"


def shouts(line):
    """Respells names, and so keeps only the stand-ins that are numbers."""
    return line.upper()


def forgets(line):
    return re.sub(r"\b([A-Z][a-z]+|\d+) ?", "", line)


def translate(text, model, *, limit=False, most=256, split=True):
    def search(lines):
        assert all(line.isascii() and 0 < len(line) < most for line in lines)
        return [Draft(model(line), limit) for line in lines]

    # One token for each character and one to end, and only ASCII is known.
    sentence_model = types.SimpleNamespace(
        source_language="en",
        longest_source=most,
        knows=string.printable.__contains__,
        count_tokens=lambda lines: [len(line) + 1 for line in lines],
        drafts=search,
    )
    (result,) = translate_texts([text], sentence_model, split_sentences=split)
    return result


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  One.  Dr. Lee? Three!\r\n\n\tFour\u2028", "  [One.]  [Dr. Lee?] [Three!]\r\n\n\t[Four]\u2028"),
        ('"One. Two?" he asked. Three.', '["One.] [Two?" he asked.] [Three.]'),
        ("1. Open it. 2. Close it.\n - Item", "1. [Open it.] 2. [Close it.]\n - [Item]"),
        ("---\n3.14\n \n🎵 {a} https://a.org", "---\n3.14\n \n🎵 {a} https://a.org"),
        ("🎵 Thanks! 🎉 See https://a.org/B. Bye 🙂", "🎵 [Thanks!] 🎉 [See https://a.org/B.] [Bye] 🙂"),
        ("Tom saw {a} and {b}, 50% of it.", "[Tom saw {a} and {b}, 50% of it.]"),
        ("Go <b>there</b>, 😀 now", "[Go <b>there</b>, 😀 now]"),
        ("I don’t", "[I don't]"),
    ],
)
def test_what_the_model_sees(text, expected):
    assert translate(text, marks) == expected


def test_splitting_can_be_turned_off():
    assert translate("One. Two.\nThree.", marks, split=False) == "[One. Two.]\n[Three.]"


def test_a_span_goes_where_the_model_puts_it_or_else_as_near_as_may_be():
    assert translate("{a} saw %s today", lambda line: " ".join(line.split()[::-1])) == "today %s saw {a}"
    assert translate("{a} saw %s today.", shouts) == "{a} SAW %s TODAY."
    assert translate("{a} saw %s today with {b}.", forgets) == "{a} saw %s today with {b}."


@pytest.mark.parametrize(
    "text",
    [
        "Use v{version} at {w}x{h} now",
        "One\\nTwo and→or un<b>believ</b>able",
        "I don`t and can`t",
        "It is 100%s of %.*s here",
    ],
)
def test_a_model_that_copies_changes_nothing(text):
    assert translate(text, str) == text


def test_a_sign_stays_with_its_number_and_a_tag_with_its_word():
    def turns(line):
        return " ".join(line.split()[::-1])

    assert translate("paid €1,200.50 at −5°C for it", turns) == "it for −5°C at €1,200.50 paid"
    assert translate("see <i>Rome</i> in the sun", turns) == "sun the in <i>Rome</i> see"


@given(
    st.lists(st.sampled_from([*PROTECTED, "word", "Big word,", "end."]), max_size=30),
    st.sampled_from([marks, shouts, forgets, lambda _: "Tom Tom", lambda _: ""]),
)
def test_every_span_arrives_intact_whatever_the_model_does(parts, model):
    result = translate(" ".join(parts), model, most=40)
    assert [result.count(span) for span in PROTECTED] == [parts.count(span) for span in PROTECTED]


@given(st.text(st.characters(codec="utf-8") | st.sampled_from('ab .\n"{%@<’'), max_size=60), st.booleans())
def test_a_model_that_copies_loses_no_character_of_any_text(text, split):
    result = translate(text, str, most=20, split=split)
    # The model is shown a plain apostrophe, and what it is not shown stays as it was; so only those two may swap.
    found, expected = ("".join(side.replace("’", "'").split()) for side in (result, text))
    assert sorted(found) == sorted(expected)
    # A protected span goes back beside its word, and so may pass its neighbours. All else keeps its order.
    spans = protected_spans(text, lambda character: character in string.printable + "’")
    shown = "".join(Sentence(text, tuple(spans)).blanked(" ", " ").replace("’", "'").split())
    remaining = iter(found)
    assert all(character in remaining for character in shown)
    assert result.count("’") <= text.count("’")
    assert len(result.splitlines()) == len(text.splitlines())


def test_a_long_sentence_is_cut_at_clauses_then_words_and_never_truncated():
    with pytest.warns(ZooWarning, match="too long for the model"):
        assert (
            translate("one two three, four five six seven", marks, most=21) == "[one two three,] [four five six seven]"
        )
        assert translate("one two three four five six", marks, most=21) == "[one two three] [four five six]"
        assert translate("abcdefghijklmnopqrstuvwxyz", marks, most=21) == "[abcdefghijklm][nopqrstuvwxyz]"


@pytest.mark.parametrize(
    ("output", "limit", "expected", "message"),
    [
        (" . ", False, "Some words.", "got no words"),
        ("Es ist gut, und gut, und gut, und gut, und so.", False, "Es ist gut, und so.", "loop"),
        ("Bitte" + " bitte" * 7, False, "Bitte bitte", "loop"),
        ("Lang\nund länger", True, "Lang und länger", "reached the length limit"),
    ],
)
def test_bad_output_is_mended_and_reported(output, limit, expected, message):
    with pytest.warns(ZooWarning, match=f"'Some words.' .*{message}"):
        assert translate("Some words.", lambda _: output, limit=limit) == expected


@pytest.mark.filterwarnings("error")
def test_repetition_that_the_source_has_is_no_loop():
    assert translate("No no no no no!", lambda _: "Nein nein nein nein nein!") == "Nein nein nein nein nein!"
    assert translate("A billion.", lambda _: "1000000000 ... Schifffahrt") == "1000000000 ... Schifffahrt"


@pytest.mark.parametrize("engine", ["keras", "ctranslate2"])
def test_a_document_through_a_real_model(engine, tiny):
    sentences = ["The train is late.", "We have to wait.", "I love this song", "Hello, Tom!"]
    first, second, song, hello = tiny.best_translations(sentences, beam_size=1)
    text = "The train is late. We have to wait.\n\n   -\n  I love this song 🎵\nHello, {user}!\nSee https://a.org/?c"
    flags = [
        "translate",
        "--preset=transformer_tiny_ende",
        f"--engine={engine}",
        "--beam_size=1",
        "--encoding=utf-16-le",
    ]
    *lines, link, _ = zoo(*flags, stdin=text.encode("utf-16-le")).out.split("\n")
    assert lines == [f"{first} {second}", "", "   -", f"  {song} 🎵", hello.replace("Tom", "{user}")]
    assert "https://a.org/?c" in link
