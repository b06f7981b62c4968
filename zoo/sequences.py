"""Sequences of token ids, of unequal lengths."""

import itertools
from collections.abc import Iterator
from typing import Self

import numpy as np

# What stands in a text for the unknown token.
GAP = "\ufffd"
Ids = list[list[int]]


class Sequences:
    """Sequences of ids laid end to end."""

    def __init__(self, ids: np.ndarray, lengths: np.ndarray) -> None:
        self.ids = ids
        self.lengths = lengths
        self._ends = np.cumsum(lengths, dtype="int64")

    @classmethod
    def of(cls, sequences: Ids) -> Self:
        ids = np.fromiter(itertools.chain.from_iterable(sequences), "int32")
        return cls(ids, np.fromiter(map(len, sequences), "int32"))

    def __len__(self) -> int:
        return len(self.lengths)

    def padded(self, rows: np.ndarray, pad_id: int) -> tuple[np.ndarray, np.ndarray]:
        """The chosen sequences as a matrix, and the mask of its real tokens."""
        lengths = self.lengths[rows]
        columns = np.arange(lengths.max(initial=0))
        mask = columns < lengths[:, None]
        ids = np.full(mask.shape, pad_id, "int32")
        ids[mask] = self.ids[((self._ends[rows] - lengths)[:, None] + columns)[mask]]
        return ids, mask


def group_by_length(lengths: list[int], max_tokens: int, max_rows: int) -> Iterator[np.ndarray]:
    """Row numbers, longest first, in groups that fit `max_tokens` once they are padded."""
    order = np.argsort(lengths, kind="stable")[::-1]
    while len(order):
        count = max(1, min(max_rows, max_tokens // lengths[order[0]]))
        yield order[:count]
        order = order[count:]
