"""Where the words of a text are, and where the tokens that a model has for it."""

import difflib
from collections.abc import Sequence

import numpy as np
import regex

# Where something starts and ends in a text.
Stretch = tuple[int, int]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_UNIT = regex.compile(rf"&amp;|[[\p{{L}}\p{{M}}\p{{N}}_]--[{_UNSPACED}]]+|\S", regex.VERSION1)


def spaced_words(text: str) -> list[Stretch]:
    return [match.span() for match in regex.finditer(r"[^\s\x1c-\x1f]+", text)]  # as `str.split` has them


def words_and_marks(text: str) -> list[Stretch]:
    """Each run of letters and digits, and each other character. In Chinese and Japanese, each character."""
    return [match.span() for match in _UNIT.finditer(text)]


def runs_spelt_as(phrase: str, text: str, *, ending: int = 0) -> list[range]:
    """Each run of the text's `words_and_marks` that is the phrase, in any case.

    A word of three letters or more may go on for `ending` more.
    """
    wanted, spelt = ([side[start:end].lower() for start, end in words_and_marks(side)] for side in (phrase, text))

    def fits(word: str, stem: str) -> bool:
        return word == stem or (word.startswith(stem) and len(stem) >= 3 and len(word) - len(stem) <= ending)

    runs = (range(first, first + len(wanted)) for first in range(len(spelt) - len(wanted) + 1))
    return [run for run in runs if all(map(fits, spelt[run.start : run.stop], wanted))]


def overlaps(rows: Sequence[Stretch], columns: Sequence[Stretch]) -> np.ndarray:
    first, second = (np.array(stretches, int).reshape(-1, 2) for stretches in (rows, columns))
    return np.maximum(first[:, :1], second[:, 0]) < np.minimum(first[:, 1:], second[:, 1])


def stretches_of(pieces: Sequence[str], text: str) -> list[Stretch]:
    """Where each piece is in a text that they spell, or nearly: it may differ in spaces, case, tags or a few words."""
    spelt = [(letter.lower(), index) for index, piece in enumerate(pieces) for letter in piece if not letter.isspace()]
    written = [(letter.lower(), place) for place, letter in enumerate(text) if not letter.isspace()]
    ours, theirs = [letter for letter, _ in spelt], [letter for letter, _ in written]
    blocks = [("equal", 0, len(ours), 0, len(theirs))]
    if ours != theirs:
        blocks = list(difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes())

    found: dict[int, Stretch] = {}
    for _, our_start, our_end, their_start, their_end in blocks:
        # Letters that differ share the place between those that do not.
        edges = np.linspace(their_start, their_end, our_end - our_start + 1).round(6).tolist()
        for (_, index), low, high in zip(spelt[our_start:our_end], edges, edges[1:], strict=False):
            if low < high:
                start, end = written[int(low)][1], written[int(np.ceil(high)) - 1][1] + 1
                found[index] = found.get(index, (start, end))[0], end
    for index in reversed(range(len(pieces))):
        if pieces[index].isspace() and index + 1 in found:  # a lone space is the start of the next word
            found[index] = found[index + 1]
    return [found.get(index, (0, 0)) for index in range(len(pieces))]


def beginning_with(prefix: str, text: str) -> str:
    """The text with the prefix as it was written, where a vocabulary has respelt it or lacks one of its letters."""
    if text.startswith(prefix) or not prefix.strip():
        return text
    ((_, end),) = stretches_of([prefix], text[: len(prefix) + 3])
    rest = text[end:]
    return prefix + (rest.lstrip() if prefix[-1].isspace() else rest)
