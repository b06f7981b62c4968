"""Between `tf.data` and NumPy, in both directions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.sequences import Sequences


def batch_spec(prefixes: tuple[str, ...], axes: int = 2, packed: bool = False, features: tuple[int, ...] = ()) -> Any:
    ids, mask, weights = (tf.TensorSpec([None] * axes, dtype) for dtype in (tf.int32, tf.bool, tf.float32))
    parts = {"token_ids": ids, "padding_mask": mask} | ({"segment_ids": ids, "positions": ids} if packed else {})
    inputs = {prefix + name: spec for prefix in prefixes for name, spec in parts.items()}
    if features:
        del inputs["encoder_token_ids"]
        inputs["encoder_features"] = tf.TensorSpec([*[None] * axes, *features], tf.float32)
    return inputs, ids, weights


def length(dataset: Any) -> int | None:
    """The number of elements, if it is finite and known."""
    count = int(dataset.cardinality())
    return count if count >= 0 else None


def columns(dataset: Any) -> Any:
    """A dataset of known length as one big batch."""
    return next(dataset.batch(dataset.cardinality()).as_numpy_iterator())


def from_batches(batches: Any) -> Any:
    """A dataset that makes a pass over `batches` for each pass over it. They know their `count`, and `layout`."""
    dataset = tf.data.Dataset.from_generator(lambda: iter(batches), output_signature=batch_spec(*batches.layout))
    return dataset if batches.count is None else dataset.apply(tf.data.experimental.assert_cardinality(batches.count))


def call_in_python(function: Callable[..., Any], arguments: tuple[Any, ...], spec: Any) -> Any:
    """Calls `function` from a graph, with the tensors in `arguments` as NumPy arrays. `spec` describes its result."""

    def on_arrays(*arrays: Any) -> Any:
        return tf.nest.flatten(function(*map(np.atleast_1d, arrays)))

    flat = tf.numpy_function(on_arrays, list(arguments), [part.dtype for part in tf.nest.flatten(spec)])
    return tf.nest.pack_sequence_as(spec, [tf.ensure_shape(tensor, (None, None)) for tensor in flat])


def encode_in_python(encode: Callable[[list[str]], list[list[int]]], strings: Any) -> Any:
    """Calls a tokenizer from a graph, and gives ragged ids."""

    def on_array(texts: Any) -> Any:
        sequences = Sequences.of(encode([text.decode() for text in texts]))
        return sequences.ids.astype("int32"), sequences.lengths.astype("int64")

    ids, lengths = tf.numpy_function(on_array, [strings], [tf.int32, tf.int64])
    return tf.RaggedTensor.from_row_lengths(tf.reshape(ids, [-1]), tf.reshape(lengths, [-1]))


def decode_in_python(decode: Callable[[Any], list[str]], ids: Any) -> Any:
    def on_arrays(flat: Any, ends: Any) -> Any:
        return np.array([text.encode() for text in decode(np.split(flat, ends[:-1]))], object)

    ids = ids if isinstance(ids, tf.RaggedTensor) else tf.RaggedTensor.from_tensor(ids)
    return tf.reshape(tf.numpy_function(on_arrays, [ids.flat_values, ids.row_limits()], tf.string), [-1])
