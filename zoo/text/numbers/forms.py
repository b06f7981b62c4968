"""The right ways for a number to arrive: as it is, on the other clock, in other units, or with a word for its size."""

import itertools
from decimal import Decimal

import regex

from zoo.text.numbers.digits import Numeral, numerals
from zoo.text.numbers.measures import Measure, are_comparable, is_same_amount, measures_at

# What one numeral or word says: a size, or the parts of a time or a date.
Reading = Decimal | tuple[Decimal, ...]

_AFTERNOON = regex.compile(
    r"(?i)(?<![a-z])p\.?\s?m\b|noon|evening|night|mittag|abend|nacht|soir|midi|tarde|noche|sera|pomeriggio|下午|晚|午後"
)
_MORNING_AFTER = regex.compile(r"(?i)\s*a\.?\s?m\b")
_AFTERNOON_AFTER = regex.compile(r"(?i)\s*p\.?\s?m\b")
_DECADE_AFTER = regex.compile(r"['’]?s\b|er\b")
_HOURS_AFTER = regex.compile(r"(?i)\s*(?:uhr|h(?![a-z])|heures?\b(?! (?:par|de)\b))")
_WITH_MONTH_NAME = regex.compile(r"(?:\d\S{0,3} (?:de )?\p{L}{3,}\.?(?: de)?|\p{L}{3,}\.? \d\d?\S{0,2}),? \d{4}")
_PART_OF_HOUR = {15: "quarter|viertel|quart", 30: "half|halb|demi", 45: "quarter|viertel|quart"}
_NOON_OR_MIDNIGHT = regex.compile(r"(?i)\b(?:noon|midnight|mittag|mitternacht|(?<!-)midi|minuit)")
_MINUS = regex.compile(r"(?i)[-−–]\s?\d|\b(?:minus|negative|moins|menos|meno|below|unter|sous|минус)\b|零下|マイナス")


def readings(numeral: Numeral, language: str, source_values: set[Decimal | None]) -> set[Reading]:
    """All that a translation's numeral may mean, in its own language's spelling or in another's."""
    parts, sizes = numeral.parts, numeral.values_in(language)
    values: set[Reading] = {parts, *sizes}
    if is_time(numeral):
        return values if parts[1] else values | {parts[0]}
    is_side_by_side = bool(regex.search(r"\s", numeral.digits)) and source_values.issuperset(parts)
    return values | set(parts) if is_side_by_side or (not sizes and not _is_version(numeral)) else values


def _is_version(numeral: Numeral) -> bool:
    """As `1.2.3` is, whose parts may neither move nor stand alone as a date's do."""
    is_date = regex.fullmatch(r"\d\d?\.\d\d?\.(?:\d\d){1,2}|\d{4}\.\d\d?\.\d\d?", numeral.digits)
    return numeral.digits.count(".") > 1 and not is_date


def names_minus(text: str) -> bool:
    return bool(_MINUS.search(text))


def is_time(numeral: Numeral) -> bool:
    return bool(regex.fullmatch(r"\d\d?:\d\d", numeral.digits))


def _tells_hour(text: str, hour: Decimal) -> bool:
    with_hour = (numeral for numeral in numerals(text) if numeral.parts[0] == hour)
    return any(is_time(numeral) or _HOURS_AFTER.match(text, numeral.end) for numeral in with_hour)


def _names_part_of_hour(minutes: Decimal, text: str) -> bool:
    return minutes in _PART_OF_HOUR and bool(regex.search(_PART_OF_HOUR[int(minutes)], text.lower()))


