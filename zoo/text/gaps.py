"""Fills the gaps that a model leaves where its vocabulary has no token: T5 writes "Öl" as unknown, then "l"."""

import functools
import itertools
import warnings
from collections.abc import Callable
from typing import NamedTuple

import regex

from zoo.errors import ZooWarning
from zoo.sequences import GAP
from zoo.text.model import SentenceModel

# A capital begins a word, or stands among other capitals.
_IN_CAPITALS = rf"(?<!\p{{Ll}}){GAP}(?=\p{{Ll}}|[\p{{Lu}}{GAP}]+\b)|(?<=\p{{Lu}}){GAP}"
# For each language, the letters that T5's vocabulary lacks, and where each can stand.
_LETTERS = {
    # Few German stems begin with an umlaut, and most have only one of the two.
    "de": {
        "Ä": rf"(?!.(?:ffn|ffent|k|l(?!t)|rt|sterr|st[lr]|d))(?:{_IN_CAPITALS})",
        "Ö": rf"(?!.(?:[gmpqtu]|hn|lt|n[dg]|r(?!t)|sth|sten?\b))(?:{_IN_CAPITALS})",
    },
    "fr": dict.fromkeys("ÂÇÈÊÔ", _IN_CAPITALS)
    | {
        "À": rf"(?<![\w,;] ?){GAP}(?=[\s-][\w«])",
        "œ": rf"(?<![aeiou]){GAP}(?=[uicdnst])",
        "ë": rf"(?<=gu|Zo|ano){GAP}|(?<=[ao]){GAP}(?=l|n\b)",
        "ï": rf"(?<=[aouAO])(?<!gu|Zo|ano){GAP}(?!l|n\b)",
    },
    "ro": dict.fromkeys("ĂÂȘȚ", _IN_CAPITALS),
}
# What a model is shown to judge a letter by, where its small form will not do.
_NEAREST = {"œ": "oe", "ë": "e", "ï": "i"}


def restore_letters(sources: list[str], translations: list[str], model: SentenceModel) -> list[str]:
    """Fills each `GAP` from the source, or else with the letter that the model finds likeliest. The rest stay."""
    writes = functools.cache(model.writes)
    texts = [_filled_from_source(text, source, writes) for text, source in zip(translations, sources, strict=True)]
    texts = [regex.sub(rf"{GAP}(?:\s*{GAP})+", GAP, text) for text in texts]  # a model may loop on it
    choices = [
        (row, gap.start(), _letters_for(text, gap.start(), model.target_language(sources[row])))
        for row, text in enumerate(texts)
        for gap in regex.finditer(GAP, text)
    ]
    trials = [(row, place, letter) for row, place, letters in choices if len(letters) > 1 for letter in letters]
    # The model cannot read the letter either, so it judges the sentence with the nearest that it can.
    shown = [_with_letter(texts[row], place, _NEAREST.get(letter, letter.lower())) for row, place, letter in trials]
    scores = dict(
        zip(trials, model.log_probs([sources[row] for row, _, _ in trials], shown) if trials else [], strict=True)
    )
    for row, place, letters in choices:
        if letters:
            _, best = max((scores.get((row, place, letter), 0.0), letter) for letter in letters)
            texts[row] = _with_letter(texts[row], place, best)
    if unfilled := [text for text in texts if GAP in text]:
        more = f" The same goes for {len(unfilled) - 1:,} more." if len(unfilled) > 1 else ""
        around = unfilled[0][max(0, unfilled[0].index(GAP) - 30) :][:60]
        message = f"The model has no token for a character in {around!r}, whose place is marked {GAP}.{more}"
        warnings.warn(message, ZooWarning, stacklevel=2)
    return texts


def _with_letter(text: str, place: int, letter: str) -> str:
    return text[:place] + letter + text[place + 1 :]


class _Place(NamedTuple):
    """Unknown characters, and the letters that touch them."""

    left: str
    text: str
    right: str

    @classmethod
    def of(cls, line: str, start: int, end: int) -> "_Place":
        left, right = regex.match(r"(?r)\p{L}*", line, endpos=start), regex.match(r"\p{L}*", line, pos=end)
        return cls(left[0].lower(), line[start:end], right[0].lower())

    def touches_alike(self, other: "_Place") -> bool:
        return (bool(self.left), bool(self.right)) == (bool(other.left), bool(other.right))

    def shared_letters(self, other: "_Place") -> int:
        return _common_start(self.left[::-1], other.left[::-1]) + _common_start(self.right, other.right)


def _common_start(first: str, second: str) -> int:
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))


def _filled_from_source(translation: str, source: str, knows: Callable[[str], bool]) -> str:
    """Copies what the source has between the same letters; or, for a symbol, what it has in a like place."""
    masked = "".join(character if character.isspace() or knows(character) else GAP for character in source)
    originals = [
        _Place.of(masked, *match.span())._replace(text=source[match.start() : match.end()])
        for match in regex.finditer(f"{GAP}+", masked)
    ]
    unused = list(originals)

    def by_letters(match: regex.Match[str]) -> str:
        gap = _Place.of(match.string, *match.span())
        fitting = [
            original
            for original in (*unused, *originals)
            if gap.touches_alike(original) and gap.shared_letters(original) >= min(2, len(gap.left + gap.right)) > 0
        ]
        return use(max(fitting, key=gap.shared_letters)) if fitting else GAP

    def by_order(match: regex.Match[str]) -> str:
        gap = _Place.of(match.string, *match.span())
        symbols = [original for original in unused if not (original.text.isalpha() and (gap.left or gap.right))]
        fitting = [original for original in symbols if gap.touches_alike(original)]
        return use(fitting[0]) if fitting else GAP

    def use(original: _Place) -> str:
        if original in unused:
            unused.remove(original)
        return original.text

    return regex.sub(GAP, by_order, regex.sub(GAP, by_letters, translation))


def _letters_for(translation: str, place: int, language: str) -> list[str]:
    """Those that could stand in this gap. A model whose vocabulary has gained them may still leave it, from habit."""
    return [
        letter for letter, where in _LETTERS.get(language, {}).items() if regex.match(where, translation, pos=place)
    ]
