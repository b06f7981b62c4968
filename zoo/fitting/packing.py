"""Several pairs in each row, so that a compiler meets one shape, or two or three, in a whole run.

A packed batch's arrays are `(rows, micro-batches, width)`. Beside its id and its mask, each token has the number of its
pair and its place in its sentence, so the update is the one that the pairs would give in rows of their own.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from zoo.fitting.batch_plan import cuts
from zoo.fitting.batches import Batch


class Shape(NamedTuple):
    """One micro-batch, over all devices. `cost` estimates its time, and hardly a batch needs over `room` of them."""

    rows: int
    source_width: int
    target_width: int
    cost: float = 1.0
    room: int = 1


class Lengths:
    """The lengths of one batch's pairs."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray) -> None:
        self._longest = (sources.max(), targets.max())
        self._totals = (np.cumsum(sources).tolist(), np.cumsum(targets).tolist())

    def fit_in(self, source_width: int, target_width: int) -> bool:
        return self._longest[0] <= source_width and self._longest[1] <= target_width

    def row_starts(self, source_width: int, target_width: int) -> list[int]:
        """The first pair of each row. A row takes pairs until the next one does not fit on both sides."""
        return [0, *cuts(*self._totals, source_width, target_width)]


@dataclasses.dataclass(frozen=True)
class Packer:
    """Packs each batch in the cheapest of `shapes`.

    Where the whole step is compiled, even the number of micro-batches must be fixed. Then it `fills_room` with empty
    ones, which the step skips.
    """

    shapes: list[Shape]
    fills_room: bool = False

    def pack(self, batch: Batch) -> Batch:
        inputs, labels, weights = batch
        masks = {side: inputs[f"{side}_padding_mask"] for side in ("encoder", "decoder")}
        shape, starts = self._cheapest(Lengths(masks["encoder"].sum(axis=1), masks["decoder"].sum(axis=1)))
        count = -(-len(starts) // shape.rows)
        if self.fills_room:
            count += -count % shape.room

        packed, layouts = {}, {}
        for side, width in (("encoder", shape.source_width), ("decoder", shape.target_width)):
            mask = masks[side]
            layouts[side] = layout = _Layout(mask, starts, (count, shape.rows, width))
            pairs, positions = np.indices(mask.shape, "int32")
            packed[f"{side}_token_ids"] = layout.place(inputs[f"{side}_token_ids"])
            packed[f"{side}_padding_mask"] = layout.place(mask)
            packed[f"{side}_segment_ids"] = layout.place(pairs)
            packed[f"{side}_positions"] = layout.place(positions)
        return packed, layouts["decoder"].place(labels), layouts["decoder"].place(weights)

    def _cheapest(self, lengths: Lengths) -> tuple[Shape, list[int]]:
        fitting = [shape for shape in self.shapes if lengths.fit_in(shape.source_width, shape.target_width)]
        starts = {shape: lengths.row_starts(shape.source_width, shape.target_width) for shape in fitting}
        best = min(fitting, key=lambda shape: -(-len(starts[shape]) // shape.rows) * shape.cost)
        return best, starts[best]


class _Layout:
    """Where the tokens of one side go. Rows fill the first micro-batch, then the second, and so on."""

    def __init__(self, mask: np.ndarray, row_starts: list[int], shape: tuple[int, int, int]) -> None:
        count, rows, width = shape
        tokens_in_row = np.zeros(count * rows, int)
        tokens_in_row[: len(row_starts)] = np.add.reduceat(mask.sum(axis=1), row_starts)
        self._from = mask
        self._to = np.arange(width) < tokens_in_row.reshape(count, rows, 1)

    def place(self, values: np.ndarray) -> np.ndarray:
        packed = np.zeros(self._to.shape, values.dtype)
        packed[self._to] = values[self._from]
        return np.ascontiguousarray(packed.swapaxes(0, 1))  # devices share the first axis
