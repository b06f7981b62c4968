"""Checks a translation against its source, before anything is written."""

import collections
from xml.etree import ElementTree

import regex

from zoo.text.segment import MARKER, Segment

OUT_OF_ORDER = "would need its placeholders in another order, but they have no names"


def fault_of(translation: Segment, source: Segment) -> str | None:
    if sorted(MARKER.findall(translation.text)) != sorted(MARKER.findall(source.text)):
        return "would lose or repeat a code"
    translation, source = (side.with_text(side.revealed()) for side in (translation, source))
    if _nesting(translation) != _nesting(source):
        return "would have its tags badly nested"
    # A code such as `</a> b <a>` may hold tags that the pairs know nothing of.
    if source.escapes and "</" in source.written() and _is_xml(source) and not _is_xml(translation):
        return "would have its tags badly nested"
    if _ordered(translation) != _ordered(source):
        return OUT_OF_ORDER
    # A code can also change by what comes to stand beside it, as `$name` does before an "s".
    if new := _read_again(translation) - _read_again(source):
        return f"would gain the code {next(iter(new))[:40]!r}"
    return None


def _nesting(segment: Segment) -> tuple[set[str], list[str]]:
    """Each pair, and in order each code whose partner is elsewhere, with the pair around it."""
    text, pairs = segment.text, segment.pairs()
    around, closings = [""], set(pairs.values())
    paired, loose = set(), []
    for place, code in segment.placed_codes().items():
        if place in pairs:
            paired.add(around[-1] + text[place] + text[pairs[place]])
            around.append(text[place])
        elif place in closings:
            around.pop()
        elif code.role in ("open", "close"):
            loose.append(around[-1] + text[place])
    return paired, loose


def _is_xml(segment: Segment) -> bool:
    try:
        ElementTree.fromstring(f"<root>{segment.written()}</root>")
    except (ElementTree.ParseError, UnicodeError):
        return False
    return True


def _ordered(segment: Segment) -> list[str]:
    return [marker for marker in MARKER.findall(segment.text) if segment.code(marker).keeps_order]


def _read_again(segment: Segment) -> collections.Counter[str]:
    """The codes that a program would find in it."""
    matches = regex.finditer(segment.grammar or "(?!)", segment.written(), flags=regex.VERBOSE | regex.DOTALL)
    return collections.Counter(match[0] for match in matches)
