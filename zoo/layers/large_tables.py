"""A multilingual model's token table can be half of it, so loading makes no copy of one that it can do without."""

import contextlib
import contextvars
from collections.abc import Iterator

import keras
import numpy as np

from zoo.backends import Tensor, kernel

_WILL_BE_FILLED = contextvars.ContextVar("will_be_filled", default=False)


@contextlib.contextmanager
def tables_to_be_filled() -> Iterator[None]:
    """Tables that are made here take no memory until `TiedEmbedding.fill` or `load_weights` gives them their values."""
    token = _WILL_BE_FILLED.set(True)
    try:
        yield
    finally:
        _WILL_BE_FILLED.reset(token)


def will_be_filled() -> bool:
    return _WILL_BE_FILLED.get()


@kernel
def as_array(variable: keras.Variable) -> np.ndarray:
    """A float32 variable's value, only to be read. On a CPU it is no copy."""
    return np.asarray(variable.value)


@kernel
def as_tensor(array: np.ndarray) -> Tensor:
    """With one copy at most."""
    return keras.ops.convert_to_tensor(array, "float32")
