"""Inference, without gradients. Work on shapes that come again is played from a recording."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import keras
import optree  # on torch, keras.tree takes as long as a small model's step
import torch

from zoo.backends import keras_internals
from zoo.backends.torch.recording import Recording

_MOST_SHAPES = 128
_OURS = ("zoo.", "keras.")


@dataclasses.dataclass
class _Shape:
    """What is known of the calls with arguments of one shape."""

    calls: int = 0
    recording: Recording | None = None
    outputs: Any = None  # how they are nested


def compile_inference(model: Any, function: Callable[..., Any], *, one_token: bool = False) -> Callable[..., Any]:
    layers = keras_internals.sublayers(model)
    known = functools.lru_cache(_MOST_SHAPES)(lambda _: _Shape())

    @torch.no_grad()
    def run(*arguments: Any) -> Any:
        leaves, nesting = optree.tree_flatten(arguments)
        inputs = [x if isinstance(x, torch.Tensor) else keras.ops.convert_to_tensor(x) for x in leaves]
        if any(map(_runs_users_code, layers)):
            return function(*nesting.unflatten(inputs))
        shape = known(tuple((x.shape, x.dtype, x.device) for x in inputs))
        if shape.recording is not None:
            return shape.outputs.unflatten(shape.recording.play(inputs))
        arguments = nesting.unflatten(inputs)
        shape.calls += 1
        if shape.calls != 2:  # in a large batch, most shapes come only once
            return function(*arguments)
        with Recording(inputs) as recording:
            outputs = function(*arguments)
        recording.finish(optree.tree_leaves(outputs))
        if recording.is_whole:
            shape.outputs = optree.tree_structure(outputs)
            shape.recording = recording
        return outputs

    return run


def _runs_users_code(layer: Any) -> bool:
    """On torch that may be any Python, which a recording would leave out."""
    is_patched = "call" in vars(layer) or "attend" in vars(layer)
    return is_patched or keras_internals.has_torch_hooks(layer) or not type(layer).__module__.startswith(_OURS)
