"""The kinds of failure that users report of other tools, through a shipped model."""

import re
import warnings

import pytest

from tests.documents.translators import check_with_msgfmt
from tests.support.commands import zoo
from zoo import from_preset
from zoo.documents import translate_document
from zoo.errors import ZooWarning

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]
IN_FRENCH = ("directives.po", "icu.json", "placeholder-order.json", "plural-keys.json")
# For each file, what its translation and its warnings must hold.
RIGHT = {
    "numbers-and-names.txt": [
        r"7[.,]5\b",
        r"4[.,]2\b",
        " 5-10 ",
        r"\+1 555-010-4477",
        r"report\.xlsx.*getUserName\(\)",
    ],
    "weblate-placeholders.txt": [r"\[X7X\] Bücher.*\[X12X\] Hunde", r"\[X15X\].*\[X19X\]"],
    "line-break.txt": [r"Nacht[.!]<br />Wo ", r"kalt\.<br />\w+ die Tür"],
    "directives.po": [
        *(rf'msgstr ".*{own}' for own in (r"%q .*%\+v", "%qs", "~a .*~d", "%Ln", r"%\(n\) 5d", r"Id .*ls", "%1%")),
        r"""msgstr "[^']*n''[^']*\{0\}""",
        r'msgstr\[0\] "[^"]*%d',
    ],
    "icu.json": [r"'\{name\}'.*\{user\}", r"=0 \{[^{]*'\}'.* many \{J'ai # ", r"=0\.5 \{(?!half a book)"],
    "placeholder-order.json": [r"(?s)%s's %d dogs.*key 'a': it would need|%s[^%]*%d chiens"],
    "plural-keys.json": [r'"book_one": ".*\{\{count\}\} livre', r'"book_many": ".*\{\{count\}\}.* livres'],
    "square-tags.json": [
        r"\[color=red\]roten? Tür\[/color\]",
        r"/help\].*Buch.*\[/url\]",
        r'"red\\"\].*Buch.*\[/button\]',
    ],
    "value-tags.json": ["<color=red>roten? Tür</color>", " <sprite=3>.*Tür"],
    "date-patterns.json": ['"DD/MM/YYYY"', '"MMMM D, YYYY"', '"yyyy-MM-dd HH:mm"', "spät"],
    "shortcuts.json": [r'"Ctrl\+Shift\+S"', r'"Shift\+Delete"', "Tür"],
    "tags-as-words.json": ["(?s)mit <0></0>, <1></1>,? oder <2></2>|with <0></0>, <1></1>, or <2></2>.*key 'pay'"],
    "description.json": ["müde.*Tür"],
    "app_en.arb": ['"@@locale": "de"', r"Guten Morgen, \{name\}", "Shown at the top"],
    "sphinx.po": [r'msgstr ".*\|product\|', r'Beispiel::"', r"`[^`]*Brief[^`]* <https://example.org/a>`_"],
    "fixed-order.xlf": ['<target>.*<pc id="1"[^>]*>[^<]+</pc>.*<pc id="2"[^>]*>[^<]+</pc>'],
    "max-width.xlf": [r"(?s)<target[^>]*>.{1,12}</target>|</source></trans-unit>.*unit 'u': it has a maxwidth"],
    "ellipsis.srt": [r"900\n[^.]+\.\.\.\n\n2", r"900\n\.\.\.[^.]+Geld[^.]*\.\n"],
    "icon-font.html": [r">home</i> Geh", r">search</span> \w+.* Buch"],
    "split-word.html": [r'"initial">\w</span>\w+ .*kalt', "<b>M</b>ein Bruder"],
    "euro-latin1.html": ["müde.*5 €"],
    "directives.md": [r"Schritt.* \{/\* #second \*/\}\n", r"/// tip \| .*Tür", r"kalt\.\n\n///\n"],
    "admonition-titles.md": [r":::tip\[.*Fenster.*\]\n.*warm\.\n:::\n", r'!!! note ".*Tür.*"\n    .*kalt'],
    "html-block.md": [r'org">\n.*Buch.*\n</a>\n'],
    "list-10-deep.md": [r"(?:- Ich bin müde\.\s+){10}# Gute Nacht", "Tür"],
    "comment-blank-lines.md": [r"\n{1000}Gute Nacht"],
}


@pytest.fixture(scope="module")
def folder(data):
    return data.parent / "inputs/documents"


@pytest.fixture(scope="module")
def french():
    return from_preset("transformer_tiny_multi", source_language="en", target_language="fr")


@pytest.mark.parametrize("name", RIGHT)
def test_it_comes_back_right(name, folder, tiny, french):
    with warnings.catch_warnings(record=True, action="always", category=ZooWarning) as caught:
        result = translate_document(french if name in IN_FRENCH else tiny, (folder / name).read_bytes(), name)
    if name.endswith(".po"):
        check_with_msgfmt(result)
    text = "".join([result.decode(), *(str(warning.message) for warning in caught)])
    assert [pattern for pattern in RIGHT[name] if not re.search(pattern, text)] == [], text


@pytest.mark.parametrize("name", ["locale.yml", "locale.properties", "page.mdx"])
def test_a_format_that_is_not_read_is_refused(name, folder, tmp_path):
    result = zoo("translate", "--preset=transformer_tiny_ende", folder / name, f"--output={tmp_path / name}")
    assert result.code and "--format" in result.err and not list(tmp_path.iterdir())


def test_an_encoding_that_is_named_is_obeyed(folder, tiny):
    assert "学校" in translate_document(tiny, (folder / "gbk.txt").read_bytes(), "gbk.txt", encoding="gbk").decode()
