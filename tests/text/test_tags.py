from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.stand_in_model import translate

pytestmark = pytest.mark.any_backend


def backwards(line):
    return " ".join(reversed(line.split()))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one <b>two</b> three <i>four five</i> six", "six <i>five four</i> three <b>two</b> one"),
        ("<b>one</b> two three", "three two <b>one</b>"),
        ("one <a href='>'>two <i>three</i></a> four", "four <a href='>'><i>three</i> two</a> one"),
        ("<p><b>one</b> two <i>three</i></p>", "<p><i>three</i> two <b>one</b></p>"),
        ("**one** two [three four](http://a.b) five", "five [four three](http://a.b) two **one**"),
        ("one <b>{name}</b> two three", "three two <b>{name}</b> one"),
        ("one <a>two</a>s three", "three <a>two</a>s one"),
        ("<li>one two</li><li>three four</li>", "<li>two one</li><li>four three</li>"),
    ],
)
def test_tags_move_with_their_words(text, expected):
    assert translate(text, backwards) == expected


WORDS = st.sampled_from(["one ", "two", "2", "x", " three", ". Four ", ", ", "<br/>", " 😀", " {name} ", "&amp;", " "])
MARKED_UP = st.recursive(
    WORDS,
    lambda inner: st.tuples(st.sampled_from(["b", "i", "li"]), st.lists(inner, max_size=4).map("".join)).map(
        lambda node: f"<{node[0]}>{node[1]}</{node[0]}>"
    ),
    max_leaves=12,
)


@pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
@given(
    st.lists(MARKED_UP, max_size=5).map("".join),
    st.sampled_from([backwards, str.upper, lambda line: "eins", lambda line: "zwei 2", "<{}> & ]]>".format]),
)
def test_the_result_is_well_formed_and_each_tag_keeps_its_parent(text, model):
    def edges(markup):
        root = ElementTree.fromstring(f"<r>{markup}</r>")
        return sorted((parent.tag, child.tag) for parent in root.iter() for child in parent)

    assert edges(translate(text, model)) == edges(text)


def test_a_word_that_is_copied_keeps_the_tags_inside_it():
    assert translate(text := "drink <b>the H<sub>2</sub>O</b> or <i>s</i>oda", lambda line: line) == text
