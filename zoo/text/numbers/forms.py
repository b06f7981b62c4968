"""The right ways for a number to arrive: as it is, on the other clock, in other units, or with a word for its size."""

from decimal import Decimal

import regex

from zoo.text.numbers.digits import Numeral, numerals

# What one numeral or word says: a size, or the parts of a time or a date.
Reading = Decimal | tuple[Decimal, ...]

_AFTERNOON = regex.compile(
    r"(?i)(?<![a-z])p\.?\s?m\b|noon|evening|night|mittag|abend|nacht|soir|midi|tarde|noche|sera|pomeriggio|下午|晚|午後"
)
_MORNING_AFTER = regex.compile(r"(?i)\s*a\.?\s?m\b")
_AFTERNOON_AFTER = regex.compile(r"(?i)\s*p\.?\s?m\b")
_DECADE_AFTER = regex.compile(r"['’]?s\b|er\b")
_HOURS_AFTER = regex.compile(r"(?i)\s*(?:uhr|h(?![a-z])|heures?\b(?! (?:par|de)\b))")
_SIZE = r"thousand|tausend|[mb]illi|mill|mil[ihjy]|mil\b|trilli|(?:mio|mrd|bn|m|k)\b|тыс|мил|мл[нр]|[千万萬亿億만억]"
# A word that multiplies the number, or a unit with a prefix that does.
_SIZE_AFTER = regex.compile(rf"(?i)[\s-]*(?:{_SIZE}|kilo|[cz]enti|tonn|(?:k[mg]|[cm]m)\b)")
_METRIC_AFTER = regex.compile(r"(?i)[\s-]*(?:\p{L}*(?:met(?:er|re)|mètre|lit(?:er|re)|gram)|kilo|(?:[kc]?m|kg)\b)")
_WITH_MONTH_NAME = regex.compile(r"(?:\d\S{0,3} (?:de )?\p{L}{3,}\.?(?: de)?|\p{L}{3,}\.? \d\d?\S{0,2}),? \d{4}")
_PART_OF_HOUR = {15: "quarter|viertel|quart", 30: "half|halb|demi", 45: "quarter|viertel|quart"}
_NOON_OR_MIDNIGHT = regex.compile(r"(?i)\b(?:noon|midnight|mittag|mitternacht|(?<!-)midi|minuit)")
# Each imperial unit, and what it is in the metric units that a translator would choose.
_IMPERIAL = {
    r"(?:square|sq\.?)[ -](?:f[eo]+t|ft)": (0.093,),
    r"(?:square|sq\.?)[ -]miles?": (2.59,),
    r"miles?|mph": (1.609, 1609),
    r"f[eo]+t|ft": (0.305, 30.5),
    r"inch(?:es)?": (2.54, 25.4),
    r"yards?": (0.914,),
    r"pounds?|lbs?": (0.454, 454),
    r"ounces?|oz": (28.3,),
    r"gallons?": (3.79, 4.55),
    r"acres?": (0.405, 4047),
}
_FAHRENHEIT = r"(?:°\s?|degrees )F(?:ahrenheit)?"
_ROUNDING = 0.07


def readings(numeral: Numeral) -> set[Reading]:
    """All that a translation's numeral may mean, in any language's spelling."""
    values: set[Reading] = {value for mark in ".," if (value := numeral.value(mark)) is not None}
    parts = numeral.parts
    if not values or regex.search(r"\s", numeral.digits):  # a date, a time, or two numbers side by side
        values |= set(parts[:1] if is_time(numeral) and not parts[1] else () if is_time(numeral) else parts)
    return values | {parts}


def is_time(numeral: Numeral) -> bool:
    return bool(regex.fullmatch(r"\d\d?:\d\d", numeral.digits))


def _tells_time(text: str) -> bool:
    return any(_HOURS_AFTER.match(text, numeral.end) for numeral in numerals(text))


def _names_part_of_hour(minutes: Decimal, text: str) -> bool:
    return minutes in _PART_OF_HOUR and bool(regex.search(_PART_OF_HOUR[int(minutes)], text.lower()))


class SourceNumber:
    """A numeral of the source, with the words around it that say what it counts."""

    def __init__(self, numeral: Numeral, source: str, language: str) -> None:
        self.numeral, self.source = numeral, source
        self.text = source[numeral.start : numeral.end]
        self.value = numeral.value_in(language)

    def _is_before(self, pattern: regex.Pattern[str] | str) -> bool:
        return bool(regex.match(pattern, self.source, pos=self.numeral.end))

    def forms(self, translation: str) -> list[list[Reading]]:
        """Each way for it to arrive, as the readings that the translation must then have."""
        parts = self.numeral.parts
        forms: list[list[Reading]] = [[parts], list(parts)] if self.value is None else [[self.value]]
        if regex.search(r"\s", self.numeral.digits):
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
        elif hour < 12 and not in_morning and (is_clock or _AFTERNOON.search(self.source) or _tells_time(translation)):
            hours.append(hour + 12)
        elif hour > 12 and _AFTERNOON.search(translation):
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

    def is_converted_to(self, other: Numeral, translation: str) -> bool:
        """As 1,500,000 is to "1,5 Millionen", and 10 miles to "16 km"."""
        values = [value for value in readings(other) if isinstance(value, Decimal)]
        if self.value is None:
            return False
        # With the word on one side alone, or in a language that counts in ten thousands, the point moves.
        ours, theirs = self._is_before(_SIZE_AFTER), _SIZE_AFTER.match(translation, other.end)
        if ours != bool(theirs) or (theirs and not theirs[0].isascii()):
            significant = self.value.normalize().as_tuple().digits
            if any(value.normalize().as_tuple().digits == significant for value in values):
                return True
        return any(abs(float(value) - metric) <= _ROUNDING * metric for value in values for metric in self._in_metric())

    def can_replace(self, other: Numeral, translation: str) -> bool:
        """Not if the model has changed the unit too, which the source's digits would then not suit."""
        gained_metric_unit = _METRIC_AFTER.match(translation, other.end) and not self._is_before(_METRIC_AFTER)
        return not (gained_metric_unit or self._in_metric())

    def _in_metric(self) -> list[float]:
        """Its sizes in metric units, if it has an imperial one."""
        if self.value is None:
            return []
        if self._is_before(rf"\s*{_FAHRENHEIT}\b"):
            return [abs(float(self.value) * (-1 if self.numeral.is_negative else 1) - 32) / 1.8]
        for unit, factors in _IMPERIAL.items():
            if self._is_before(rf"(?: [mb]illion)?[\s-]*(?:{unit})\b"):
                return [float(self.value) * factor for factor in factors]
        return []

    def spelling(self, translation: str) -> str:
        """What to write in place of a changed number. If "pm" did not arrive, the hour must say it."""
        hour = self.numeral.parts[0]
        if hour < 12 and self._is_before(_AFTERNOON_AFTER) and not _AFTERNOON.search(translation):
            return regex.sub(r"\d+", str(hour + 12), self.text, count=1)
        return self.text
