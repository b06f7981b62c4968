"""HTML, Markdown and subtitles, as lxml, markdown-it's renderer and pysubs2 read them."""

import codecs
import html
import re

import lxml.html
import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.documents.translators import NASTY, Mock, backwards, capitals, nasty, same, through
from tests.support.commands import zoo
from zoo.documents import translate_document, translate_file
from zoo.errors import ConfigError, CorpusError

pytestmark = pytest.mark.any_backend

PAGE = """<!DOCTYPE html>
<html><head><meta charset="utf-8"><title>Tea &amp; cake</title><script>if (a<b) say("hello")</script>
<meta name="description" content="A page"></head>
<body><!-- a comment --><![odd]>
<p>Press <kbd>the <b>key</b></kbd> or
   <a href="go.html?a=1&amp;b" title='Go on'>this <em>link</em></a>. <img src=a.png alt=Cat>
<p translate="no">Brand <span translate="yes">new</span>
<ul><li class="notranslate">One<li>Two <q lang="fr">deux</q><li>A line that<br>
runs on<br>Another</ul><pre>keep  this</pre>
</body></html>
"""
MARKDOWN = """---
title: Stay
---
Setext *title*
==============

> A quotation that runs
> over `two lines`, with a [link](a.md "Its title") and
> ![a cat](cat.png).\\
> Next <kbd>key</kbd> line.

- [ ] See [the docs] and <https://a.org/b_c>, or $x_i$[^1]
  1. Nested **bold _text_** &copy; 2\\*3

| Name | Use |
|------|-----|
| `a\\|b` | Either \\| or |

    indented code

<p align="center">In <b>HTML</b></p>

[the docs]: https://a.org/docs
"""
SUBTITLES = """1
00:00:01,000 --> 00:00:02,000
<i>Yesterday I went to see</i>

2
00:00:02,100 --> 00:00:03,000
{\\an8}Tom and his <b>two
sisters</b> at home.

3
00:00:04,000 --> 00:00:05,000
- Did you
- Yes.
"""


def skeleton(page):
    """The elements and their addresses."""
    nodes = lxml.html.fromstring(page).iter("*")
    return sorted((node.tag, node.getparent().tag, node.get("href") or "", node.get("src") or "") for node in nodes)


def rendered(markdown):
    return f"<div>{MarkdownIt().enable('table').render(markdown)}</div>"


def test_html():
    model = capitals()
    changed = {
        "<html>": '<html lang="de">',
        "Tea &amp; cake": "TEA &amp; CAKE",
        "A page": "A PAGE",
        "Press": "PRESS",
        "or\n   <a": "OR <a",
        "'Go on'>this <em>link": '"GO ON">THIS <em>LINK',
        "Cat": '"CAT"',
        ">new": ">NEW",
        "Two": "TWO",
        "A line that": "A LINE THAT",
        "runs on": "RUNS ON",
        "Another": "ANOTHER",
    }
    assert through(model, "a.html", PAGE) == re.sub("|".join(changed), lambda match: changed[match[0]], PAGE)
    assert "A line that runs on" in model.seen
    result = lxml.html.fromstring(through(nasty(), "a.html", PAGE))
    assert len(list(result.iter("*"))) == len(list(lxml.html.fromstring(PAGE).iter("*")))
    assert result.find(".//img").get("alt") == f"{NASTY}Cat"


def test_markdown():
    result = through(capitals(), "a.md", MARKDOWN)
    for line in [
        "title: Stay\n---\nSETEXT *TITLE*\n=====",
        '> A QUOTATION THAT RUNS OVER `two lines`, WITH A [LINK](a.md "ITS TITLE") AND ![A CAT](cat.png).\\\n> NEXT',
        "NEXT <kbd>key</kbd> LINE.",
        "- [ ] SEE [THE DOCS][the docs] AND <https://a.org/b_c>, OR $x_i$[^1]\n  1. NESTED **BOLD _TEXT_** © 2\\*3",
        "| `a\\|b` | EITHER \\| OR |\n\n    indented code",
        '<p align="center">IN <b>HTML</b></p>\n\n[the docs]: https://a.org/docs\n',
    ]:
        assert line in result
    for ending in ("\r\n", "\r"):
        assert through(capitals(), "a.md", MARKDOWN.replace("\n", ending)) == result.replace("\n", ending)
    for model in (nasty(), backwards()):
        assert skeleton(rendered(through(model, "a.md", MARKDOWN))) == skeleton(rendered(MARKDOWN))


