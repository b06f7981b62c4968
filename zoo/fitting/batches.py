"""A batch: what the model reads, what it should predict, and how much each prediction counts."""

from collections.abc import Callable

import keras
import numpy as np

from zoo.fitting.encoded import EncodedCorpus

INPUT_DTYPES = {
    "encoder_token_ids": "int32",
    "encoder_padding_mask": "bool",
    "decoder_token_ids": "int32",
    "decoder_padding_mask": "bool",
}
# The model's inputs, the labels, and each label's weight.
Batch = tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]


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


def stack_examples(examples: list[Batch]) -> Batch:
    """Batches of one row each, as one batch that is padded with zeros."""

    def stack(*rows: np.ndarray) -> np.ndarray:
        stacked = np.zeros((len(rows), max(row.size for row in rows)), rows[0].dtype)
        for place, row in enumerate(rows):
            stacked[place, : row.size] = row[0]
        return stacked

    return keras.tree.map_structure(stack, *examples)


def round_up(size: int) -> int:
    """The next of 8, 12, 16, 24, 32, 48 and so on. A compiler then meets few shapes."""
    power = max(8, 1 << (size - 1).bit_length())
    return power * 3 // 4 if 8 < size <= power * 3 // 4 else power


def width_of(batch: Batch) -> int:
    """That of its wider side."""
    inputs, labels, _ = batch
    return max(inputs["encoder_token_ids"].shape[-1], labels.shape[-1])


def map_arrays(function: Callable[[np.ndarray], np.ndarray], batch: Batch) -> Batch:
    inputs, labels, weights = batch
    return {name: function(array) for name, array in inputs.items()}, function(labels), function(weights)
