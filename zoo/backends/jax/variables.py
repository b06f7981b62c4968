"""Moves a large variable's value in and out, with as few copies as may be."""

from typing import Any

import numpy as np
from keras import ops


def as_array(variable: Any) -> np.ndarray:
    return np.asarray(variable.value)


def as_tensor(array: np.ndarray) -> Any:
    return ops.convert_to_tensor(array, "float32")
