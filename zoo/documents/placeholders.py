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
      | <(code|kbd|pre|samp|script|style|tt|var)\b[^<>]*>.{0,2000}?</\1>
      | <(\w+)\s[^<>]{0,500}?translate=["']?no\b[^<>]*>.{0,2000}?</\2>
      | (?<![\w.-])[\w.-]*\w\.(?:html?|css|jsx?|json|ya?ml|toml|xml|txt|md|csv|pdf|png|jpe?g|svg|ico|py|sh|zip)\b""",
    regex.VERBOSE,
)
_NUMBER = regex.compile(r"(?i)%.*[dfiu]|[{%].*(?:count|num|total|amount|\bn\b).*|.*%%")
_UNNAMED = regex.compile(r"%(?!\d+\$|[({<%]|#@)[^%]*[A-Za-z@](?!%)|\{(?:[:!][^{}]*)?\}|\{%")


def with_placeholders(text: str, escape: Escape = str) -> list[Piece]:
    pieces: list[Piece] = []
    end = 0
    for span, is_tag in _spans(text):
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


def _spans(text: str) -> Iterator[tuple[Span, bool]]:
    """In order, each with whether it is one tag."""
    ours = [Span(match.start(), match.end(), True) for match in _IN_MESSAGES.finditer(text)]
    for span in in_order([*protected_spans(text, lambda character: True), *ours]):
        start = span.start
        for tag in tags_in(text, [span]):
            yield from ((Span(start, tag.start, False), False), (tag, True))
            start = tag.end
        yield span._replace(start=start), False
