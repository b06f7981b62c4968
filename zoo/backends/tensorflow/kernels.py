"""TensorFlow's kernels. Most choices here are about when oneDNN, which TensorFlow uses on a CPU, is worth its cost."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.backends.interface import Tensor
from zoo.backends.random_bits import dropout_levels, hashed_dropout
from zoo.backends.tensorflow.tracing import Work, current_work

_LONG = 1024  # queries


def linear(x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    """All tokens are the rows of one matrix, so that this is one plain matmul."""
    outputs = tf.matmul(tf.reshape(x, (-1, weights.shape[0])), weights)
    # The reshape keeps the product and the sum from being fused: oneDNN would compile that anew for each shape.
    outputs = tf.reshape(outputs, (*_leading_sizes(x), weights.shape[1]))
    return outputs if bias is None else tf.nn.bias_add(outputs, bias)


def _leading_sizes(x: Tensor) -> list[Any]:
    """All sizes but the last, for `tf.reshape`. Reading one costs several operations, so one is left to infer."""
    sizes = x.shape[:-1].as_list()
    if None in sizes:
        sizes[sizes.index(None)] = -1
    return [tf.shape(x)[axis] if size is None else size for axis, size in enumerate(sizes)]


def dot_with_table(vectors: Tensor, table: Tensor) -> Tensor:
    return tf.matmul(vectors, table, transpose_b=True)


def attention(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, *, scaled: bool = True, dropout: Any = None
) -> Tensor:
    """It reads the keys where they lie, where the formula would make a transposed copy."""
    is_long = (queries.shape[-2] or 0) >= _LONG and queries.shape.rank == 4 and (queries.shape[1] or 0) > 1
    if is_long and dropout is None and bias.shape[1] == 1 and current_work.get() is Work.OTHER:
        return _head_by_head(queries, keys, values, bias, scaled)
    # A step of decoding uses operations that oneDNN leaves alone. A CPU lacks them in float16.
    decoding = current_work.get() is Work.DECODING and queries.dtype != tf.float16
    product = _row_by_row if decoding else tf.matmul
    if scaled:
        queries = queries * keys.shape[-1] ** -0.5
    wide = tf.float64 if queries.dtype == tf.float64 else tf.float32
    scores = tf.cast(product(queries, keys, transpose_b=True), wide) + tf.cast(bias, wide)
    # oneDNN's softmax wakes the other threads for however few scores.
    weights = tf.cast(tf.exp(tf.nn.log_softmax(scores)) if decoding else tf.nn.softmax(scores), values.dtype)
    return product(weights if dropout is None else dropout(weights), values)


def _head_by_head(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, scaled: bool) -> Tensor:
    """One head's scores fit in a CPU's cache, where those of all heads would not."""
    outputs: list[Tensor] = []
    heads = (tf.split(x, queries.shape[1], axis=1) for x in (queries, keys, values))
    for head_queries, head_keys, head_values in zip(*heads, strict=True):
        with tf.control_dependencies(outputs[-1:]):
            outputs.append(attention(head_queries, head_keys, head_values, bias, scaled=scaled))
    return tf.concat(outputs, axis=1)


def _row_by_row(left: Tensor, right: Tensor, transpose_b: bool = False) -> Tensor:
    """This product is quick on single rows, so each row becomes a matrix of its own."""
    product = functools.partial(tf.raw_ops.BatchMatMulV3, Tout=left.dtype, adj_y=transpose_b)
    if left.shape[-2] == 1:
        return product(x=left, y=right)
    return tf.squeeze(product(x=tf.expand_dims(left, -2), y=tf.expand_dims(right, -3)), -2)


def take_rows(tensor: Tensor, rows: Tensor) -> Tensor:
    return tf.gather(tensor, rows)


def write_slots(tensor: Tensor, newest: Tensor, first: Tensor) -> Tensor:
    """Keras's `slice_update` exists only in XLA."""
    if current_work.get() is Work.XLA:
        return NotImplemented
    dim, slots = tensor.shape[3], tf.shape(tensor)[2]
    if current_work.get() is not Work.DECODING:
        last = tf.shape(newest)[2] - 1
        places = tf.range(slots) - tf.minimum(first, slots - 1 - last)  # as XLA's, it stays within the tensor
        spread = tf.gather(newest, tf.maximum(0, tf.minimum(places, last)), axis=2)
        return tf.where(((places >= 0) & (places <= last))[:, None], spread, tensor)
    # The one operation that writes into an argument takes whole rows, so each slot of each head becomes a row.
    starts = tf.range(first, tf.size(tensor) // dim, slots)
    rows = tf.reshape(starts[:, None] + tf.range(tf.shape(newest)[2]), [-1])
    written = tf.raw_ops.InplaceUpdate(x=tf.reshape(tensor, (-1, dim)), i=rows, v=tf.reshape(newest, (-1, dim)))
    return tf.reshape(written, (-1, tensor.shape[1], slots, dim))


def dropout(x: Tensor, rate: float, seed_generator: Any) -> Tensor:
    context = tf.distribute.get_replica_context()
    replica = context.replica_id_in_sync_group if context is not None and context.num_replicas_in_sync > 1 else 0
    if current_work.get() is Work.XLA:
        return hashed_dropout(x, rate, seed_generator.next(), replica)
    seed = tf.cast(seed_generator.next(), tf.int64) + tf.cast(replica, tf.int64) * tf.constant([2**32, 0], tf.int64)
    size = tf.size(x)
    words = tf.random.stateless_uniform([(size + 1) // 2], seed, minval=None, maxval=None, dtype=tf.int32)
    draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.int16), [-1])[:size], tf.shape(x))
    threshold, scale = dropout_levels(rate)
    keep = tf.cast(draws >= threshold, x.dtype) * scale
    keep.set_shape(x.shape)
    return x * keep


