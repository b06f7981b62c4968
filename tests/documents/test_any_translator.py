"""Random files. With a translator that copies, they come back equivalent; with a hostile one, still valid."""

import collections
import gettext
import html
import io
import json
import random
import re
import string
import subprocess
import warnings
from xml.etree import ElementTree

import lxml.html
import pyicumessageformat
import pysubs2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.documents.translators import NASTY, Mock, capitals, same, through

pytestmark = pytest.mark.any_backend
FEW = settings(max_examples=40)


def hostile(seed):
    """It drops, repeats and reorders words, and adds what is markup in one format or another."""

    def change(line):
        choose = random.Random(f"{seed} {line}")
        words = [word for word in line.split() for _ in range(choose.choice([0, 1, 1, 1, 1, 1, 1, 2]))]
        words += choose.sample([*NASTY.split(), "%s", "%", "'", "#", "}", "{0}", "</b>", "]]>", "$x", "~", "\n"], 3)
        choose.shuffle(words)
        return choose.choice([" ", " ", ""]).join(words)

    return Mock(change, "fr")


HOSTILE = st.integers(0, 1000).map(hostile)
WORDS = ["one", "Two", "room 7", "it's", "end.", "Why?", "né", "a_b", "😀"]


def texts(*others, max_size=6):
    return st.lists(st.sampled_from([*WORDS, *others]), min_size=1, max_size=max_size).map(" ".join)


def nested(leaves, *wrappers):
    def wrapped(inner):
        return st.builds(
            str.replace, st.sampled_from(wrappers), st.just("…"), st.lists(inner, min_size=1, max_size=3).map(" ".join)
        )

    return st.lists(st.recursive(leaves, wrapped, max_leaves=6), min_size=1, max_size=3).map(" ".join)


def family(root):
    """Each element, with its parent. One that stands for a word or a break goes where the words go."""
    return collections.Counter(
        (own.tag in ("x", "code", "br") or parent.tag, own.tag, own.get("src"))
        for parent in root.iter()
        for own in parent
    )


def letters(text):
    return "".join(filter(str.isalnum, text.upper()))


DIRECTIVES = {
    "c": ["%s", "%d", "%5.2f", "%%", "%lu"],
    "python": ["%(a)s", "%(n) 5d", "%%"],
    "python-brace": ["{a}", "{n}", "{{", "}}"],
    "java": ["{0}", "{1,number}", "'{'"],
    "qt": ["%1", "%2"],
    "scheme": ["~a", "~d"],
    "sh": ["$a", "${b}"],
    "boost": ["%1%"],
}


@st.composite
def catalogues(draw):
    entries = []
    for number, flag in enumerate(draw(st.lists(st.sampled_from(list(DIRECTIVES)), min_size=1, max_size=6))):
        text = draw(texts(*DIRECTIVES[flag], "\\n", '\\"', "\\t", "<b>so</b>"))
        text = text.replace("it's", "it''s") if flag == "java" else text
        forms = f'msgid_plural "{text}"\nmsgstr[0] ""\nmsgstr[1] ""' if draw(st.booleans()) else 'msgstr ""'
        entries.append(f'#, {flag}-format\nmsgctxt "{number}"\nmsgid "{text}"\n{forms}\n')
    return "\n".join(entries)


@FEW
@given(catalogues(), HOSTILE)
def test_po(text, model):
    """`through` has msgfmt check each directive."""
    through(model, "a.po", text)
    command = ["msgfmt", "--use-fuzzy", "-o", "-", "-"]
    compiled = subprocess.run(command, input=through(same(), "a.po", text).encode(), capture_output=True).stdout
    messages = gettext.GNUTranslations(io.BytesIO(compiled))._catalog if compiled else {}
    for key, translation in messages.items():
        source = (key if isinstance(key, str) else key[0]).partition("\x04")[2]
        assert translation == source or not key


def arguments(nodes):
    """An ICU message's, and those of each of its `other` cases."""
    own = [node for node in nodes if isinstance(node, dict)]
    return sorted(
        (node["name"], node.get("type", ""), arguments(node.get("options", {}).get("other", []))) for node in own
    )


ICU = nested(
    texts("{a}", "{b, number}", "'{'", "#", max_size=3), "{n, plural, =0 {no} other {…}}", "{g, select, other {…}}"
)


@FEW
@given(st.lists(ICU.map("{{g, select, other {{{}}}}}".format), min_size=1, max_size=3), HOSTILE)
def test_json_with_icu(messages, model):
    text, parser = json.dumps(messages, indent=1), pyicumessageformat.Parser()
    assert through(same(), "a.json", text) == text
    for source, translation in zip(messages, json.loads(through(model, "a.json", text)), strict=True):
        assert arguments(parser.parse(translation)) == arguments(parser.parse(source))