@given(st.text("a1 .)#>-+=*_`[]()<>!&;|~\\\n", max_size=8))
def test_no_answer_becomes_markdown(answer):
    text = "# Title\n\nWord[link](a)\n\n- Item\n\n| Cell |\n|---|\n"
    model = Mock(lambda line: re.sub("Title|Word|Item|Cell", lambda _: f"{answer}a{answer}", line))
    page = rendered(through(model, "a.md", text))
    assert skeleton(page) == skeleton(rendered(text))
    assert lxml.html.fromstring(page).find("h1").text.split() == f"{answer}a{answer}".split()


def test_a_sentence_runs_over_cues():
    german = "Gestern habe ich two sisters besucht, und auch Tom bei sich zu Hause."
    model = Mock(lambda line: german if "Tom" in line else line.upper())
    result = through(model, "a.srt", SUBTITLES)
    assert model.seen == ["Yesterday I went to see Tom and his two sisters at home.", "Did you", "Yes."]
    assert [cue.text for cue in pysubs2.SSAFile.from_string(result, keep_html_tags=True)] == [
        "<i>Gestern habe ich <b>two sisters</b></i>",
        "{\\an8}besucht, und auch\\NTom bei sich zu Hause.",
        "- DID YOU\\N- YES.",
    ]


@pytest.mark.parametrize("model", [nasty(), Mock(lambda line: "Ja")])
@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
def test_no_cue_is_lost_or_made(model, name):
    text = SUBTITLES if name == "a.srt" else "WEBVTT\n\nNOTE stay\n\n" + SUBTITLES.replace(",", ".")
    result = through(model, name, text)
    before, after = (pysubs2.SSAFile.from_string(own) for own in (text, result))
    assert [(cue.start, cue.end) for cue in after] == [(cue.start, cue.end) for cue in before]
    assert all(cue.plaintext for cue in after) and "<script>" not in result and result.count("\n") == text.count("\n")


def test_real_files_come_back_unchanged(data):
    for name in ("en.json", "usage.md", "styled.srt", "comments.vtt", "cue_tags.vtt", "messages.de.po"):
        content = (data / "documents" / name).read_bytes()
        assert translate_document(same(), content, name) == content
        assert (translate_document(capitals(), content, name) != content) == (name != "messages.de.po")
    page = (data / "documents/letter.html").read_text("utf-8")
    assert through(same(), "a.html", page) == page.replace("en-US", "de")


