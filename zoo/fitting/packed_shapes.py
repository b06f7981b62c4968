"""Chooses the shapes in which a corpus is packed.

Wide rows leave less room unused, but make attention dearer. Small micro-batches do too, but each has a cost of its own.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterator

import numpy as np

from zoo.fitting.batch_plan import BatchPlan
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.packing import Lengths, Shape

_WIDTHS = (16, 24, 32, 40, 48, 56, 64, 72, 80, 96, 112, 128, 160, 192, 256, 384, 512)
_MOST_SHAPES = 3
# One more shape is worth compiling for each so many batches of an epoch, if it saves this share of the time.
_BATCHES_PER_SHAPE, _LEAST_SAVING = 100, 0.05
_SAMPLE = 128
# A micro-batch's own cost, in tokens: it passes over all the weights and their gradients. The GPU's is a guess.
_OVERHEAD_ON_CPU, _OVERHEAD_ON_GPU = 64, 1000


@dataclasses.dataclass(frozen=True, kw_only=True)
class ShapeChooser:
    """`tokens_at_once` bounds one device's share of a micro-batch."""

    hidden_dim: int
    replicas: int
    tokens_at_once: int
    on_gpu: bool

    def choose(self, corpus: EncodedCorpus, plan: BatchPlan) -> list[Shape]:
        """The first shape holds any pair. There is none if the longest is over 512 tokens, or `tokens_at_once`."""
        sources, targets = corpus.sources.lengths, corpus.targets.lengths
        batches = plan.in_order()
        sample = [Lengths(sources[rows], targets[rows]) for rows in batches[:: -(-len(batches) // _SAMPLE)]]
        costs = dict(self._candidates(sample, targets.sum() / sources.sum()))
        whole = Lengths(sources.max(keepdims=True), targets.max(keepdims=True))
        holding_any = [shape for shape in costs if whole.fit_in(shape.source_width, shape.target_width)]
        if not holding_any:
            return []
        chosen = [min(holding_any, key=lambda shape: costs[shape].sum())]
        while len(chosen) < min(_MOST_SHAPES, 1 + len(batches) // _BATCHES_PER_SHAPE):
            so_far = np.min([costs[shape] for shape in chosen], axis=0)
            totals = {shape: np.minimum(cost, so_far).sum() for shape, cost in costs.items()}
            best = min(totals, key=totals.__getitem__)
            if totals[best] > (1 - _LEAST_SAVING) * so_far.sum():
                break
            chosen.append(best)
        return chosen

    def _candidates(self, sample: list[Lengths], ratio: float) -> Iterator[tuple[Shape, np.ndarray]]:
        """Each shape that might do, and each sampled batch's cost in it. Targets are `ratio` times their sources."""
        for widths in itertools.product(_WIDTHS, _WIDTHS):
            source_width, target_width = widths
            if source_width != target_width and not 0.8 < target_width / source_width / ratio < 1.25:
                continue
            needed = np.array([len(batch.row_starts(*widths)) if batch.fit_in(*widths) else np.inf for batch in sample])
            most_needed = int(needed[np.isfinite(needed)].max(initial=1))
            most_each = min(math.ceil(most_needed / self.replicas), self.tokens_at_once // max(widths))
            for rows_each in range(1, most_each + 1):
                rows, cost = rows_each * self.replicas, self._cost(rows_each, widths)
                shape = Shape(rows, source_width, target_width, cost, room=2 * math.ceil(most_needed / rows))
                yield shape, np.ceil(needed / rows) * cost

    def _cost(self, rows: int, widths: tuple[int, ...]) -> float:
        """In tokens. Attention takes as long as all the rest where a row is about five times `hidden_dim`."""
        per_row = sum(width * (1 + width / (5 * self.hidden_dim)) for width in widths) / 2
        return rows * per_row + (_OVERHEAD_ON_GPU if self.on_gpu else _OVERHEAD_ON_CPU)
