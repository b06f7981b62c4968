"""A sentence that runs over several lines is translated whole, and then broken at the same share of its length."""

import bisect
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import regex

from zoo.documents.parts import Code, Piece, plain_text

_ENDING = regex.compile(r"""(?<!\b(?:Mr|Mrs|Ms|Dr|Prof|St))[.!?…:;。！？♪\])]["'’”»«“\s]*$""")
# Before a word, but not before a mark, or what Markdown would take for a list's number.
_GAP = regex.compile(r""" +(?=[\p{L}"“„«¿¡(…]|\d++(?![.)] )|$)|(?<=\S)(?=[\p{Han}\p{Hiragana}\p{Katakana}])""")
# In characters: how much further we go to break after a comma, and to keep a pair of tags on one line.
_FOR_A_COMMA, _FOR_A_PAIR = 8, 1000
# In words: how far a break may be from its place.
_REACH = 20
# These stand for the gaps, until the breaks have taken theirs.
_SPACE, _NO_SPACE = Code([]), Code([])


class _Gap(NamedTuple):
    """Its place among the pieces, the characters before it, and the cost of a break there."""

    place: int
    length: int
    cost: int


def has_ending(line: str) -> bool:
    return bool(_ENDING.search(line))


def runs_on(line: str, following: str) -> bool:
    """Whether the two lines are plainly of one sentence."""
    trails_off = line.rstrip().endswith(("...", "…"))
    return bool(line.strip()) and (trails_off or not has_ending(line)) and following.lstrip(" .…")[:1].islower()


def with_breaks(translation: list[Piece], source: Sequence[Piece]) -> list[Piece]:
    """With too few words to go round, a line gets an ellipsis, as an empty one would end a subtitle."""
    ends = itertools.accumulate(len(piece) if isinstance(piece, str) else 0 for piece in source)
    breaks = [
        (one, end) for one, end in zip(source, ends, strict=True) if isinstance(one, Code) and one.role == "break"
    ]
    if not breaks:
        return translation
    translation = translation if plain_text(translation) else [*translation, "…"]
    pieces = _cut_at_gaps(translation)
    pieces += [_SPACE, "…"] * (len(breaks) - pieces.count(_SPACE) - pieces.count(_NO_SPACE))
    gaps = _gaps(pieces)
    scale = len(plain_text(translation)) / len(plain_text(source))
    first = 0
    for number, (code, end) in enumerate(breaks, start=1):
        last = len(gaps) - 1 - (len(breaks) - number)  # each later break needs a gap too
        nearest = min(max(bisect.bisect(gaps, end * scale, key=lambda gap: gap.length), first), last)
        free = range(max(first, nearest - _REACH), min(last, nearest + _REACH) + 1)
        best = min(free, key=lambda place: abs(gaps[place].length - end * scale) + gaps[place].cost)
        pieces[gaps[best].place], first = code, best + 1
    return [" " if piece is _SPACE else "" if piece is _NO_SPACE else piece for piece in pieces]


def _cut_at_gaps(pieces: list[Piece]) -> list[Piece]:
    cut: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, Code):
            cut.append(piece)
            continue
        start = 0
        for gap in _GAP.finditer(piece):
            cut += [piece[start : gap.start()], _SPACE if gap[0] else _NO_SPACE]
            start = gap.end()
        cut.append(piece[start:])
    return cut


def _gaps(pieces: list[Piece]) -> list[_Gap]:
    gaps, length, depth, last = [], 0, 0, ""
    for index, piece in enumerate(pieces):
        if isinstance(piece, str):
            length, last = length + len(piece), piece[-1:] or last
        elif piece in (_SPACE, _NO_SPACE):
            gaps.append(_Gap(index, length, _FOR_A_PAIR * (depth > 0) + _FOR_A_COMMA * last.isalnum()))
            length += piece is _SPACE
        else:
            depth += piece.opens - piece.closes
    return gaps
