"""Which pairs go together when several corpora each have a share."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.fitting.batch_plan import BatchPlan
from zoo.fitting.encoded import EncodedCorpus


class MixedBatches(BatchPlan):
    """Each epoch takes its share from every part of a corpus, and goes on where the last one left off in that part.

    So all of a part's pairs come equally often, and the seed and a step's number are still enough to find its batch.

    Args:
        shares: Of each of `corpus.parts`.
        pairs: How many there are in an epoch.
    """

    def __init__(self, corpus: EncodedCorpus, shares: Sequence[float], pairs: int, **options: Any) -> None:
        self._corpus, self._options = corpus, options
        self._counts = [max(1, round(share * pairs)) for share in shares]
        self._shuffled = functools.lru_cache(maxsize=len(shares))(self._shuffled_part)
        self._first_rows = self._rows_of_epoch(0)
        super().__init__(*self._lengths(self._first_rows), **options)

    def in_order(self) -> list[np.ndarray]:
        return [self._first_rows[batch] for batch in super().in_order()]

    def epoch(self, number: int) -> list[np.ndarray]:
        rows = self._rows_of_epoch(number)
        batches = BatchPlan(*self._lengths(rows), **self._options).epoch(number)
        # Other pairs may fill a batch more or less than the first epoch's, whose length all must have.
        return [rows[batches[place % len(batches)]] for place in range(len(self))]

    def _lengths(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._corpus.sources.lengths[rows], self._corpus.targets.lengths[rows]

    def _rows_of_epoch(self, number: int) -> np.ndarray:
        rows = []
        for part, (size, count) in enumerate(zip(self._corpus.parts, self._counts, strict=True)):
            start, end = number * count, (number + 1) * count
            for lap in range(start // size, (end - 1) // size + 1):
                rows.append(self._shuffled(part, lap)[max(0, start - lap * size) : end - lap * size])
        return np.concatenate(rows)

    def _shuffled_part(self, part: int, lap: int) -> np.ndarray:
        random = np.random.default_rng([self._options["seed"], part, lap])
        return sum(self._corpus.parts[:part]) + random.permutation(self._corpus.parts[part])
