"""Translators whose answers a test can foresee."""

import re

from zoo.documents import translate_document
from zoo.settings.recipe import Recipe

# What would be markup in one format or another.
NASTY = """1. <script>x</script> &amp; *a* _b_ `c` [d](e) | {f} {\\an8} 5% "g" --> \\ !"""


class Mock:
    def __init__(self, change, target="de"):
        self.change, self.recipe, self.seen = change, Recipe(target_language=target), []

    def translate(self, texts):
        self.seen += texts
        return list(map(self.change, texts))


def same(target="de"):
    return Mock(str, target)


def capitals(target="de"):
    return Mock(str.upper, target)


def nasty():
    return Mock(lambda text: f"{NASTY}{text}\n\x00")


def backwards():
    """It keeps each pair of tags with its words."""
    return Mock(lambda text: " ".join(reversed(re.findall(r"(?:<g(?:\d+)>.*?</g\d+>|\S)+", text))))


def through(model, name, text):
    return translate_document(model, text.encode(), name).decode()
