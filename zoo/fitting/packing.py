"""Several pairs in each row, so that every batch of a run has one shape and hardly any padding.

Beside its id and its mask, each token has the number of its pair and its place in its sentence. So the update is the
one that the pairs would give in rows of their own.
"""

import math

import numpy as np

from zoo.fitting.batch_plan import BatchPlan, RowShape, cuts
from zoo.fitting.batches import Batch

# Attention's cost grows with a row's width. Beyond this, batches of like length are the cheaper ones.
_WIDEST_ROW = 512
# A row that holds fewer average pairs cannot be filled well.
_PAIRS_IN_A_ROW = 4
# A pair's companions come from so many others, drawn at random.
_POOL = 1024


def row_shape(sources: np.ndarray, targets: np.ndarray, batch_tokens: int) -> RowShape | None:
    """The shape for pairs of these lengths, or None if one is too long to pack.

    It does not depend on the devices, and so neither do the batches.
    """
    sides = (sources, targets)
    average = max(side.mean() for side in sides)
    # The two widths are in the proportion of the two sides, so that both fill up together.
    shares = [side.mean() / average for side in sides]
    width = _multiple_of_8(max(side.max() / share for side, share in zip(sides, shares, strict=True)))
    if width > _WIDEST_ROW:
        return None
    width = max(width, _multiple_of_8(min(_PAIRS_IN_A_ROW * average, batch_tokens, _WIDEST_ROW)))
    rows = max(1, batch_tokens // width)
    if rows >= 32:
        rows -= rows % 8  # so that 2, 4 or 8 devices get equal shares
    width = max(width, batch_tokens // rows // 8 * 8)
    source_width, target_width = (
        max(_multiple_of_8(side.max()), 8 * round(share * width / 8)) for side, share in zip(sides, shares, strict=True)
    )
    return RowShape(rows, source_width, target_width, batch_tokens)


def _multiple_of_8(size: float) -> int:
    return 8 * math.ceil(size / 8)


class PackedPlan(BatchPlan):
    """The pairs are packed into rows once, and each epoch deals those rows out into batches at random."""

    shape: RowShape

    def __init__(
        self, sources: np.ndarray, targets: np.ndarray, shape: RowShape, *, seed: int = 0, shuffle: bool = True
    ) -> None:
        self._seed, self._shuffle = seed, shuffle
        self._row_of_pair = _first_fit(sources, targets, shape)
        self._row_count = int(self._row_of_pair.max()) + 1
        self._count = math.ceil(self._row_count / shape.rows)
        self.shape = shape._replace(rows=math.ceil(self._row_count / self._count))  # a small corpus needs fewer

    def __len__(self) -> int:
        return self._count

    def epoch(self, number: int) -> list[np.ndarray]:
        """Each batch's pairs come row after row."""
        places = np.arange(self._row_count, dtype="int32")
        if self._shuffle:
            np.random.default_rng([self._seed, number]).shuffle(places)
        place_of_pair = places[self._row_of_pair]
        order = np.argsort(place_of_pair, kind="stable")
        first_places = np.arange(1, self._count) * self._row_count // self._count
        return np.split(order, np.searchsorted(place_of_pair[order], first_places))


def _first_fit(sources: np.ndarray, targets: np.ndarray, shape: RowShape) -> np.ndarray:
    """Each pair's row. Within a pool, the longest pair goes first, and each goes into the first row that has room."""
    shuffled = np.arange(len(sources), dtype="int32")
    np.random.default_rng(0).shuffle(shuffled)
    # All pools are packed side by side, as Python would take minutes over WMT's pairs one at a time.
    pools = math.ceil(len(shuffled) / _POOL)
    pairs = np.pad(shuffled, (0, -len(shuffled) % pools), constant_values=-1).reshape(-1, pools).T  # -1 is no pair
    widths = (min(shape.source_width, shape.most_tokens), min(shape.target_width, shape.most_tokens))
    sides = zip((sources, targets), widths, strict=True)
    needs = np.stack([np.append(np.minimum(side, width), 0).astype("int16") for side, width in sides])
    pairs = np.take_along_axis(pairs, np.argsort(-needs.sum(axis=0, dtype="int16")[pairs], kind="stable"), axis=1)

    source_room, target_room = (np.full(pairs.shape, width, "int16") for width in widths)  # (pools, rows)
    rows, every_pool, in_use = np.zeros(pairs.shape, "int32"), np.arange(pools), 0
    for turn in range(pairs.shape[1]):
        source, target = needs[:, pairs[:, turn]]
        fits = (source_room[:, : in_use + 1] >= source[:, None]) & (target_room[:, : in_use + 1] >= target[:, None])
        rows[:, turn] = chosen = fits.argmax(axis=1)
        source_room[every_pool, chosen] -= source
        target_room[every_pool, chosen] -= target
        in_use = max(in_use, chosen.max() + 1)

    counts = rows.max(axis=1) + 1
    rows += (np.cumsum(counts) - counts)[:, None]
    row_of_pair = np.zeros(len(sources), "int32")
    row_of_pair[pairs[pairs >= 0]] = rows[pairs >= 0]
    return row_of_pair


def pack(batch: Batch, shape: RowShape) -> Batch:
    """From a row for each pair to `shape`. A row takes pairs, in their order, until the next one does not fit."""
    inputs, labels, weights = batch
    widths = {"encoder_": shape.source_width, "decoder_": shape.target_width}
    if "token_ids" in inputs:  # a decoder alone
        widths = {"": shape.target_width}
    lengths = [inputs[f"{side}padding_mask"].sum(axis=1) for side in widths]
    source_totals, target_totals = np.cumsum(lengths[0]).tolist(), np.cumsum(lengths[-1]).tolist()
    first_pairs = [0, *cuts(source_totals, target_totals, shape.source_width, shape.target_width)]

    packed = {}
    for (side, width), side_lengths in zip(widths.items(), lengths, strict=True):
        tokens_in_row = np.pad(np.add.reduceat(side_lengths, first_pairs), (0, shape.rows - len(first_pairs)))
        layout = _Layout(inputs[f"{side}padding_mask"], np.arange(width) < tokens_in_row[:, None])
        packed[f"{side}token_ids"] = layout.move(inputs[f"{side}token_ids"])
        packed[f"{side}padding_mask"] = layout.mask
        packed[f"{side}segment_ids"] = layout.place(layout.pairs)
        packed[f"{side}positions"] = layout.place(layout.positions)
    return packed, layout.move(labels), layout.move(weights)  # the last side is the decoder's


class _Layout:
    """Where the tokens of one side were, by pair and position, and the `mask` of the places that they go to."""

    def __init__(self, unpacked_mask: np.ndarray, mask: np.ndarray) -> None:
        self.pairs, self.positions = (indices.astype("int32") for indices in unpacked_mask.nonzero())
        self.mask = mask

    def place(self, tokens: np.ndarray) -> np.ndarray:
        packed = np.zeros(self.mask.shape, tokens.dtype)
        packed[self.mask] = tokens
        return packed

    def move(self, unpacked: np.ndarray) -> np.ndarray:
        return self.place(unpacked[self.pairs, self.positions])
