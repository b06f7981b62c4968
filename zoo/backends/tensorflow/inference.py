"""Inference as traced graphs."""

import threading
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from zoo.backends import keras_internals
from zoo.backends.tensorflow.devices import replicas
from zoo.backends.tensorflow.tracing import Work, doing, trace

# A layer keeps state while it is called, so one thread traces at a time.
_TRACING = threading.RLock()


class _Traced:
    """Traces `function` at its first call, once for all sizes."""

    def __init__(self, function: Callable[..., Any], work: Work, executor: str | None) -> None:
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
                graph = trace(self._function, arguments)
                # The usual call checks each argument, which takes as long as a small model's step.
                self._run = keras_internals.unchecked_call(graph)
                self._graph = graph


def compile_inference(model: Any, function: Callable[..., Any], *, one_token: bool = False) -> Callable[..., Any]:
    # A step is a chain of hundreds of small operations, which the default executor hands from thread to thread.
    on_one_cpu = (
        len(tf.config.list_logical_devices()) == 1 and not tf.distribute.has_strategy() and replicas(model) == 1
    )
    executor = "SINGLE_THREADED_EXECUTOR" if on_one_cpu else None
    return _Traced(function, Work.DECODING if one_token else Work.OTHER, executor)
