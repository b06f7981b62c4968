"""Chooses between packed batches and the paper's, and their size."""

import dataclasses

import numpy as np

from zoo.fitting.batch_plan import BatchPlan, LikeLengthPlan, RowShape
from zoo.fitting.packing import PackedPlan, row_shape

# At fine-tuning's gentle rate, an epoch of fewer updates teaches next to nothing.
LEAST_FINETUNING_BATCHES = 12
_LEAST_TOKENS = 40


@dataclasses.dataclass(frozen=True)
class Planner:
    """Plans batches from the lengths of the pairs' two sides.

    Args:
        batch_tokens: The most real tokens on a batch's longer side. A longer pair is a batch alone.
        least_batches: A corpus too small for so many batches gets smaller ones, down to a few pairs.
        batch_size: If given, batches hold this many pairs of any length instead.
    """

    batch_tokens: int
    least_batches: int = 1
    batch_size: int | None = None
    packs: bool = False
    seed: int = 0
    shuffle: bool = True

    def plan(self, sources: np.ndarray, targets: np.ndarray) -> BatchPlan:
        return self.plan_in(self.shape(sources, targets, self.tokens(sources, targets)), sources, targets)

    def plan_in(self, shape: RowShape | None, sources: np.ndarray, targets: np.ndarray) -> BatchPlan:
        if shape is not None:
            return PackedPlan(sources, targets, shape, seed=self.seed, shuffle=self.shuffle)
        tokens = self.tokens(sources, targets)
        return LikeLengthPlan(
            sources, targets, tokens, batch_size=self.batch_size, seed=self.seed, shuffle=self.shuffle
        )

    def shape(self, sources: np.ndarray, targets: np.ndarray, tokens: int) -> RowShape | None:
        return row_shape(sources, targets, tokens) if self.packs and self.batch_size is None else None

    def tokens(self, sources: np.ndarray, targets: np.ndarray) -> int:
        """Those of one batch, in an epoch of these pairs."""
        if self.least_batches == 1:
            return self.batch_tokens
        share = int(max(sources.sum(dtype="int64"), targets.sum(dtype="int64"))) // self.least_batches
        return min(self.batch_tokens, max(share, _LEAST_TOKENS))
