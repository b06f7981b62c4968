"""Finds the parts of a line that must arrive as they are."""

import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex

_PLACEHOLDER = r"""
    \$?\{\{[^{}]{0,200}\}\} | [$%\#]?\{(?:[^{}]|\{[^{}]{0,50}\}){0,200}\}
  | (?<!\d)%(?:\d+\$|\(\w+\))?[-+\#0]?\d*(?:\.\d+)?l{0,2}[sdifgxXuecr@] | %[A-Za-z_]\w*% | (?<![\w%])%\d\b
  | (?<!\w)\$[A-Za-z_]\w* | `[^`]{1,200}`
"""
_ADDRESS = r"""
    (?:\b[a-z][a-z0-9+.-]{1,20}://|\bmailto:|\bwww\.
       | (?<![\w@.-])(?:[a-z0-9-]{1,63}\.){1,5}(?:com|org|net|edu|gov|io|dev|de|fr|eu|uk)\b(?![@-]|\.\w))
    (?:[^\s<>"()]*\([^\s<>()]*\))*(?:[^\s<>"]*[^\s<>".,;:!?'’”»)\]])?
  | (?<![\w.+%-])[\w.+%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+ | (?<!\w)[@\#][a-z_]\w+
"""
_MARKUP = r"</?[A-Za-z][\w:-]*(?:\s[^<>=]{0,200}=[^<>]{0,2000}|\s?/)?> | &\#?\w{2,8};"
_MARKED = regex.compile(rf"(?P<noun>(?i:{_ADDRESS})|{_PLACEHOLDER}) | {_MARKUP}", regex.VERBOSE)
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\u20e3]")
_CLUSTER = regex.compile(r"\X")
_ALPHANUMERIC = regex.compile(r"[\p{L}\p{N}]")
# Scripts with case put spaces between words, so there the word around a character is plain to see.
_REST_OF_WORD = regex.compile(r"[\p{Cased}\p{M}\d]*")
_START_OF_WORD = regex.compile(r"(?r)[\p{Cased}\p{M}\d]*")


class Span(NamedTuple):
    """A `noun`, such as a link or a name, has a part in the sentence. An emoji or a tag only has a place."""

    start: int
    end: int
    noun: bool


def protected_spans(line: str, knows: Callable[[str], bool]) -> list[Span]:
    """Addresses, placeholders, tags, emoji, and whatever holds a character that the model does not know; in order."""
    found = [Span(match.start(), match.end(), bool(match["noun"])) for match in _MARKED.finditer(line)]
    merged: list[Span] = []
    for span in sorted([*found, *_strange(line, knows)]):
        if merged and (span.start < merged[-1].end or (span.start == merged[-1].end and span.noun == merged[-1].noun)):
            last = merged.pop()
            span = Span(last.start, max(last.end, span.end), last.noun or (span.noun and span.end > last.end))
        merged.append(span)
    return merged


def _strange(line: str, knows: Callable[[str], bool]) -> Iterator[Span]:
    if not _EMOJI.search(line) and all(map(knows, set(line))):
        return
    end = 0
    for match in _CLUSTER.finditer(line):
        cluster = unicodedata.normalize("NFC", match[0])
        if match.start() < end or not (_EMOJI.search(cluster) or not all(map(knows, cluster))):
            continue
        if _ALPHANUMERIC.match(cluster) and not _EMOJI.search(cluster):
            start = _START_OF_WORD.match(line, end, match.start()).start()
            end = _REST_OF_WORD.match(line, match.end()).end()
            yield Span(start, end, True)
        else:
            end = match.end()
            yield Span(match.start(), end, False)
