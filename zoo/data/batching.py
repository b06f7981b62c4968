"""Batches of pairs of like length."""

from collections.abc import Iterator

import numpy as np

from zoo.data.encoded import EncodedCorpus

# The model's inputs, the labels, and each label's weight.
Batch = tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]


class BatchPlan:
    """Which pairs go together in each epoch.

    Pairs are sorted by length with ties broken at random, cut into batches, and the batches are
    shuffled. Every epoch thus has the same number of batches, and the seed and a step's number
    are enough to find its batch again.

    Args:
        batch_tokens: The most real tokens on a batch's longer side. A longer pair is a batch alone.
        batch_size: If given, batches hold this many pairs of any length instead.
    """

    def __init__(
        self,
        corpus: EncodedCorpus,
        *,
        batch_tokens: int,
        batch_size: int | None = None,
        seed: int = 0,
        shuffle: bool = True,
    ) -> None:
        self._seed, self._shuffle = seed, shuffle
        self._cached: tuple[int, list[np.ndarray]] | None = None
        sources, targets = corpus.sources.lengths, corpus.targets.lengths
        if batch_size is None:
            self._keys = _length_keys(sources, targets)
            order = np.argsort(self._keys, kind="stable")
            self._cuts = _cuts(sources[order], targets[order], batch_tokens)
        else:
            self._keys = np.zeros(len(corpus), "int8")
            self._cuts = list(range(batch_size, len(corpus), batch_size))

    def __len__(self) -> int:
        return len(self._cuts) + 1

    def epoch(self, number: int) -> list[np.ndarray]:
        """The row numbers of each batch."""
        if not self._shuffle:
            return np.split(np.argsort(self._keys, kind="stable"), self._cuts)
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


def _cuts(sources: np.ndarray, targets: np.ndarray, batch_tokens: int) -> list[int]:
    totals = [np.cumsum(lengths, dtype="int64") for lengths in (sources, targets)]
    cuts: list[int] = []
    start = 0
    while True:
        ends = [np.searchsorted(total, (total[start - 1] if start else 0) + batch_tokens, "right") for total in totals]
        start = max(int(min(ends)), start + 1)
        if start >= len(sources):
            return cuts
        cuts.append(start)


def make_batch(corpus: EncodedCorpus, rows: np.ndarray, *, start_id: int, pad_id: int, source_pad_id: int) -> Batch:
    """The decoder reads the start token and the target, and predicts the target and the end token."""
    source_ids, source_mask = corpus.sources.padded(rows, source_pad_id)
    labels, target_mask = corpus.targets.padded(rows, pad_id)
    shifted = np.concatenate([np.full((len(rows), 1), start_id, "int32"), labels[:, :-1]], axis=1)
    inputs = {
        "encoder_token_ids": source_ids,
        "encoder_padding_mask": source_mask,
        "decoder_token_ids": np.where(target_mask, shifted, np.int32(pad_id)),
        "decoder_padding_mask": target_mask,
    }
    weights = target_mask.astype("float32")
    return inputs, labels, weights if corpus.weights is None else weights * corpus.weights[rows, None]


def round_up(size: int) -> int:
    """The next of 8, 12, 16, 24, 32, 48 and so on. A compiler then meets few shapes."""
    power = max(8, 1 << (size - 1).bit_length())
    return power * 3 // 4 if 8 < size <= power * 3 // 4 else power


def pad_batch(batch: Batch, *, row_multiple: int, few_shapes: bool, length_limit: int | None) -> Batch:
    """Adds weightless rows so that replicas get equal shares and, for `few_shapes`, rounds every size up."""
    inputs, labels, weights = batch
    rows = -(-len(labels) // row_multiple)
    rows = row_multiple * (round_up(rows) if few_shapes else rows)
    longest = max(inputs["encoder_token_ids"].shape[1], labels.shape[1])
    length = min(round_up(longest), length_limit or round_up(longest)) if few_shapes else 0

    def pad(array: np.ndarray) -> np.ndarray:
        return np.pad(array, ((0, rows - len(array)), (0, max(0, length - array.shape[1]))))

    return {name: pad(array) for name, array in inputs.items()}, pad(labels), pad(weights)


def group_by_length(lengths: list[int], max_tokens: int, max_rows: int) -> Iterator[np.ndarray]:
    """Row numbers, longest first, in groups that fit `max_tokens` once they are padded."""
    order = np.argsort(lengths, kind="stable")[::-1]
    while len(order):
        count = max(1, min(max_rows, max_tokens // lengths[order[0]]))
        yield order[:count]
        order = order[count:]