VALUES = st.recursive(
    st.none() | st.integers() | texts('"', "\\", "//", "/*", "]", ",}", "{{a}}", "\n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"/,:}', max_size=2), inner, max_size=3),
    max_leaves=8,
)


def shape(value):
    if isinstance(value, dict):
        return {key: shape(own) for key, own in value.items()}
    return (
        list(map(shape, value))
        if isinstance(value, list)
        else value.count("{{a}}")
        if isinstance(value, str)
        else value
    )


@FEW
@given(VALUES, HOSTILE)
def test_json_with_comments(value, model):
    comment = ' /* "a", */ // it\'s ]\n'
    text = json.dumps(value, indent=1).replace("\n", comment)
    assert through(same(), "a.json", text) == text
    assert shape(json.loads(through(model, "a.json", text).replace(comment, ""))) == shape(value)


@FEW
@given(nested(texts('<x id="x"/>', "&lt;b>", "&amp;", "%s", "\n"), '<g id="g">…</g>', "<mrk>…</mrk>"), HOSTILE)
def test_xliff(source, model):
    text = f'<xliff version="1.2"><file><trans-unit id="1"><source>{source}</source></trans-unit></file></xliff>'
    for translator in (same(), model):
        with warnings.catch_warnings(record=True, action="always") as caught:
            source, *targets = ElementTree.fromstring(through(translator, "a.xlf", text)).find(".//trans-unit")
        assert targets or "unit '1'" in str(caught[-1].message)
        for target in targets:
            target.tag = "source"
            assert family(target) == family(source)
            assert translator is model or list(target.itertext()) == list(source.itertext())


INLINE = texts("<br>", "<img src=a alt=one>", "&amp;", "&lt;i>", "<code>a b</code>", "<!-- c -->", "\n", max_size=4)


@FEW
@given(nested(nested(INLINE, "<b>…</b>", '<span title="one">…</span>', "x<i>…</i>y"), "<div>…</div>"), HOSTILE)
def test_html(text, model):
    source, upper, other = (
        lxml.html.fragment_fromstring(own, "div")
        for own in (text, through(capitals(), "a.html", text), through(model, "a.html", text))
    )
    assert through(same(), "a.html", text) == text
    assert family(upper) == family(other) == family(source)
    assert letters(upper.text_content()) == letters(source.text_content())


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "# ", "> ", "- ", "1. ", "> - ", "<div>\n", "    "]),
            nested(
                texts("`a`", "![one](i)", "\\*", "\\\n", "\n", "*", "[", "<b>", max_size=3), "*…*", "**…**", "[…](a)"
            ),
        ).map("".join),
        max_size=3,
    ).map("\n\n".join),
    HOSTILE,
)
def test_markdown(text, model):
    source, upper, other = (
        MarkdownIt().render(own) for own in (text, through(capitals(), "a.md", text), through(model, "a.md", text))
    )

    def tags(page):
        return collections.Counter(re.findall(r'</?\w+(?: (?:href|src)="[^"]*")?', page))

    assert through(same(), "a.md", text) == text
    assert tags(upper) == tags(other) == tags(source)
    assert letters(html.unescape(re.sub("<.*?>", "", upper))) == letters(html.unescape(re.sub("<.*?>", "", source)))


@FEW
@given(
    st.lists(st.lists(texts("<i>so</i>", "-", "...", "{\\an8}"), min_size=1, max_size=2), min_size=1, max_size=4),
    HOSTILE,
)
@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_subtitles(kind, cues, model):
    times = string.Template("$n\n00:00:0$n,000 --> 00:00:0$n,900\n".replace(",", "," if kind == "srt" else "."))
    text = "\n".join(times.substitute(n=number) + "\n".join(lines) + "\n" for number, lines in enumerate(cues, start=1))
    text = text if kind == "srt" else f"WEBVTT\n\n{text}"
    assert through(same(), f"a.{kind}", text) == text
    result = through(model, f"a.{kind}", text)
    before, after = (pysubs2.SSAFile.from_string(own, keep_html_tags=True) for own in (text, result))
    assert [(cue.start, cue.end) for cue in after] == [(cue.start, cue.end) for cue in before]
    assert list(map(bool, result.split("\n"))) == list(map(bool, text.split("\n")))
    tag = re.compile(r"</?\w+>|\{\\an8\}" if kind == "srt" else "<.*?>")
    assert sorted(tag.findall(result)) == sorted(tag.findall(text))
