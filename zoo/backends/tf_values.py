"""Tells TensorFlow's tensors and datasets from other values, on any backend, and without loading TensorFlow."""

import importlib
import sys
from typing import Any

from zoo.errors import MissingExtraError


def _tensorflow() -> Any:
    """None unless the program has loaded it, and until then no value can be TensorFlow's."""
    return sys.modules.get("tensorflow")


def is_tracing() -> bool:
    """Whether this code runs inside `tf.data` or `tf.function`."""
    tf = _tensorflow()
    return tf is not None and not tf.executing_eagerly()


def is_dataset(value: Any) -> bool:
    tf = _tensorflow()
    return tf is not None and isinstance(value, tf.data.Dataset)


def to_python(value: Any) -> Any:
    """Any backend's tensors, and arrays, as nested lists; anything else as it is."""
    if (tf := _tensorflow()) is not None:
        if isinstance(value, tf.RaggedTensor):
            return value.to_list()
        if isinstance(value, tf.Tensor):
            value = value.numpy()
    return value.tolist() if hasattr(value, "tolist") else value


def datasets() -> Any:
    """The module that reads and makes `tf.data` datasets."""
    return importlib.import_module("zoo.backends.tensorflow.datasets")


def text_graph() -> Any:
    """The module that handles text inside `tf.data`."""
    try:
        return importlib.import_module("zoo.backends.tensorflow.text")
    except ImportError as error:
        raise MissingExtraError(
            "Tokenising inside tf.data needs tensorflow-text, which is not installed. Give fit the text itself."
        ) from error
