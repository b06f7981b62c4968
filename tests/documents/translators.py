"""Translators whose answers a test can foresee."""

import shutil
import subprocess

from tests.support.needs import missing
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


def backwards(target="de"):
    return Mock(lambda text: " ".join(reversed(text.split())), target)


def through(model, name, text):
    result = translate_document(model, text.encode(), name)
    if name.endswith((".po", ".pot")):
        check_with_msgfmt(result)
    return result.decode()


def check_with_msgfmt(catalogue):
    if not shutil.which("msgfmt"):
        missing("gettext's msgfmt is not installed")
    done = subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", "-", "-"], input=catalogue, capture_output=True)
    assert done.returncode == 0, (done.stderr.decode(), catalogue.decode())
