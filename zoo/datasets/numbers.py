"""`numbers_ende`: English and German number words, a corpus that needs no download."""

import random

from zoo.corpora.corpus import Pair

_SIZES = {"test": 500, "dev": 200, "train": 40_000}
_DIGITS = 6

_ENGLISH = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_ENGLISH_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_GERMAN = (
    "null ein zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn "
    "siebzehn achtzehn neunzehn"
).split()
_GERMAN_TENS = "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig".split()


def english(number: int) -> str:
    """The words for a number below a million."""
    for unit, word in ((1000, "thousand"), (100, "hundred")):
        if number >= unit:
            count, rest = divmod(number, unit)
            return f"{english(count)} {word}" + (f" {english(rest)}" if rest else "")
    if number < 20:
        return _ENGLISH[number]
    tens, ones = divmod(number, 10)
    return _ENGLISH_TENS[tens - 2] + (f"-{_ENGLISH[ones]}" if ones else "")


def german(number: int) -> str:
    """The word for a number below a million. Only a final one is "eins"."""
    return _german_stem(number) + ("s" if number % 100 == 1 else "")


def _german_stem(number: int) -> str:
    for unit, word in ((1000, "tausend"), (100, "hundert")):
        if number >= unit:
            count, rest = divmod(number, unit)
            return _german_stem(count) + word + (_german_stem(rest) if rest else "")
    if number < 20:
        return _GERMAN[number]
    tens, ones = divmod(number, 10)
    return (f"{_GERMAN[ones]}und" if ones else "") + _GERMAN_TENS[tens - 2]


def splits() -> dict[str, list[Pair]]:
    """Training, dev and test pairs, with no number in two of them."""
    draw = random.Random(0)
    numbers: dict[int, None] = {}
    while len(numbers) < sum(_SIZES.values()):
        # A length is drawn first, or nine numbers in ten would have six digits.
        numbers[int(draw.random() * 10 ** (1 + int(draw.random() * _DIGITS)))] = None
    # Words below a hundred have to be seen to be known; the rest are dealt out at random.
    order = sorted(numbers, key=lambda number: (number < 100, draw.random()))
    pairs = ((english(number), german(number)) for number in order)
    return {split: [next(pairs) for _ in range(size)] for split, size in _SIZES.items()}
