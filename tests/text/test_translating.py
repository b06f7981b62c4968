"""The handling of text, around stand-in models whose output is known."""

import re
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import zoo
from tests.support.stand_in_model import translate
from zoo.errors import ZooWarning
from zoo.text.typography import with_known_marks, without_typesetting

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
PROTECTED += [
    "<%= a.b %>",
    "<% end %>",
    "<input disabled>",
    '<b title="a > b">',
    "<!-- c -->",
    "<0>",
    "$(HOME)",
    ":count",
]
PROTECTED += ["[[Page]]", "<?= $x ?>", "AT&amp;T", "caf&eacute;", "&nbsp;", "10⁶"]


GARBLERS = [
    lambda line: re.sub(r"(?<=\d)[.,:]|-", "", line),
    lambda line: re.sub(r"\d\b", r"\g<0>\g<0>", line),
    lambda line: re.sub(r"\d", "", line),
    lambda line: line[: len(line) // 2],
]


def plain(text):
    return "".join(with_known_marks(without_typesetting(text), str.isascii).split())


def marks(line):
    return f"[{line}]"


def shouts(line):
    """Respells names, and so keeps only the stand-ins that are numbers."""
    return line.upper()


def forgets(line):
    return re.sub(r"\b([A-Z][a-z]+|\d+) ?", "", line)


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
        "Hi,<br>there",
        "It is 100%s of %.*s here",
    ],
)
def test_a_model_that_copies_changes_nothing(text):
    assert translate(text, str) == text
    assert translate(text, lambda line: line.replace("e", "E")).lower() == text.lower()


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
    # The model is shown plain marks, and what it is not shown stays as it was; so only such marks may differ.
    found, expected = map(plain, (result, text))
    assert sorted(found) == sorted(expected)
    # A mark goes back beside its word, and so may pass its neighbours. The letters keep their order.
    assert re.findall("[a-zA-Z0-9]", found) == re.findall("[a-zA-Z0-9]", expected)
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


@given(
    st.lists(st.sampled_from([*PROTECTED[:9], "407", "19.99", "14:35", "-8", "1,200,000", "word", "Big", "end."])),
    st.sampled_from([marks, shouts, forgets, *GARBLERS]),
)
def test_every_span_and_number_arrives_or_is_named_in_a_warning(parts, model):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = translate(" and ".join(parts), model)
    named = re.findall(r"lacks (.*), or has another", "\n".join(str(warning.message) for warning in caught))
    for part in set(parts) - {"word", "Big", "end."}:
        assert re.search(rf"(?<!\d){re.escape(part)}(?![.,:]?\d)", result) or part in " ".join(named).split()


def test_a_number_is_mended_in_place_or_through_a_stand_in_and_only_then_warned_of():
    with warnings.catch_warnings(action="error"):
        assert translate("Room 407 is free.", lambda line: line.replace("407", "4077")) == "Room 407 is free."
        assert translate("Room 407 is free.", lambda line: line.replace("407", "nine")) == "Room 407 is free."
    with pytest.warns(ZooWarning, match="'Room 407 is free.' lacks 407"):
        assert translate("Room 407 is free.", lambda _: "Es ist frei.") == "Es ist frei."


@pytest.mark.parametrize(
    ("text", "shown", "output", "expected"),
    [
        ("I SAW {user}'S ROAD.", "I saw Tom's road.", "Ich sah Toms Strasse.", "ICH SAH {user}S STRASSE."),
        ("The sta\u00adtion\u200b of\ufb01ce", "The station office", "Das Amt", "Das Amt"),
        ("“Go,” he said.", '"Go," he said.', 'Geh", sagte er.', '“Geh", sagte er.'),
        ("Tom and Bo &amp; Al", "Tom and Bo and Al", "Tom und Bo und Al", "Tom und Bo &amp; Al"),
        ("I don&#39;t", "I don't", "Ich nicht", "Ich nicht"),
        ('See [it](a_b.md "The end") now', "See it now", "Sieh es jetzt", 'Sieh [es](a_b.md "The end") jetzt'),
        ("We saw it in [one][1] of them", "We saw it in one of them", "Wir sahen", "[Wir][1] sahen"),
    ],
)
def test_what_is_shown_and_what_comes_back(text, shown, output, expected):
    assert translate(text, {shown: output}.__getitem__) == expected


def test_a_language_tag_reaches_every_sentence_until_the_next_tag():
    text = ">>deu<< One. Two.\nThree.\n>>fra<< Four. Five."
    assert (
        translate(text, lambda line: f"{line[2:5]}:{line[8:]}", tags=True)
        == "deu:One. deu:Two.\ndeu:Three.\nfra:Four. fra:Five."
    )


def test_sentences_are_joined_as_the_translations_script_would_have_it():
    chinese = {"Hello.": "你好。", "Bye.": "再见。"}
    english = {value: key for key, value in chinese.items()}
    assert translate("Hello. Bye.\n Hello.", chinese.get) == "你好。再见。\n 你好。"
    assert translate("你好。再见。<b>你好。</b>再见。", english.get, knows=bool) == "Hello. Bye. <b>Hello.</b> Bye."


def test_the_awkward_sentences_through_the_shipped_model(tiny):
    def holds(text, pattern):
        assert re.search(pattern, tiny.translate(text))

    with warnings.catch_warnings(action="error", category=ZooWarning):
        holds("The book costs 19.99 dollars.", r" 19[.,]99 ")
        holds("The train leaves at 14:35.", r" 14[.:]35\b")
        holds("Room 407 is empty.", r"^Zimmer 407\D*$")
        holds("I AM TIRED.", r"^ICH BIN MÜDE\.$")
        holds("I am VERY tired in BOSTON.", "sehr müde")
        holds("“I am tired,” she said.", r'^[„"]Ich bin müde,?[“"]')
        holds("Hello <%= name %>, you are late.", "<%= name %>")
        holds("Tom &amp; Mary are here.", "Tom &amp; Mar")
        holds("Please read [the book](docs/a_b.md) today.", r"\[.*Buch\]\(docs/a_b\.md\)")
