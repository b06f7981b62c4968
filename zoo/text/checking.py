"""Checks a translation against its source, before anything is written."""

import collections

import regex

from zoo.text.segment import MARKER, Segment

OUT_OF_ORDER = "would need its placeholders in another order, but they have no names"


def fault_of(translation: Segment, source: Segment) -> str | None:
    if sorted(MARKER.findall(translation.text)) != sorted(MARKER.findall(source.text)):
        return "would lose or repeat a code"
    if _nesting(translation) != _nesting(source):
        return "would have its tags badly nested"
    if _ordered(translation) != _ordered(source):
        return OUT_OF_ORDER
    # A code can also change by what comes to stand beside it, as `$name` does before an "s".
    if new := _read_again(translation) - _read_again(source):
        return f"would gain the code {next(iter(new))[:40]!r}"
    return None


def _nesting(segment: Segment) -> tuple[set[str], list[tuple[str, int]]]:
    """The pairs; and in order, each code whose partner is elsewhere, with the number of pairs around it."""
    pairs, depth, loose = segment.pairs(), 0, []
    closings = set(pairs.values())
    for place, code in segment.placed_codes().items():
        if place in pairs or place in closings:
            depth += 1 if place in pairs else -1
        elif code.role in ("open", "close"):
            loose.append((segment.text[place], depth))
    return {segment.text[opening] + segment.text[closing] for opening, closing in pairs.items()}, loose


def _ordered(segment: Segment) -> list[str]:
    return [marker for marker in MARKER.findall(segment.text) if segment.code(marker).keeps_order]


def _read_again(segment: Segment) -> collections.Counter[str]:
    """The codes that a program would find in it."""
    matches = regex.finditer(segment.grammar or "(?!)", segment.written(), flags=regex.VERBOSE | regex.DOTALL)
    return collections.Counter(match[0] for match in matches)