def test_encodings():
    text = SUBTITLES.replace("Yes", "Oui, née")
    for content, options in ((text.encode("utf-16"), {}), (text.encode("cp1252"), {"encoding": "cp1252"})):
        assert translate_document(same(), content, "a.srt", **options) == content
        assert "NÉE" in translate_document(capitals(), content, "a.srt", **options).decode()
    assert translate_document(capitals(), text.encode("utf-8-sig"), "a.srt").startswith(codecs.BOM_UTF8 + b"1")
    page = '<html><meta charset="iso-8859-1"><p>née'.encode("latin-1")
    assert translate_document(capitals(), page, "a.html").decode().endswith('"utf-8"><p>NÉE')


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("a.srt", SUBTITLES.replace("02,100 -->", "02,100 ->"), "line 6: expected a cue's two times"),
        ("a.srt", SUBTITLES.replace("00:00:04,000 --> 00:00:05,000\n", ""), "line 11: expected"),
        ("a.srt", "Just some text.\n", "line 1: expected"),
        ("a.vtt", SUBTITLES, "line 1: a WebVTT file begins"),
        ("a.vtt", "WEBVTT\n\n00:01.000 -> 00:02.000\nHello\n", "line [34]: expected"),
        ("a.html", "<p>Hi\n<!-- open\n<p>Lost", "line 2: .* has no end"),
        ("a.html", "<p>Hi\n<script>a\n<p>Lost", "line 2: .* has no end"),
        ("a.html", '\n<html lang="fr">', "line 2: it says that it is in fr"),
    ],
)
def test_a_fault_names_its_line_and_nothing_is_written(name, text, error, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(CorpusError, match=error):
        translate_file(same(), tmp_path / name, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    with pytest.raises(ConfigError, match="overwrite"):
        translate_file(same(), tmp_path / name, tmp_path / name)


def test_the_command_with_a_real_model(tmp_path):
    (tmp_path / "a.md").write_text("# I am *tired*.\n\nI have not read\nthe [book](b.md). Open a ticket with `ls`.\n")
    (tmp_path / "terms.tsv").write_text("ticket\tStörungsmeldung\n", "utf-8")
    command = ["translate", "--preset=transformer_tiny_ende", tmp_path / "a.md"]
    assert zoo(*command, f"--glossary={tmp_path / 'terms.tsv'}", f"--output={tmp_path / 'b.md'}").code == 0
    title, _, paragraph = (tmp_path / "b.md").read_text("utf-8").splitlines()
    assert title == "# Ich bin *müde*."
    assert re.fullmatch(r"Ich habe das \[Buch\]\(b.md\) nicht gelesen\. .*Störungsmeldung.*`ls`.*", paragraph)
    for flags in (["--json"], [tmp_path / "b.md"]):
        assert "--format=text" in zoo(*command, *flags).err


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "Use &lt;script&gt; or List\\<T\\>.", "USE \\<script> OR LIST\\<T>."),
        ("a.md", "---\n\na: b\n---\nHi", "---\n\na: b\n---\nHI"),
        ("a.md", "---\n---\nHi\n\n---\n", "---\n---\nHI\n\n---\n"),
        ("a.md", "---\nHi there\n\n---\n", "---\nHI THERE\n\n---\n"),
        ("a.md", '{\n"a": "b"\n}\nHi', '{\n"a": "b"\n}\nHI'),
        ("a.md", '<div translate="no">\n\nKeep\n\n</div>\n\nHi', '<div translate="no">\n\nKeep\n\n</div>\n\nHI'),
        (
            "a.md",
            "import A from 'a';\n\n$$\nx\n\ny\n$$\n\nHi \\(a + b\\)",
            "import A from 'a';\n\n$$\nx\n\ny\n$$\n\nHI \\(a + b\\)",
        ),
        (
            "a.md",
            "{% highlight c %}\nf()\n\ng()\n{% endhighlight %}\nHi",
            "{% highlight c %}\nf()\n\ng()\n{% endhighlight %}\nHI",
        ),
        ("a.md", 'See [docs]({{< ref "a.md" >}}) of {{< v >}}.', 'SEE [DOCS]({{< ref "a.md" >}}) OF {{< v >}}.'),
        ("a.md", "Go [on]({{ site.url }}/a) `{{ b }}`", "GO [ON]({{ site.url }}/a) `{{ b }}`"),
        ("a.md", "{% if a < b %}Hi{% endif %}", "{% if a < b %}HI{% endif %}"),
        ("a.md", "{{< note >}}Mind it.{{< /note >}}", "{{< note >}}MIND IT.{{< /note >}}"),
        ("a.md", '{% include a\n  b="c d" %}\n\nHi\n{: .note }', '{% include a\n  b="c d" %}\n\nHI\n{: .note }'),
        ("a.md", "$$x = 1\n$$\n\nHi\n\n$$\ny = 2\n$$", "$$x = 1\n$$\n\nHI\n\n$$\ny = 2\n$$"),
        ("a.md", "\\[\nx = a\n\\]\n\nIf \\(n\\) is \\(f(x)\\)", "\\[\nx = a\n\\]\n\nIF \\(n\\) IS \\(f(x)\\)"),
        ("a.md", "Pay \\$5 for \\$x\\$, not $y$", "PAY \\$5 FOR \\$x\\$, NOT $y$"),
        ("a.md", "\\$5 or \\$HOME", "\\$5 OR \\$HOME"),
        ("a.md", "Use `<!--`.\n\nHi\n\nOr `-->`.", "USE `<!--`.\n\nHI\n\nOR `-->`."),
        ("a.md", "```\nexport const a = 1;\n```\n## Hi", "```\nexport const a = 1;\n```\n## HI"),
        ("a.md", '<div translate="no">\n\nKeep</div>\n\nHi', '<div translate="no">\n\nKeep</div>\n\nHI'),
        ("a.md", "Use --dry-run or -h[^1]\n\n[^1]: Ibid.", "USE --dry-run OR -h[^1]\n\n[^1]: IBID."),
        ("a.html", '<script>a = "<?"</script><p>Hi', '<script>a = "<?"</script><p>HI'),
        ("a.html", "<p>Write &#123;{ a }}", "<p>WRITE &#123;{ a }}"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nI <3 you", "1\n00:00:01,000 --> 00:00:02,000\nI <3 YOU"),
        (
            "a.vtt",
            "WEBVTT\r\n\r\n00:01.000 --> 00:02.000\r\nLanguage: French.\r\n \r\nid\r\n00:02.000 --> 00:03.000\r\nHi",
            "WEBVTT\r\n\r\n00:01.000 --> 00:02.000\r\nLANGUAGE: FRENCH.\r\n \r\nid\r\n00:02.000 --> 00:03.000\r\nHI",
        ),
        ("a.md", "> [!note] Title\n> Body", "> [!note] TITLE\n> BODY"),
        ("a.md", '=== "Tab"\n\n    Body\n\n        code\n', '=== "TAB"\n\n    BODY\n\n        code\n'),
        ("a.md", "???+ tip\n    One\n\n\n    Two", "???+ tip\n    ONE\n\n\n    TWO"),
        ("a.md", "[^a]: One\n\n    Two\n\nTerm\n: Sense", "[^a]: ONE\n\n    TWO\n\nTERM\n: SENSE"),
        ("a.md", "> - <div>\r\n>   One\r\n>   two\r\n>   </div>", "> - <div>\r\n>   ONE TWO\r\n>   </div>"),
        ("a.md", "See [[A page]] at https://a.org/~b_", "SEE [[A page]] AT https://a.org/~b_"),
        ("a.html", '<option> A "b"\n<option value=c>D', '<option value="A &quot;b&quot;"> A "B"\n<option value=c>D'),
        (
            "a.html",
            'Hi <a class="mention hashtag">#<span>cats</span></a> and #dogs',
            'HI <a class="mention hashtag">#<span>cats</span></a> AND #dogs',
        ),
        ("a.html", "---\na: b\n---\n<td>Price:&nbsp;</td>", "---\na: b\n---\n<td>PRICE:\xa0</td>"),
        (
            "a.html",
            "Hi <?php echo $a->b; ?> {% if a > b %}you{% endif %}",
            "HI <?php echo $a->b; ?> {% if a > b %}YOU{% endif %}",
        ),
        (
            "a.html",
            '<p lang="{{ a }}" title="{% t "b" %}">Hi {{ c|d }}',
            '<p lang="{{ a }}" title="{% t "b" %}">HI {{ c|d }}',
        ),
        (
            "a.html",
            "<li translate=no><b>Keep<li>Go <a translate=no href=/a/>b</a>",
            "<li translate=no><b>Keep<li>GO <a translate=no href=/a/>b</a>",
        ),
    ],
)
def test_what_people_write(name, text, expected):
    assert through(capitals(), name, text) == expected
    assert through(same(), name, text) == text or "<option" in text


