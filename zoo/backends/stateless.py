"""Keras's variables as a function's arguments and results, which is how a compiler wants them."""

from collections.abc import Callable
from typing import Any

import keras

from zoo.backends.interface import Tensor


def call_with(variables: list[Any], values: list[Tensor], function: Callable[[], Any]) -> tuple[Any, list[Tensor]]:
    """Runs `function` with `variables` holding `values`; gives its result and their new values."""
    with keras.StatelessScope(list(zip(variables, values, strict=True)), collect_losses=True) as state:
        result = function()
    return result, [state.get_current_value(variable) for variable in variables]
