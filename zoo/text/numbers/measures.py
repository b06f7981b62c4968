"""What the words after a number make of it: a size such as "million", and a unit such as "km"."""

from decimal import Decimal
from typing import NamedTuple

import regex


class Unit(NamedTuple):
    """`scale` is in metres, square metres, grams, litres or degrees Celsius."""

    kind: str
    scale: Decimal
    is_metric: bool


class Measure(NamedTuple):
    size: Decimal
    unit: Unit | None


_END = r"(?!\p{Cased})"
_BILLION = r"billi[oó]n|bill[oó]n|bilion|biljo[eo]?n|биллион"
# The first that fits is taken. "m" may be a million or a metre, and has its own rule below.
_SIZES = {
    rf"thousand|tausend|(?:tsd|k|milles?|mila|mil){_END}|тыс|千|천": 10**3,
    r"mill?[ij]ard|mrd|bn\b|bilh|mld|milyar|миллиард|млрд": 10**9,
    r"mill?(?:i[oó]|[oó]n|h[ãõ]|jo|yon)|mio\b|mln|миллион|млн": 10**6,
    r"trill?i[oó]n|триллион|трлн|兆|조": 10**12,
    r"hundred|hundert|百|백": 100,
    r"十|십": 10,
    r"万|萬|만": 10**4,
    r"亿|億|억": 10**8,
}
_METRE = r"m[eè]t(?:er|re|r[oi])"
_METRIC = {
    "area": {
        rf"km[²2]|quadratkilo|square[ -]kilo|kilo{_METRE}s?[ -]carr": "1e6",
        rf"hect[aá]r|hektar|ha{_END}": "1e4",
        rf"m[²2]|qm{_END}|quadratmeter|square[ -]{_METRE}|{_METRE}s?[ -]carr": "1",
    },
    "length": {
        rf"(?:stunden)?kil[oó]{_METRE}|km{_END}|км|公里": "1000",
        rf"[cz]ent[ií]{_METRE}|cm{_END}|см{_END}": "0.01",
        rf"mill?[ií]{_METRE}|mm{_END}|мм": "0.001",
        rf"{_METRE}|m{_END}|м{_END}|米": "1",
    },
    "mass": {
        rf"(?:metric )?ton(?:ne|s?{_END})": "1e6",
        rf"kilogram|kilos?{_END}|kg{_END}|кг|公斤": "1000",
        rf"milligram|mg{_END}": "0.001",
        rf"gram|g{_END}": "1",
    },
    "volume": {rf"millilit|ml{_END}": "0.001", rf"[cz]entilit|cl{_END}": "0.01", rf"lit(?:er|re|r[oi])|l{_END}": "1"},
    "temperature": {r"(?:°|grad\b|degrees?\b|degrés?\b)(?!\s?f(?:ahrenheit)?\b)": "1"},
}
_IMPERIAL = {
    "area": {r"(?:square|sq\.?)[ -](?:f[eo]+t|ft)": "0.093", r"(?:square|sq\.?)[ -]miles?": "2.59e6", "acres?": "4047"},
    "length": {"miles?|mph": "1609", "f[eo]+t|ft": "0.305", "inch(?:es)?": "0.0254", "yards?": "0.914"},
    "mass": {"pounds?|lbs?": "454", "ounces?|oz": "28.3"},
    "volume": {"gallons?": "3.79", "(?:imperial )?gallons?": "4.55", r"(?:fl(?:uid|\.)? )?(?:ounces?|oz)": "0.029"},
    "temperature": {r"(?:°\s?|degrees )F(?:ahrenheit)?": "1"},
}
_BEFORE_WORD = r"(?i)[\s-]*"
_BEFORE_UNIT = rf"{_BEFORE_WORD}(?:(?:of|de) |d['’])?"
_SIZE_PATTERNS = {regex.compile(rf"{_BEFORE_WORD}(?:{word})\p{{Cased}}*"): size for word, size in _SIZES.items()}
_BILLION_PATTERN = regex.compile(rf"{_BEFORE_WORD}(?:{_BILLION})\p{{Cased}}*")
_M_PATTERN = regex.compile(rf"{_BEFORE_WORD}m\b")
_METRIC_PATTERNS = {
    regex.compile(rf"{_BEFORE_UNIT}(?:{word})"): Unit(kind, Decimal(scale), True)
    for kind, units in _METRIC.items()
    for word, scale in units.items()
}
_IMPERIAL_PATTERNS = {
    regex.compile(rf"{_BEFORE_UNIT}(?:{word})\b"): Unit(kind, Decimal(scale), False)
    for kind, units in _IMPERIAL.items()
    for word, scale in units.items()
}
_REST_OF_RANGE = regex.compile(r"\s*(?:[-–]|to|and|or|bis|und|oder|à|et|ou)\s*\d+(?:[.,]\d+)*")
_ROUNDING = Decimal("0.07")