@pytest.mark.parametrize("name", ["a.md", "a.html"])
def test_no_answer_becomes_a_template(name):
    answer = "{{ a }} {% include b %}"
    result = through(Mock(lambda line: answer), name, "Hi")
    assert not re.search(r"\{[{%]", result) and html.unescape(result) == answer


def test_menus_and_statements_keep_their_order():
    text = "<a>One</a> | <a>Two</a>{% if a %}Yes{% else %}No{% endif %}"
    assert through(backwards(), "a.html", text) == text


def test_emphasis_between_unspaced_words():
    model = Mock(lambda line: line.replace("This is ", "这是").replace(" so text", "文本"))
    assert through(model, "a.md", "This is _b_ so text").startswith("这是<em>b")


def test_a_heading_that_is_linked_to_keeps_its_anchor():
    text = "# Set `up`!\n\n[a](#set-up) [b][c]\n\n# Other\n\n# Set up\n\n[c]: #set-up-1\n"
    page = lxml.html.fromstring(rendered(through(capitals(), "a.md", text)))
    targets = [page.get_element_by_id(link[1:]).getparent().text_content() for link in page.xpath("//@href")]
    assert targets == ["SET up!", "SET UP"] and len(page.xpath("//@id")) == 2


def test_what_is_too_deep_to_read_is_refused():
    with pytest.raises(CorpusError, match=r"line 3: .* nested too deeply"):
        through(capitals(), "a.md", "Hi\n\n" + ">" * 120 + " Hi")


def test_which_lines_are_one_sentence():
    model, lines = (
        capitals(),
        ["I met Mr.", "Smith...", "...at home.", "JOHN: Wait", "MARY: No.", "so <00:01.500>far", "so far"],
    )
    through(model, "a.vtt", "WEBVTT\n\n00:01.000\t-->\t00:02.000\n" + "\n".join(lines))
    assert model.seen == ["I met Mr. Smith at home.", "JOHN: Wait", "MARY: No.", "so far"]
