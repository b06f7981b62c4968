"""Finds the parts of a line that must arrive as they are."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import regex

_PLACEHOLDER = r"""
    \$?\{\{[^{}]{0,200}\}\} | [$%\#]?\{(?:[^{}]|\{[^{}]{0,50}\}){0,200}\}
  | %[A-Z_]\w*% | %[a-z]\w+%(?![%\w]) | (?<![\w%])%L?\d\b(?![$.][\w@])
  | (?:(?<!\d)|(?=%[sd]\b))%(?:\d+\$|\([\w.-]+\))?[-+\#0']?(?:\d*|\*)(?:\.(?:\d+|\*))?
    (?:hh?|ll?|[zjtL])?[sSdifFgGxXoueEcpr@]
  | (?<!\w)\$[A-Za-z_]\w* | \$\([\w.]{1,50}\) | %<\w{1,50}>[a-z] | (?<!\w)`[^`]{1,200}`
  | <%[=-].{0,500}?%> | <\?=.{0,500}?\?> | \[\[[^\[\]]{1,200}\]\] | (?<![^\s(]):[a-z_]\w{1,50}:?
  | <\w{2,20}:[^\s<>]{1,2000}>
  | (?<!\w)\w{1,30}&amp;\w{1,30}
  | (?<!\w)\w{0,30}(?:&[A-Za-z](?:acute|grave|uml|circ|tilde|cedil|ring|slash|[eEz]lig);\w{0,30})+
  | (?<![\w.-])(?:[A-Z]:\\|~?/(?=[\w.-]+/)|[\p{L}\d]{1,63}_)[\w./\\-]*\w
"""
_ADDRESS = r"""
    (?:\b[a-z][a-z0-9+.-]{1,20}://|\bmailto:|\bwww\.
       | (?<![\w@.-])(?:[a-z0-9-]{1,63}\.){1,5}
         (?:[a-z]{2,10}(?=/)|(?-i:com?(?:\.[a-z]{2})?|org|net|edu|gov|info|io|dev|de|fr|eu|uk|ch)\b(?![@-]|\.\w)))
    (?:[^\s<>"()]*\([^\s<>()]*\))*(?:[^\s<>"]*[^\s<>".,;:!?'’”»)\]])?
  | (?<![\w.+%-])[\w.+%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+ | (?<!\w)[@\#][a-z_]\w+
"""
_TAG = r"""</?(?:[A-Za-z][\w:.-]*|\d{1,2})(?:\s(?:"[^"]{0,2000}"|='[^'<]{0,2000}'|[^<>]){0,500}+|/)?> | \*\*+ | ~~"""
_MARKUP = rf"""{_TAG} | <%.{{0,500}}?%> | <\?.{{0,500}}?\?> | <!--.{{0,2000}}?--> | &\#?\w{{2,8}}; | \\[nrt]"""
# A Markdown link's brackets and its target. The text between them is translated.
_LINK_END = r"\]\((?:[^()]|\([^()]{0,200}\)){0,2000}+\) | \]\[[^\[\]]{0,200}\]"
_LINK = r"!?\[(?=(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,500}+\][(\[]) | ^\s*\[[^\[\]]{1,200}\]:\s*\S+$ | " + _LINK_END
# Within a protected span, one mark that may open or close.
TAG = regex.compile(rf"<!--.*?-->(*SKIP)(*FAIL) | {_TAG} | {_LINK_END} | !?\[", regex.VERBOSE)
_MARKED = regex.compile(rf"{_LINK} | (?P<noun>(?i:{_ADDRESS})|{_PLACEHOLDER}) | {_MARKUP}", regex.VERBOSE)
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\u20e3]")
_NUMBER_BEFORE = regex.compile(r"(?r)(?:\d[.,]?)*\d")
_NUMBER_AFTER = regex.compile(r"\d(?:[.,]?\d)*|(?<=°)[CF]\b")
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
    return in_order([*found, *_strange(line, knows)])


def in_order(spans: Iterable[Span]) -> list[Span]:
    """Sorted, with those that overlap or continue one another made one."""
    merged: list[Span] = []
    for span in sorted(spans):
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
        elif _EMOJI.search(cluster) or cluster in "()[]":
            end = match.end()
            yield Span(match.start(), end, False)
        else:  # a sign or a unit must stay with its number
            before, after = _NUMBER_BEFORE.match(line, end, match.start()), _NUMBER_AFTER.match(line, match.end())
            end = (after or match).end()
            yield Span((before or match).start(), end, bool(before or after))
