"""Moves a large variable's value in and out, with as few copies as may be."""

from typing import Any

import numpy as np
import tensorflow as tf

_ALIGNMENT = 64


def as_array(variable: Any) -> np.ndarray:
    return np.asarray(memoryview(tf.convert_to_tensor(variable.value)))


def as_tensor(array: np.ndarray) -> Any:
    """`convert_to_tensor` copies twice. TensorFlow can use memory as it is, but only if that is aligned."""
    size = array.size * np.dtype("float32").itemsize
    memory = np.empty(size + _ALIGNMENT, "u1")
    aligned = memory[-memory.ctypes.data % _ALIGNMENT :][:size].view("float32").reshape(array.shape)
    aligned[:] = array
    return tf.experimental.dlpack.from_dlpack(aligned.__dlpack__())
