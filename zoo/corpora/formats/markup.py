"""Knows a document's markup when it sees it, so that no reader takes it for sentences."""

import re

from zoo.errors import CorpusError

JSON_START = re.compile(r'(\[\s*)?\{\s*"[^"\t]*"\s*:')
_KINDS = {
    "HTML": r"(?i)(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!DOCTYPE html|html|head|body|table)[\s>]",
    "XML": r"<\?xml|<!DOCTYPE|<(tmx|xliff|tbx|url)[\s>]|<!--.*?-->\s*\n",
    # A sentence may begin with a tag too, but then it has words on the same line.
    "XML or SGML": r"<\w[\w:-]*\s[^<>]*=[^<>]*>\s*\n|<(\w+)>\s*\n.*</\w+>",
    "a gettext file": r'(#[^\n]*\n|\s)*msg(id|ctxt) "',
    "subtitles": r"WEBVTT\b|\d+\s+\d\d:\d\d:\d\d[,.]\d+ -->",
    "RTF": r"\{\\rtf",
    "a Markdown table": r"\|[^\n]*\n\|? ?:?--+:? ?\|",
}


def refuse_markup(start: str, name: object) -> None:
    """`start` is the text's beginning, with no space before it."""
    for kind, pattern in _KINDS.items():
        if re.match(pattern, start[:4096], re.DOTALL):
            raise CorpusError(
                f"{name} is {kind} of a kind that is not read, and its markup is not sentences: {start[:40]!r}. "
                "Give plain text, one sentence a line, or a format of docs/corpora.md."
            )
