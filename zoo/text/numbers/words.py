"""Numbers written in words, by Unicode's rules for each language."""

import functools
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import regex

_LARGEST = 10**12
_GAP = r"[\s\u00ad-]*"
# What larger numbers are made of. The word for one is left out, as it is often an article.
_BLOCKS = (*range(2, 101), 1000)


def is_spelt_out(number: Decimal, text: str, language: str) -> bool:
    """Whether the text has this number in words: 3 is in "dreijährig", but not in "dreißig" or "drei hundert"."""
    if regex.search(rf"\b{_roman(number)}(?:e|ème|°)?\b", text):
        return True
    spellings = _spellings(number, language) if number < _LARGEST and number % 1 == 0 else set()
    if not spellings:
        return False
    text = text.casefold()
    # In Chinese and Japanese a word may begin anywhere.
    found = list(regex.finditer(rf"(?<!\p{{Cased}})(?:{_any_of(spellings)})", text))
    if number >= 100:  # after digits, as in "5 Tausend", it is only the word for their size
        found = [match for match in found if not text[: match.start()].rstrip(" -")[-1:].isdigit()]
    larger = [match.span() for match in _runs_of_blocks(language).finditer(text)]
    for match in found:
        if not any(start <= match.start() < end and end - start > len(match[0]) for start, end in larger):
            return True
    return False


def count_in_words(number: int, language: str) -> str:
    """A pattern for it as a count alone, in each gender and case."""
    return _any_of(_spellings(Decimal(number), language, counts_only=True)) or "(?!)"


def _roman(number: Decimal) -> str:
    """A pattern for a century's or a monarch's number. One letter alone is more likely something else."""
    if not (1 < number < 40 and number % 1 == 0):
        return "(?!)"
    tens, ones = divmod(int(number), 10)
    letters = "X" * tens + ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")[ones]
    return letters if len(letters) > 1 else f"{letters}(?=e)"


@functools.cache
def _runs_of_blocks(language: str) -> regex.Pattern[str]:
    block = _any_of(spelling for number in _BLOCKS for spelling in _spellings(Decimal(number), language))
    return regex.compile(rf"(?<!\p{{Cased}})(?:{block})(?:{_GAP}(?:{block})(?!\p{{Cased}})|(?:{block}))*")


def _any_of(spellings: Iterable[str]) -> str:
    """A pattern that tries the longest first, and is free about spaces and hyphens."""
    ordered = sorted(set(spellings), key=lambda spelling: (-len(spelling), spelling))
    return "|".join(_GAP.join(map(regex.escape, regex.split(r"[\s\u00ad-]+", spelling))) for spelling in ordered)


def _spellings(number: Decimal, language: str, *, counts_only: bool = False) -> set[str]:
    """As a count, an ordinal and a year, in each gender and case."""
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    if (rules := _rules(language)) is None:
        return set()
    spellings = set()
    for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL, FormatPurpose.YEAR)[: 1 if counts_only else None]:
        try:
            spellings |= set(rules.format_number(int(number), purpose).text_by_ruleset.values())
        except (RbnfError, ValueError):  # not every language has rules for each
            continue
    if language == "fr" and not counts_only:  # "une trentaine"
        spellings |= {spelling.removesuffix("e") + "aine" for spelling in spellings}
    if number >= 100:  # "hundert" is as good as "einhundert"
        ones = _any_of(_spellings(Decimal(1), language))
        spellings |= {regex.sub(rf"^(?:{ones})\s*", "", spelling.casefold()) for spelling in spellings}
    return {spelling.casefold() for spelling in spellings if spelling}


@functools.cache
def _rules(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(language) if language in RbnfEngine.get_supported_languages() else None