class SourceNumber:
    """A numeral of the source, with the words around it that say what it counts."""

    def __init__(self, numeral: Numeral, source: str, language: str) -> None:
        self.numeral, self.source = numeral, source
        self.text = source[numeral.start : numeral.end]
        self.value = numeral.value_in(language)
        self.measures = measures_at(source, numeral.end, language)

    def _is_before(self, pattern: regex.Pattern[str] | str) -> bool:
        return bool(regex.match(pattern, self.source, pos=self.numeral.end))

    def forms(self, translation: str) -> list[list[Reading]]:
        """Each way for it to arrive, as the readings that the translation must then have."""
        parts = self.numeral.parts
        forms: list[list[Reading]] = [[parts]] if self.value is None else [[self.value]]
        if regex.search(r"\s", self.numeral.digits) or (self.value is None and not _is_version(self.numeral)):
            forms.append(list(parts))
        if self.value is None and len(parts) == 3 and _WITH_MONTH_NAME.search(translation):
            forms += [[*parts[:month], *parts[month + 1 :]] for month in (0, 1) if parts[month] <= 12]
        if self.value in _PART_OF_HOUR and self._is_before(r"[ -]min") and _names_part_of_hour(self.value, translation):
            forms.append([])
        if self.value is not None and self._is_short_for_year():
            forms += [[self.value % 100], [1900 + self.value], [2000 + self.value]]
        if regex.fullmatch(r"\d\d?(?:[:.]\d\d)?", self.numeral.digits) and parts[0] <= 24:
            forms += self._times(translation)
        return forms

    def _is_short_for_year(self) -> bool:
        """As in "the 1990s" and "2013-14", which may be written long or short."""
        ends_range = regex.search(r"\d{4}[-–/]$", self.source, endpos=self.numeral.start)
        return len(self.numeral.digits) in (2, 4) and (bool(ends_range) or self._is_before(_DECADE_AFTER))

    def _times(self, translation: str) -> list[list[Reading]]:
        hour, minutes = (*self.numeral.parts, Decimal(0))[:2]
        in_morning = self._is_before(_MORNING_AFTER)
        is_clock = is_time(self.numeral) or in_morning or self._is_before(_AFTERNOON_AFTER)
        hours = [hour]
        if hour == 12 and in_morning:
            hours += [Decimal(0), Decimal(24)]
        elif hour < 12 and not in_morning and (is_clock or _tells_hour(translation, hour + 12)):
            hours.append(hour + 12)
        elif hour > 12 and (is_clock or self._is_before(_HOURS_AFTER)) and _AFTERNOON.search(translation):
            hours.append(hour - 12)
        forms: list[list[Reading]] = []
        for other in hours:
            if not minutes:
                forms.append([other])
            elif is_clock or other != hour:
                forms += [[(other, minutes)], [other, minutes]]
            if is_clock and _names_part_of_hour(minutes, translation):
                forms += [[other], [other % 12 + 1]]  # "halb drei" is 2:30
        if is_clock and not minutes and hour % 12 == 0 and _NOON_OR_MIDNIGHT.search(translation):
            forms.append([])
        return forms

    def is_converted_to(self, other: Numeral, translation: str, language: str) -> bool:
        """As 1,500,000 is to "1,5 Millionen", and 10 miles to "16 km"."""
        measures = itertools.product(self.measures, measures_at(translation, other.end, language))
        return any(
            ours != theirs and self._equals(ours, other, theirs, translation, language) for ours, theirs in measures
        )

    def is_at_odds_with(self, other: Numeral, translation: str, language: str) -> bool:
        """As 10 miles is with "10 km", and 2 billion with "2 Billionen", though the digits are the same."""
        measures = itertools.product(self.measures, measures_at(translation, other.end, language))
        return self.value is not None and all(
            ours != theirs
            and are_comparable(ours, theirs)
            and not self._equals(ours, other, theirs, translation, language)
            for ours, theirs in measures
        )

    def _equals(self, ours: Measure, other: Numeral, theirs: Measure, translation: str, language: str) -> bool:
        if self.value is None:
            return False
        is_negative = other.is_negative or (self.numeral.is_negative and names_minus(translation))
        signed = -self.value if self.numeral.is_negative else self.value
        values = other.values_in(language)
        return any(is_same_amount(signed, ours, -value if is_negative else value, theirs) for value in values)

    def can_replace(self, other: Numeral, translation: str, language: str) -> bool:
        """Not if the model has changed the size's word or the unit too, which the source's digits would not suit."""
        measures = itertools.product(self.measures, measures_at(translation, other.end, language))
        return any(
            ours == theirs or (ours.size == theirs.size and not theirs.unit and (not ours.unit or ours.unit.is_metric))
            for ours, theirs in measures
        )

    def spelling(self, translation: str) -> str:
        """What to write in place of a changed number. If "pm" did not arrive, the hour must say it."""
        hour = self.numeral.parts[0]
        if hour < 12 and self._is_before(_AFTERNOON_AFTER) and not _AFTERNOON.search(translation):
            return regex.sub(r"\d+", str(hour + 12), self.text, count=1)
        return self.text