def measures_at(text: str, place: int, language: str) -> list[Measure]:
    """Each way to read the words from `place` on. There is at least one."""
    if rest := _REST_OF_RANGE.match(text, place):  # in "5 to 6 million", the word may be for both
        return [Measure(Decimal(1), None), *_adjacent_measures(text, rest.end(), language)]
    return _adjacent_measures(text, place, language)


def _adjacent_measures(text: str, place: int, language: str) -> list[Measure]:
    size = Decimal(1)
    while word := _size_at(text, place, language):  # as in "hundred thousand"
        size, place = size * word[0], word[1]
    units = [unit for pattern, unit in _IMPERIAL_PATTERNS.items() if pattern.match(text, place)]
    units = units or [unit for pattern, unit in _METRIC_PATTERNS.items() if pattern.match(text, place)][:1]
    measures = [Measure(size, unit) for unit in units] or [Measure(size, None)]
    if size == 1 and _M_PATTERN.match(text, place):
        measures.append(Measure(Decimal(10**6), None))
    return measures


def _size_at(text: str, place: int, language: str) -> tuple[int, int] | None:
    """A word's factor, and its end."""
    if match := _BILLION_PATTERN.match(text, place):  # a German "Billion" is a thousand English ones
        return 10**12 if language in ("de", "fr", "es", "it", "nl", "pl", "sv", "da", "no") else 10**9, match.end()
    matches = ((size, pattern.match(text, place)) for pattern, size in _SIZE_PATTERNS.items())
    return next(((size, match.end()) for size, match in matches if match), None)


def are_comparable(first: Measure, second: Measure) -> bool:
    """Whether both have a word for their size, or units of one kind. Only then can the words be at odds."""
    return (first.size != 1 and second.size != 1) or (first.size == second.size and _of_one_kind(first, second))


def _of_one_kind(first: Measure, second: Measure) -> bool:
    return first.unit is not None and second.unit is not None and first.unit.kind == second.unit.kind


def is_same_amount(value: Decimal, measure: Measure, other: Decimal, other_measure: Measure) -> bool:
    """A unit counts only against another of its kind: 4.2 km is 4200 m, but no bare 4200."""
    value, other = value * measure.size, other * other_measure.size
    if not (measure.unit and other_measure.unit and _of_one_kind(measure, other_measure)):
        return value == other
    value, other = _in_metric(value, measure.unit), _in_metric(other, other_measure.unit)
    if measure.unit.is_metric == other_measure.unit.is_metric:
        return value == other
    least_rounding = Decimal("0.5") if measure.unit.kind == "temperature" else 0
    return abs(value - other) <= max(_ROUNDING * abs(value), least_rounding)


def _in_metric(value: Decimal, unit: Unit) -> Decimal:
    if unit.kind == "temperature" and not unit.is_metric:
        return (value - 32) / Decimal("1.8")
    return value * unit.scale
