"""Inference as compiled, pure functions."""

from collections.abc import Callable
from typing import Any

import jax
import keras

from zoo.backends import keras_internals
from zoo.backends.interface import Tensor


def compile_inference(model: Any, function: Callable[..., Any], *, one_token: bool = False) -> Callable[..., Any]:
    """The weights are arguments of the compiled function, so that it follows their changes."""
    weights = model.weights

    def pure(values: list[Tensor], *arguments: Any) -> Any:
        with keras.StatelessScope(list(zip(weights, values, strict=True))):
            return function(*arguments)

    compiled = jax.jit(pure, donate_argnums=1 if one_token else ())
    return lambda *arguments: compiled(keras_internals.jax_values(weights), *arguments)
