"""Byte-pair encoding (Sennrich et al. 2016) that goes on from the pieces of a finished vocabulary."""

import collections
import heapq
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

# A word is its pieces.
Word = tuple[str, ...]
Pair = tuple[str, str]
Join = Callable[[str, str], str]
# In characters, as SentencePiece has it.
_LONGEST_PIECE = 16


class Merge(NamedTuple):
    """Two pieces side by side, the piece that takes their place, and how often that happened."""

    left: str
    right: str
    piece: str
    uses: int


def learn_merges(words: Mapping[Word, int], join: Join, allowed: Callable[[Merge], bool]) -> Iterator[Merge]:
    """Merges the commonest pair in these counted words, again and again."""
    spellings, counts = [list(word) for word in words], list(words.values())
    pair_counts: collections.Counter[Pair] = collections.Counter()
    words_with: dict[Pair, set[int]] = collections.defaultdict(set)
    for index, spelling in enumerate(spellings):
        for pair in itertools.pairwise(spelling):
            pair_counts[pair] += counts[index]
            words_with[pair].add(index)

    queue = sorted((-uses, pair) for pair, uses in pair_counts.items())
    while queue:
        negative_uses, best = heapq.heappop(queue)
        merge = Merge(*best, join(*best), pair_counts[best])
        if not merge.uses or len(merge.piece) > _LONGEST_PIECE or not allowed(merge):
            continue
        if merge.uses != -negative_uses:  # other merges have taken some since it joined the queue
            heapq.heappush(queue, (-merge.uses, best))
            continue
        new_pairs = set()
        for index in words_with.pop(best):
            for pair in itertools.pairwise(spellings[index]):
                pair_counts[pair] -= counts[index]
            spellings[index] = _merged(spellings[index], best, merge.piece)
            for pair in itertools.pairwise(spellings[index]):
                pair_counts[pair] += counts[index]
                if merge.piece in pair:
                    words_with[pair].add(index)
                    new_pairs.add(pair)
        for pair in new_pairs:
            heapq.heappush(queue, (-pair_counts[pair], pair))
        yield merge


def possible_pieces(words: Mapping[Word, int], join: Join) -> collections.Counter[str]:
    """How often each piece that merging could ever make would occur in these counted words."""
    possible: collections.Counter[str] = collections.Counter()
    for word, count in words.items():
        for start in range(len(word) - 1):
            for piece in list(itertools.accumulate(word[start : start + _LONGEST_PIECE], join))[1:]:
                possible[piece] += count
    return possible


def apply_merges(pieces: list[str], ranks: Mapping[Pair, int], join: Join) -> list[str]:
    """The pieces after each merge that applies, lowest rank first."""
    while pairs := [pair for pair in itertools.pairwise(pieces) if pair in ranks]:
        first = min(pairs, key=ranks.__getitem__)
        pieces = _merged(pieces, first, join(*first))
    return pieces


def _merged(pieces: list[str], pair: Pair, piece: str) -> list[str]:
    merged: list[str] = []
    for right in pieces:
        if merged and (merged[-1], right) == pair:
            merged[-1] = piece
        else:
            merged.append(right)
    return merged
