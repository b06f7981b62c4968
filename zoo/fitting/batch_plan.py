"""Which pairs go together in each update."""

import abc
import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class RowShape(NamedTuple):
    """A whole packed batch, over all devices. A row takes at most `most_tokens` on a side, or one longer pair."""

    rows: int
    source_width: int
    target_width: int
    most_tokens: int


class BatchPlan(abc.ABC):
    """Every epoch has the same number of batches, so the seed and a step's number are enough to find its batch."""

    shape: RowShape | None = None  # if its batches are packed
    _current: tuple[int, list[np.ndarray]] | None = None

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def epoch(self, number: int) -> list[np.ndarray]:
        """The numbers of each batch's pairs."""

    def pairs(self, step: int) -> np.ndarray:
        """The batch of a step, counted from 0 over all epochs."""
        number, place = divmod(step, len(self))
        if self._current is None or self._current[0] != number:
            self._current = (number, self.epoch(number))
        return self._current[1][place]


class LikeLengthPlan(BatchPlan):
    """The paper's batches (section 5.1): pairs are sorted by length, with ties broken at random, and cut into batches.

    See `Planner` for the arguments.
    """

    def __init__(
        self,
        sources: np.ndarray,
        targets: np.ndarray,
        batch_tokens: int,
        *,
        batch_size: int | None = None,
        seed: int = 0,
        shuffle: bool = True,
    ) -> None:
        self._seed, self._shuffle = seed, shuffle
        if batch_size is None:
            self._keys = _length_keys(sources, targets)
            order = np.argsort(self._keys, kind="stable")
            source_totals, target_totals = (np.cumsum(side[order], dtype="int64").data for side in (sources, targets))
            self._cuts = cuts(source_totals, target_totals, batch_tokens, batch_tokens)
        else:
            self._keys = np.zeros(len(sources), "int8")
            self._cuts = list(range(batch_size, len(sources), batch_size))

    def __len__(self) -> int:
        return len(self._cuts) + 1

    def epoch(self, number: int) -> list[np.ndarray]:
        if not self._shuffle:
            return np.split(np.argsort(self._keys, kind="stable"), self._cuts)
        random = np.random.default_rng([self._seed, number])
        order = np.arange(len(self._keys), dtype="int32")
        random.shuffle(order)
        batches = np.split(order[np.argsort(self._keys[order], kind="stable")], self._cuts)
        return [batches[index] for index in random.permutation(len(batches))]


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
