"""Sequences of unequal lengths: of token ids or, for a source that is not text, of any numbers."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

# What stands in a text for the unknown token.
GAP = "\ufffd"
Ids = list[list[int]]
# A list of ids, an array whose first axis is its length, or a `Deferred` one.
Source = Any


class Deferred:
    """A source that has a length, and whose array is made only when NumPy asks for it. All are equally long."""

    dtype = "float32"


class Sequences:
    """Sequences laid end to end."""

    def __init__(self, ids: np.ndarray, lengths: np.ndarray) -> None:
        self.ids = ids
        self.lengths = lengths
        self._ends = np.cumsum(lengths, dtype="int64")

    @classmethod
    def of(cls, sequences: Sequence[Source]) -> Self:
        lengths = np.fromiter(map(len, sequences), "int32")
        if len(sequences) and isinstance(sequences[0], np.ndarray):
            return cls(np.concatenate(sequences), lengths)
        if len(sequences) and isinstance(sequences[0], Deferred):
            return cls(np.fromiter(sequences, object), lengths)
        return cls(np.fromiter(itertools.chain.from_iterable(sequences), "int32"), lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def padded(self, rows: np.ndarray, pad_id: int) -> tuple[np.ndarray, np.ndarray]:
        """The chosen sequences as one array, and the mask of its real tokens."""
        lengths = self.lengths[rows]
        columns = np.arange(lengths.max(initial=0))
        mask = columns < lengths[:, None]
        if self.ids.dtype == object:
            return np.stack([np.asarray(source) for source in self.ids[rows]]), mask
        ids = np.full((*mask.shape, *self.ids.shape[1:]), pad_id, "float32" if self.ids.dtype.kind == "f" else "int32")
        ids[mask] = self.ids[((self._ends[rows] - lengths)[:, None] + columns)[mask]]
        return ids, mask


def padded_to(rows: np.ndarray, count: int, width: int) -> np.ndarray:
    """With zeros after it, up to `count` rows of `width`."""
    return np.pad(rows, [(0, count - len(rows)), (0, width - rows.shape[1])] + [(0, 0)] * (rows.ndim - 2))


def group_by_length(lengths: list[int], max_tokens: int, max_rows: int) -> Iterator[np.ndarray]:
    """Row numbers, longest first, in groups that fit `max_tokens` once they are padded."""
    order = np.argsort(lengths, kind="stable")[::-1]
    while len(order):
        count = max(1, min(max_rows, max_tokens // lengths[order[0]]))
        yield order[:count]
        order = order[count:]
