"""A batch: what the model reads, what it should predict, and how much each prediction counts."""

from collections.abc import Callable

import keras
import numpy as np

from zoo.fitting.encoded import EncodedCorpus
from zoo.sequences import padded_to

# The model's inputs, the labels, and each label's weight.
Batch = tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]


def make_batch(
    corpus: EncodedCorpus, rows: np.ndarray, sources: np.ndarray, source_mask: np.ndarray, *, start_id: int, pad_id: int
) -> Batch:
    """The decoder reads the start token and the target, and predicts the target and the end token."""
    labels, target_mask = corpus.targets.padded(rows, pad_id)
    shifted = np.concatenate([np.full((len(rows), 1), start_id, "int32"), labels[:, :-1]], axis=1)
    inputs = {
        "encoder_features" if sources.ndim > 2 else "encoder_token_ids": sources,
        "encoder_padding_mask": source_mask,
        "decoder_token_ids": np.where(target_mask, shifted, np.int32(pad_id)),
        "decoder_padding_mask": target_mask,
    }
    weights = target_mask.astype("float32")
    return inputs, labels, weights if corpus.weights is None else weights * corpus.weights[rows, None]


def make_joined_batch(corpus: EncodedCorpus, rows: np.ndarray, *, pad_id: int) -> Batch:
    """For a decoder alone. It reads the source and then the target, and only the target's tokens count."""
    sources, source_mask = corpus.sources.padded(rows, pad_id)
    targets, target_mask = corpus.targets.padded(rows, pad_id)
    is_real = np.concatenate([source_mask, target_mask], axis=1)
    lengths = is_real.sum(axis=1, keepdims=True)
    places = np.arange(lengths.max(initial=1))
    whole = np.full((len(rows), len(places)), pad_id, "int32")
    whole[places < lengths] = np.concatenate([sources, targets], axis=1)[is_real]

    mask = places[1:] < lengths  # of the inputs, each of which predicts the token after it
    inputs = {"token_ids": np.where(mask, whole[:, :-1], np.int32(pad_id)), "padding_mask": mask}
    weights = (mask & (places[1:] >= source_mask.sum(axis=1, keepdims=True))).astype("float32")
    return inputs, whole[:, 1:], weights if corpus.weights is None else weights * corpus.weights[rows, None]


def stack_examples(examples: list[Batch]) -> Batch:
    """Batches of one row each, as one batch that is padded with zeros."""

    def stack(*rows: np.ndarray) -> np.ndarray:
        width = max(row.shape[1] for row in rows)
        return np.concatenate([padded_to(row, 1, width) for row in rows])

    return keras.tree.map_structure(stack, *examples)


def round_up(size: int) -> int:
    """The next of 8, 12, 16, 24, 32, 48 and so on. A compiler then meets few shapes."""
    power = max(8, 1 << (size - 1).bit_length())
    return power * 3 // 4 if 8 < size <= power * 3 // 4 else power


def width_of(batch: Batch) -> int:
    """That of its wider side."""
    return max(widths_of(batch))


def widths_of(batch: Batch) -> tuple[int, int]:
    """Those of what the first stack reads, and of the labels."""
    inputs, labels, _ = batch
    return inputs.get("encoder_padding_mask", labels).shape[-1], labels.shape[-1]


def map_arrays(function: Callable[[np.ndarray], np.ndarray], batch: Batch) -> Batch:
    inputs, labels, weights = batch
    return {name: function(array) for name, array in inputs.items()}, function(labels), function(weights)
