"""`tf.data` pipelines, the one kind of input that `fit` takes in varying shapes on every backend."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import keras
import tensorflow as tf

from zoo.data.batching import Batch, round_up
from zoo.errors import CorpusError

_SHUFFLE_BUFFER = 10_000
_SPEC = (
    {
        "encoder_token_ids": tf.TensorSpec((None, None), tf.int32),
        "encoder_padding_mask": tf.TensorSpec((None, None), tf.bool),
        "decoder_token_ids": tf.TensorSpec((None, None), tf.int32),
        "decoder_padding_mask": tf.TensorSpec((None, None), tf.bool),
    },
    tf.TensorSpec((None, None), tf.int32),
    tf.TensorSpec((None, None), tf.float32),
)


def is_dataset(value: Any) -> bool:
    return isinstance(value, tf.data.Dataset)


def _first_spec(dataset: Any) -> tf.TensorSpec:
    return tf.nest.flatten(keras.utils.unpack_x_y_sample_weight(dataset.element_spec)[0])[0]


def holds_text(dataset: Any) -> bool:
    return _first_spec(dataset).dtype == tf.string


def is_batched(dataset: Any) -> bool:
    rank = _first_spec(dataset).shape.rank
    if rank is None:
        raise CorpusError(
            "The Dataset's shapes are unknown, so it may or may not be batched; set them with tf.ensure_shape."
        )
    return rank != (0 if holds_text(dataset) else 1)


def without_empty_sides(dataset: Any) -> Any:
    def has_text(*example: Any) -> Any:
        sides = [part for part in tf.nest.flatten(example) if part.dtype == tf.string]
        return _kept(tf.reduce_all(tf.strings.strip(sides) != ""), "with an empty side")

    return dataset.filter(has_text)


def _kept(condition: Any, reason: str) -> Any:
    """A stream has no end at which to give a count, so each pair that is left out is reported as it passes."""

    def report() -> Any:
        tf.print(f"A pair {reason} is left out of training.")
        return tf.constant(False)

    return tf.cond(condition, lambda: tf.constant(True), report)


def is_finite(dataset: Any) -> bool:
    return int(dataset.cardinality()) >= 0


def columns(dataset: Any) -> Any:
    """A finite dataset of single examples as one big batch."""
    return next(dataset.batch(max(1, int(dataset.cardinality()))).as_numpy_iterator(), ([], []))


def from_epochs(epoch: Callable[[int], Iterable[Batch]], batches: int) -> Any:
    """A dataset that holds `epoch(n)` on the nth pass over it."""
    passes = itertools.count()
    dataset = tf.data.Dataset.from_generator(lambda: epoch(next(passes)), output_signature=_SPEC)
    return dataset.apply(tf.data.experimental.assert_cardinality(batches))


def batch_stream(
    dataset: Any, *, batch_tokens: int, batch_size: int | None, max_length: int | None, shuffle: bool
) -> Any:
    """Batches encoded examples as they stream by. With `max_length`, longer ones are left out, and reported."""

    def length(inputs: Any, labels: Any, *_: Any) -> Any:
        return tf.maximum(tf.size(inputs["encoder_token_ids"]), tf.size(labels))

    if max_length is not None:
        reason = f"over {max_length} tokens (max_length)"
        dataset = dataset.filter(lambda *example: _kept(length(*example) <= max_length, reason))
    if shuffle:
        dataset = dataset.shuffle(_SHUFFLE_BUFFER)
    if batch_size is not None:
        return dataset.padded_batch(batch_size)
    longest = sorted({round_up(size) for size in range(1, 2049)})
    sizes = [max(1, batch_tokens // size) for size in longest]
    return dataset.bucket_by_sequence_length(length, [size + 1 for size in longest], [*sizes, 1])


def map_in_python(dataset: Any, function: Callable[..., Batch]) -> Any:
    return dataset.map(lambda *batch: call_in_python(function, batch))


def call_in_python(function: Callable[..., Batch], arguments: tuple[Any, ...]) -> Any:
    """Calls `function` from a graph, with the tensors in `arguments` as NumPy arrays."""

    def on_arrays(*arrays: Any) -> Any:
        return tf.nest.flatten(function(*tf.nest.pack_sequence_as(arguments, arrays)))

    flat = tf.numpy_function(on_arrays, tf.nest.flatten(arguments), [spec.dtype for spec in tf.nest.flatten(_SPEC)])
    return tf.nest.pack_sequence_as(_SPEC, [tf.ensure_shape(tensor, (None, None)) for tensor in flat])
