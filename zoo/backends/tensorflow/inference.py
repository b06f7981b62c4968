"""Inference as traced graphs."""

import collections
import threading
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from zoo.backends import keras_internals
from zoo.backends.tensorflow.devices import replicas
from zoo.backends.tensorflow.tracing import Work, doing, trace
from zoo.backends.users_code import runs_users_code

# A layer keeps state while it is called, so one thread traces at a time.
_TRACING = threading.RLock()
FIXED_SHAPES_UP_TO = 4
# XLA takes a second or two over a shape, and then saves about a millisecond in each call on so few sentences.
_CALLS_BEFORE_XLA = 200
# Counts start afresh after so many calls. A server would otherwise come to compile, and keep, every rare shape.
_CALLS_COUNTED = 2000


class _Graph:
    """`function`, traced at its first call, once for all sizes."""

    def __init__(self, function: Callable[..., Any], work: Work, executor: str | None = None) -> None:
        self._function, self._work, self._executor = function, work, executor
        self._graph: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._graph is None:
            self._trace(arguments)
        tensors = [x if isinstance(x, tf.Tensor) else tf.constant(x) for x in tf.nest.flatten(arguments)]
        with tf.experimental.function_executor_type(self._executor):
            outputs = self._run(*tensors)
        return keras.tree.pack_sequence_as(self._graph.structured_outputs, list(outputs))

    def _trace(self, arguments: tuple[Any, ...]) -> None:
        with _TRACING, doing(self._work):
            if self._graph is None:
                graph = trace(self._function, arguments, jit_compile=self._work is Work.XLA)
                # The usual call checks each argument, which takes as long as a small model's step.
                self._run = keras_internals.unchecked_call(graph)
                self._graph = graph


def compile_inference(model: Any, function: Callable[..., Any], *, one_token: bool = False) -> Callable[..., Any]:
    alone = not tf.distribute.has_strategy() and replicas(model) == 1
    # A step is a chain of hundreds of small operations, which the default executor hands from thread to thread.
    executor = "SINGLE_THREADED_EXECUTOR" if alone and len(tf.config.list_logical_devices()) == 1 else None
    plain = _Graph(function, Work.DECODING if one_token else Work.OTHER, executor)
    # In half precision XLA rounds otherwise, by enough to change a translation.
    if not alone or model.compute_dtype != "float32" or any(map(runs_users_code, keras_internals.sublayers(model))):
        return plain
    with_xla = _Graph(function, Work.XLA)
    calls: collections.Counter[Any] = collections.Counter()
    frequent: set[Any] = set()

    def run(*arguments: Any) -> Any:
        tensors = tf.nest.flatten(arguments)
        if tensors[0].shape[0] > FIXED_SHAPES_UP_TO:
            return plain(*arguments)
        shapes = tuple(tuple(x.shape) for x in tensors)
        if shapes not in frequent:
            if calls.total() >= _CALLS_COUNTED:
                calls.clear()
            calls[shapes] += 1
            if calls[shapes] <= _CALLS_BEFORE_XLA:
                return plain(*arguments)
            frequent.add(shapes)
        return with_xla(*arguments)

    return run
