"""Numbers written in digits, and what they are worth."""

from decimal import Decimal
from typing import NamedTuple

import regex

_SPACE = r"[ \u00a0\u2009\u202f'’]"
_NUMERAL = regex.compile(
    rf"""(?P<minus>(?<=(?<!\d\s*)(?:^|[\s(]))[-−–])?
    (?P<digits>\d{{1,3}}(?:{_SPACE}\d{{3}}(?!\d))+(?:[.,]\d+)?
      | \d\d?/\d\d?/\d{{2,4}} | \d{{4}}-\d\d-\d\d(?!\d) | \d+(?:[.,:]\d+)* | (?<!\S)\.\d+)""",
    regex.VERBOSE,
)
_WITH_DECIMAL_POINT = {"en", "zh", "ja", "ko", "he", "hi", "th", "ms", "tl", "sw", "ga", "mt", "cy"}


class Numeral(NamedTuple):
    """Digits and the marks between them: `407`, `-1,200.50`, `14:35` or `3.5.2020`."""

    start: int
    end: int
    digits: str
    is_negative: bool

    @property
    def parts(self) -> tuple[Decimal, ...]:
        """Each run of digits, as a whole number."""
        return tuple(map(Decimal, regex.findall(r"\d+", self.digits)))

    def value(self, decimal_mark: str) -> Decimal | None:
        """Its size, if it is well formed with this decimal mark."""
        whole, _, fraction = self.digits.partition(decimal_mark)
        # India groups all but the last three digits in twos.
        is_grouped = regex.fullmatch(rf"[^\D0]\d{{0,2}}(?:(?:[.,]|{_SPACE})\d{{2,3}})*(?<=\D\d{{3}})", whole)
        if not (is_grouped or regex.fullmatch(r"\d*", whole)) or not regex.fullmatch(r"\d*", fraction):
            return None
        return Decimal(regex.sub(r"\D", "", whole) + "." + fraction)

    def value_in(self, language: str) -> Decimal | None:
        """As the language writes numbers, or failing that as others do."""
        usual_mark, other = ".," if language in _WITH_DECIMAL_POINT else ",."
        return self.value(other) if self.value(usual_mark) is None else self.value(usual_mark)

    def values_in(self, language: str) -> set[Decimal]:
        """Also as a translation may keep it: a German "2,500" may be an English 2500, but "2.500" is no 2.5."""
        usual = self.value_in(language)
        values = (self.value(mark) for mark in ".,")
        return {value for value in values if value is not None and usual is not None and value >= usual}


def numerals(text: str) -> list[Numeral]:
    return [
        Numeral(match.start(), match.end(), match["digits"], bool(match["minus"])) for match in _NUMERAL.finditer(text)
    ]
