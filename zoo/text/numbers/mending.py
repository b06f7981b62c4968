"""Finds the numbers that a model has changed or dropped, and mends those whose place is plain."""

import difflib
from decimal import Decimal
from typing import NamedTuple

import regex

from zoo.text.numbers.digits import Numeral, numerals
from zoo.text.numbers.forms import Reading, SourceNumber, names_minus, readings
from zoo.text.numbers.words import is_spelt_out

_GLUED = regex.compile(r"\p{Ll}{2}\d")
# Among several strays, one must share this much of a number's digits to be taken for it.
_ALIKE = 0.5


class Mended(NamedTuple):
    """A translation, the source's numbers that it still lacks, and those mended in a place that may be spoilt."""

    text: str
    lost: tuple[str, ...] = ()
    doubtful: tuple[str, ...] = ()


def mend_numbers(source: str, translation: str, source_language: str, target_language: str) -> Mended:
    wanted = [SourceNumber(numeral, source, source_language) for numeral in numerals(source)]
    if not wanted:
        return Mended(translation)
    arrivals = _Arrivals(translation, target_language, wanted)
    # Copies are settled first, so that a looser form cannot take another number's.
    changed = [number for number in wanted if not arrivals.take_copy(number)]
    changed = [number for number in changed if not arrivals.take(number)]
    # "Twelve" may rightly have become "12".
    strays = [stray for stray in arrivals.free if not is_spelt_out(stray.parts[0], source, source_language)]
    is_glued = bool(_GLUED.search(translation)) and not _GLUED.search(source)  # as in "fünf55"

    replacements: dict[Numeral, SourceNumber] = {}
    pairs = [(number, stray) for number in changed for stray in strays]
    pairs = [(number, stray) for number, stray in pairs if number.can_replace(stray, translation, target_language)]
    for number, stray in sorted(pairs, key=lambda pair: -_likeness(pair[0].numeral, pair[1])):
        is_free = stray not in replacements and number not in replacements.values()
        if is_free and (_likeness(number.numeral, stray) >= _ALIKE or len(changed) == len(strays) == 1):
            replacements[stray] = number
    lost = [number for number in changed if number not in replacements.values()]
    # A number that the source repeats need arrive only once.
    lost = [number for number in lost if not _Arrivals(translation, target_language, wanted).take(number)]
    if replacements and (is_glued or len(strays) > len(replacements)):  # the rest of a mangled number may lie beside it
        return Mended(translation, tuple(number.text for number in changed))

    text = translation
    for stray, number in sorted(replacements.items(), reverse=True, key=lambda item: item[0]):
        text = text[: stray.start] + number.spelling(translation) + text[stray.end :]
    doubtful = [number.text for stray, number in replacements.items() if not _is_plain_slip(number, stray, translation)]
    return Mended(text, tuple(number.text for number in lost), tuple(doubtful))


def _is_plain_slip(number: SourceNumber, stray: Numeral, translation: str) -> bool:
    """Where a model has garbled a long number, it has often spoilt the words around it too."""
    is_short = number.text.isdecimal() and len(number.text) <= 4 and _likeness(number.numeral, stray) >= _ALIKE
    return is_short or number.spelling(translation) != number.text


def _likeness(first: Numeral, second: Numeral) -> float:
    return difflib.SequenceMatcher(None, *(regex.sub(r"\D", "", one.digits) for one in (first, second))).ratio()


class _Arrivals:
    """A translation's numerals, and which of them no number of the source accounts for yet."""

    def __init__(self, translation: str, language: str, wanted: list[SourceNumber]) -> None:
        self.translation, self.language = translation, language
        source_values = {number.value for number in wanted}
        self.readings = {numeral: readings(numeral, language, source_values) for numeral in numerals(translation)}
        self.free = list(self.readings)

    def take_copy(self, number: SourceNumber) -> bool:
        copies = [numeral for numeral in self.free if numeral[2:] == number.numeral[2:]]
        return self._take_first([numeral for numeral in copies if self._suits(number, numeral)])

    def take(self, number: SourceNumber) -> bool:
        """Whether the number is there in any right form."""
        converted = [one for one in self.free if number.is_converted_to(one, self.translation, self.language)]
        if self._take_first(converted):
            return True
        if number.numeral.is_negative and not names_minus(self.translation):
            return False
        if regex.fullmatch(r"0\d\d+", number.numeral.digits):  # in a code or a telephone number, each zero counts
            return any(numeral.digits == number.numeral.digits for numeral in self.readings)
        for form in number.forms(self.translation):
            if all(self._holders(number, reading) or self._is_in_words(reading) for reading in form):
                for reading in form:
                    self._take_first([numeral for numeral in self._holders(number, reading) if numeral in self.free])
                return True
        return False

    def _holders(self, number: SourceNumber, reading: Reading) -> list[Numeral]:
        """A date holds several numbers, so it is never used up."""
        usable = (numeral for numeral in self.readings if numeral in self.free or len(numeral.parts) > 1)
        return [numeral for numeral in usable if reading in self.readings[numeral] and self._suits(number, numeral)]

    def _suits(self, number: SourceNumber, numeral: Numeral) -> bool:
        """Whether its sign and the words after it leave the value as it is."""
        gained_minus = numeral.is_negative and not names_minus(number.source)
        return not gained_minus and not number.is_at_odds_with(numeral, self.translation, self.language)

    def _is_in_words(self, reading: Reading) -> bool:
        return isinstance(reading, Decimal) and is_spelt_out(reading, self.translation, self.language)

    def _take_first(self, candidates: list[Numeral]) -> bool:
        if candidates:
            self.free.remove(candidates[0])
        return bool(candidates)
