"""The documents' figures: `python -m benchmarks.documents growth`, or `commonmark PATH` with the spec's spec.txt."""

import argparse
import collections
import json
import re
import time
import warnings
from pathlib import Path

import lxml.html
from markdown_it import MarkdownIt

from zoo.documents import translate_document
from zoo.errors import CorpusError


class Translator:
    """It costs no time, so that what is measured is the handling of the file."""

    languages = ["en"], ["de"]

    def __init__(self, change):
        self.change = change

    def translate(self, texts):
        return list(map(self.change, texts))


CHANGES = {
    "capitals": str.upper,
    "backwards": lambda text: " ".join(reversed(text.split())),
    "with markup": lambda text: f"1. *a* _b_ `c` [d](e) <f> &amp; {text} #",
}


def structure(markdown):
    """Each element that CommonMark makes of it, with its parent, its address and any code."""
    page = lxml.html.fromstring(f"<html><body><div>{MarkdownIt().render(markdown)}</div></body></html>")
    return collections.Counter(
        (node.tag, node.getparent().tag, node.get("href"), node.get("src"), node.tag == "code" and node.text_content())
        for node in page.findall(".//*")
    )


def commonmark(spec):
    examples = re.findall(r"(?ms)^`{32} example\n(.*?)^\.$", spec.read_text("utf-8").replace("→", "\t"))
    for name, change in CHANGES.items():
        broken, reported = [], []
        for number, example in enumerate(examples, start=1):
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    result = translate_document(Translator(change), example.encode(), "a.md").decode()
                except CorpusError:
                    result = ""
            broken += [number] * (structure(result) != structure(example))
            reported += [number] * any("untranslated" in str(warning.message) for warning in caught)
        print(f"{name}: {len(examples) - len(broken)} of {len(examples)} keep their structure; not {broken}.")
        print(f"    A passage is reported as untranslated in {len(reported)}: {reported}")


def repeated(pattern, count):
    return "".join(pattern.replace("@", str(number)) for number in range(count))


def xliff(units):
    return f'<xliff version="1.2"><file source-language="en"><body>{units}</body></file></xliff>'


# Files of many entries, of one long entry, and of what makes a careless parser search again and again.
FILES = {
    "entries.po": lambda n: repeated('#, c-format\nmsgid "Open %s in room @."\nmsgstr ""\n\n', n),
    "lines.po": lambda n: 'msgid ""\n' + repeated('"Open %s now.\\n"\n', n) + 'msgstr ""\n',
    "units.xlf": lambda n: xliff(repeated('<trans-unit id="@"><source>Go <g id="1">to</g> @</source></trans-unit>', n)),
    "keys.json": lambda n: json.dumps({f"k{key}_other": f"See {{{{count}}}} of {key}" for key in range(n)}),
    "cases.json": lambda n: json.dumps("{n, select, " + repeated("k@ {Room @} ", n) + "}"),
    "openers.json": lambda n: json.dumps(repeated("a {b [c <d `e |f *g '", n)),
    "cues.srt": lambda n: repeated("@\n00:00:01,000 --> 00:00:02,000\nand <i>so</i> on @\n\n", n),
    "cues.vtt": lambda n: "WEBVTT\n\n" + repeated("00:01.000 --> 00:02.000\nRoom @.\n\n", n),
    "paragraphs.html": lambda n: repeated("<p>See <b>room</b> @.</p>\n", n),
    "paragraph.html": lambda n: repeated("See <b>room</b> @.\n", n),
    "unclosed.html": lambda n: repeated("<b>a {{ b {% c <span>", n),
    "paragraphs.md": lambda n: repeated("## Room @\n\nSee *this* [room](#room-@).\n\n", n),
    "paragraph.md": lambda n: repeated("See *room* @ at `a`.\n", n),
    "comment.md": lambda n: "Hello <!-- a" + "\n" * 20 * n + "Good night.",
    "openers.md": lambda n: repeated("{% highlight c\n\na <!-- [b *c {{ $d\n\n", n),
}


def growth(small=500, factor=8):
    """If time is linear, the ratio is about the factor. By the square, it would be 64."""
    warnings.simplefilter("ignore")
    for name, make in FILES.items():
        seconds = []
        for count in (small, small, small * factor):  # the first warms up
            content, start = make(count).encode(), time.process_time()
            translate_document(Translator(str.upper), content, name)
            seconds.append(time.process_time() - start)
        print(f"{name}: {seconds[2]:.2f} s for {len(content):,} bytes, {seconds[2] / seconds[1]:.1f} times an eighth's")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["growth", "commonmark"])
    parser.add_argument("spec", type=Path, nargs="?")
    arguments = parser.parse_args()
    if arguments.part == "growth":
        growth()
    else:
        commonmark(arguments.spec or parser.error("commonmark needs the path of spec.txt"))
