"""Whatever is particular to TensorFlow, JAX or torch. The model says what to compute, and the backend decides how.

`backend` is the package for the backend that Keras runs on; `interface.Backend` lists what each offers.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any, ParamSpec

from zoo.backends.interface import Backend, Tensor

__all__ = ["Tensor", "backend", "kernel"]

Arguments = ParamSpec("Arguments")
backend: Backend


def _current() -> Any:
    return importlib.import_module(f"zoo.backends.{importlib.import_module('keras').config.backend()}")


def __getattr__(name: str) -> Any:
    # Resolved on first use, so that a command can prepare the process before Keras loads.
    if name != "backend":
        raise AttributeError(f"module 'zoo.backends' has no attribute {name!r}")
    return _current()


def kernel(formula: Callable[Arguments, Tensor]) -> Callable[Arguments, Tensor]:
    """Marks a function of `keras.ops` that a backend may compute in a faster way, with the same result.

    The backend's function has the same name. It returns `NotImplemented` wherever the formula is as good.
    """
    faster = getattr(_current().kernels, formula.__name__, None)
    if faster is None:
        return formula

    @functools.wraps(formula)
    def compute(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Tensor:
        result = faster(*args, **kwargs)
        return formula(*args, **kwargs) if result is NotImplemented else result

    return compute
