"""Inference, without recording gradients."""

from collections.abc import Callable
from typing import Any

import keras
import torch


def compile_inference(model: Any, function: Callable[..., Any], *, one_token: bool = False) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        with torch.no_grad():
            return function(*keras.tree.map_structure(keras.ops.convert_to_tensor, arguments))

    return run
