"""Traces graphs, and tells the kernels what kind of work the graph is for."""

import contextlib
import contextvars
import enum
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from zoo.backends import keras_internals


class Work(enum.Enum):
    XLA = enum.auto()  # the compiler chooses the kernels
    DECODING = enum.auto()
    OTHER = enum.auto()


current_work = contextvars.ContextVar("current_work", default=Work.OTHER)


@contextlib.contextmanager
def doing(work: Work) -> Iterator[None]:
    token = current_work.set(work)
    try:
        yield
    finally:
        current_work.reset(token)


def trace(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """`function` of nests of arrays, as one graph for all batches and lengths."""
    signature = tf.nest.map_structure(_of_any_size, arguments)
    graph = tf.function(function, autograph=False).get_concrete_function(*signature)
    # The usual call checks each argument and each weight, which takes as long as a small model's step.
    call = keras_internals.unchecked_call(graph)

    def run(*arguments: Any) -> Any:
        tensors = [x if isinstance(x, tf.Tensor) else tf.constant(x) for x in tf.nest.flatten(arguments)]
        return keras.tree.pack_sequence_as(graph.structured_outputs, list(call(*tensors)))

    return run


def _of_any_size(x: Any) -> tf.TensorSpec:
    """Keys and values, `(batch, heads, length, dim)`, keep their heads and their width. No array is one of those."""
    is_cached = isinstance(x, tf.Tensor) and len(x.shape) == 4
    shape = [None, x.shape[1], None, x.shape[3]] if is_cached else [None] * len(x.shape)
    return tf.TensorSpec(shape, tf.as_dtype(x.dtype))
