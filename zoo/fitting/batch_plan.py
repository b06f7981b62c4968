"""Which pairs go together: those of like length (section 5.1)."""

import bisect
from collections.abc import Sequence

import numpy as np

# At fine-tuning's gentle rate, an epoch of fewer updates teaches next to nothing.
LEAST_FINETUNING_BATCHES = 12
_LEAST_TOKENS = 40


class BatchPlan:
    """Which pairs go together in each epoch.

    Pairs are sorted by length with ties broken at random, cut into batches, and the batches are
    shuffled. Every epoch thus has the same number of batches, and the seed and a step's number
    are enough to find its batch again.

    Args:
        sources, targets: The length of each pair's two sides.
        batch_tokens: The most real tokens on a batch's longer side. A longer pair is a batch alone.
        least: A corpus too small for so many batches gets smaller ones, down to a few pairs.
        batch_size: If given, batches hold this many pairs of any length instead.
    """

    def __init__(
        self,
        sources: np.ndarray,
        targets: np.ndarray,
        *,
        batch_tokens: int,
        least: int = 1,
        batch_size: int | None = None,
        seed: int = 0,
        shuffle: bool = True,
    ) -> None:
        self._seed, self._shuffle = seed, shuffle
        self._cached: tuple[int, list[np.ndarray]] | None = None
        if batch_size is None:
            self._keys = _length_keys(sources, targets)
            order = np.argsort(self._keys, kind="stable")
            source_totals, target_totals = (np.cumsum(side[order], dtype="int64").data for side in (sources, targets))
            if least > 1:
                share = max(source_totals[-1], target_totals[-1]) // least
                batch_tokens = min(batch_tokens, max(share, _LEAST_TOKENS))
            self._cuts = cuts(source_totals, target_totals, batch_tokens, batch_tokens)
        else:
            self._keys = np.zeros(len(sources), "int8")
            self._cuts = list(range(batch_size, len(sources), batch_size))

    def __len__(self) -> int:
        return len(self._cuts) + 1

    def in_order(self) -> list[np.ndarray]:
        """The row numbers of each batch, with nothing shuffled."""
        return np.split(np.argsort(self._keys, kind="stable"), self._cuts)

    def epoch(self, number: int) -> list[np.ndarray]:
        """The row numbers of each batch."""
        if not self._shuffle:
            return self.in_order()
        random = np.random.default_rng([self._seed, number])
        order = np.arange(len(self._keys), dtype="int32")
        random.shuffle(order)
        batches = np.split(order[np.argsort(self._keys[order], kind="stable")], self._cuts)
        return [batches[index] for index in random.permutation(len(batches))]

    def rows(self, step: int) -> np.ndarray:
        """The batch of a step, counted from 0 over all epochs."""
        number, place = divmod(step, len(self))
        if self._cached is None or self._cached[0] != number:
            self._cached = (number, self.epoch(number))
        return self._cached[1][place]


def _length_keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Orders pairs by their longer side, then by the difference, which runs back and forth so that neighbours match."""
    longer = np.maximum(sources, targets).astype("int32" if sources.max() + targets.max() < 2**15 else "int64")
    return 2 * longer * longer + np.where(longer % 2, sources - targets, targets - sources)


def cuts(source_totals: Sequence[int], target_totals: Sequence[int], most_source: int, most_target: int) -> list[int]:
    """Where to cut a list of pairs so that each part is as full as it may be. The totals are running sums of tokens."""
    places: list[int] = []
    start = source_before = target_before = 0
    while True:
        source_end = bisect.bisect_right(source_totals, source_before + most_source, start)
        target_end = bisect.bisect_right(target_totals, target_before + most_target, start)
        start = max(min(source_end, target_end), start + 1)
        if start >= len(source_totals):
            return places
        places.append(start)
        source_before, target_before = source_totals[start - 1], target_totals[start - 1]