def logsumexp_of_product(rows: Tensor, table: Tensor, labels: Tensor) -> Tensor:
    """Its gradient makes no second matrix of the logits' size."""
    if current_work.get() is Work.XLA:
        return NotImplemented

    @tf.custom_gradient
    def normaliser(rows: Tensor, table: Tensor) -> Any:
        logits = tf.cast(dot_with_table(rows, table), tf.float32)
        logit = tf.gather(logits, labels, batch_dims=1)
        with tf.control_dependencies([logit]):  # so that softmax may overwrite the logits
            probabilities = tf.nn.softmax(logits)
        # Any one token gives the result, without another pass over the matrix, unless its probability underflows.
        probability = tf.gather(probabilities, labels, batch_dims=1)
        lost = tf.where(probability < 1e-30)
        again = tf.cast(tf.matmul(tf.gather_nd(rows, lost), table, transpose_b=True), tf.float32)

        def gradient(upstream: Tensor) -> Any:
            weights, upstream = tf.cast(probabilities, rows.dtype), tf.cast(upstream, rows.dtype)[:, None]
            for_table = tf.matmul(upstream * rows, weights, transpose_a=True)
            return upstream * tf.matmul(weights, table), tf.transpose(for_table)

        result = logit - tf.math.log(probability)
        return tf.tensor_scatter_nd_update(result, lost, tf.reduce_logsumexp(again, -1)), gradient

    return normaliser(rows, table)


def as_array(variable: Any) -> np.ndarray:
    return np.asarray(memoryview(tf.convert_to_tensor(variable.value)))


def as_tensor(array: np.ndarray) -> Tensor:
    """`convert_to_tensor` copies twice. TensorFlow can use memory as it is, but only if that is aligned to 64 bytes."""
    size = array.size * np.dtype("float32").itemsize
    memory = np.empty(size + 64, "u1")
    aligned = memory[-memory.ctypes.data % 64 :][:size].view("float32").reshape(array.shape)
    aligned[:] = array
    return tf.experimental.dlpack.from_dlpack(aligned.__dlpack__())
