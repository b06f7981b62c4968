"""Inference as traced graphs."""

import threading
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from zoo.backends.tensorflow.devices import replicas
from zoo.backends.tensorflow.tracing import Work, doing, trace

# A layer keeps state while it is called, so one thread traces at a time.
_TRACING = threading.RLock()


def compile_inference(model: Any, function: Callable[..., Any], *, one_token: bool = False) -> Callable[..., Any]:
    """`function` is traced at its first call, once for all sizes."""
    alone = not tf.distribute.has_strategy() and replicas(model) == 1
    # A step is a chain of hundreds of small operations, which the default executor hands from thread to thread.
    executor = "SINGLE_THREADED_EXECUTOR" if alone and len(tf.config.list_logical_devices()) == 1 else None
    graph: Any = None

    def run(*arguments: Any) -> Any:
        nonlocal graph
        if graph is None:
            with _TRACING, doing(Work.DECODING if one_token else Work.OTHER):
                graph = graph or trace(function, arguments)
        with tf.experimental.function_executor_type(executor):
            return graph(*arguments)

    return run
