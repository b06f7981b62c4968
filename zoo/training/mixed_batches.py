"""Which pairs go together when several corpora each have a share."""

import functools
from collections.abc import Sequence

import numpy as np

from zoo.fitting.batch_plan import BatchPlan
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.planner import Planner


class MixedBatches(BatchPlan):
    """Each epoch takes its share from every part of a corpus, and goes on where the last one left off in that part.

    So all of a part's pairs come equally often, and the seed and a step's number are still enough to find its batch.

    Args:
        shares: Of each of `corpus.parts`.
        pairs: How many there are in an epoch.
    """

    def __init__(self, corpus: EncodedCorpus, shares: Sequence[float], pairs: int, planner: Planner) -> None:
        self._corpus, self._planner = corpus, planner
        self._counts = [max(1, round(share * pairs)) for share in shares]
        self._shuffled = functools.lru_cache(maxsize=len(shares))(self._shuffled_part)
        first = self._lengths(self._rows_of_epoch(0))
        # Later epochs have other pairs, so the shape must hold any of the corpus.
        shape = planner.shape(corpus.sources.lengths, corpus.targets.lengths, planner.tokens(*first))
        first_plan = planner.plan_in(shape, *first)
        self._count = len(first_plan)
        if shape and first_plan.shape:  # a small corpus needs fewer rows, though maybe more than its first epoch
            self.shape = shape._replace(rows=min(shape.rows, 2 * first_plan.shape.rows))

    def __len__(self) -> int:
        return self._count

    def epoch(self, number: int) -> list[np.ndarray]:
        rows = self._rows_of_epoch(number)
        batches = self._planner.plan_in(self.shape, *self._lengths(rows)).epoch(number)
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
        random = np.random.default_rng([self._planner.seed, part, lap])
        return sum(self._corpus.parts[:part]) + random.permutation(self._corpus.parts[part])
