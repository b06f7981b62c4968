"""Finds the placeholders, addresses and tags that are written in a segment's text."""

from collections.abc import Iterator

import regex

from zoo.documents.parts import Code, Escape, Piece
from zoo.text.spans import Span, in_order, protected_spans
from zoo.text.tags import meaning_of, tags_in

_IN_MESSAGES = regex.compile(
    r"""\$t\([^()]{0,200}\) | @(?:\.\w+)?:(?:[\w.]*\w|\([\w.-]+\))  # i18next's and Vue's references
      | \$\w+\$ | \$\d\b(?![.,]\d) | [\[\]]-?\w+,\ ?[-+*\w]+[\[\]]  # Chrome's names, and Symfony's ranges
      | %\#@\w+@ | %<PRI\w+> | (?:\b\d+\ ?)?%% | (?<!\d)%[-_]?[A-Za-z]\b  # the rest of printf's, and strftime's
      | (?<![\w-])--[a-z][\w-]*(?:=[\w-]+)? | (?<!\S)-[a-z](?![\w'’-]) | \b__\w+__\b  # a command's options; old i18next
      | <(code|kbd|pre|samp|script|style|tt|var)\b[^<>]*>.{0,2000}?</\1>
      | <(\w+)\s[^<>]{0,500}?translate=["']?no\b[^<>]*>.{0,2000}?</\2>
      | (?<![\w.-])[\w.-]*\w\.(?:html?|css|jsx?|json|ya?ml|toml|xml|txt|md|csv|pdf|png|jpe?g|svg|ico|py|sh|zip)\b""",
    regex.VERBOSE,
)
# Where a message says that it is for printf, even the `% d` of "5% done" is a placeholder.
_PRINTF = regex.compile(r"%%|%(?:\d+\$)?[-+ #0']*[\d*]*(?:\.[\d*]+)?(?:hh?|ll?|[zjtL])?[aAcdeEfFgGimopsuxX]")
_NUMBER = regex.compile(r"(?i)%.*[dfiu]|[{%].*(?:count|num|total|amount|\bn\b).*|.*%%")
_UNNAMED = regex.compile(r"%(?!\d+\$|[({<%]|#@)[^%]*[A-Za-z@](?!%)|\{(?:[:!][^{}]*)?\}|\{%")


def with_placeholders(text: str, escape: Escape = str, *, is_printf: bool = False) -> list[Piece]:
    pieces: list[Piece] = []
    end = 0
    for span, is_tag in _spans(text, [_IN_MESSAGES, _PRINTF] if is_printf else [_IN_MESSAGES]):
        found = text[span.start : span.end]
        if is_tag:
            code = Code([escape(found)], "mark", *meaning_of(found))
        elif span.noun:
            is_unnamed = bool(_UNNAMED.match(found)) and not found.endswith("%")
            code = Code([escape(found)], "number" if _NUMBER.fullmatch(found) else "noun", keeps_order=is_unnamed)
        elif found.lstrip().startswith("<"):  # a comment, or a template's statement
            code = Code([escape(found)])
        else:  # an entity or an emoji, which `translate` knows best
            continue
        pieces += [text[end : span.start], code]
        end = span.end
    return [piece for piece in (*pieces, text[end:]) if piece]


def _spans(text: str, patterns: list[regex.Pattern[str]]) -> Iterator[tuple[Span, bool]]:
    """In order, each with whether it is one tag."""
    ours = [Span(match.start(), match.end(), True) for own in patterns for match in own.finditer(text)]
    for span in in_order([*protected_spans(text, lambda character: True), *ours]):
        start = span.start
        for tag in tags_in(text, [span]):
            yield from ((Span(start, tag.start, False), False), (tag, True))
            start = tag.end
        yield span._replace(start=start), False
