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
from zoo.backends.users_code import runs_users_code

_MOST_SHAPES = 128


@dataclasses.dataclass
class _Shape:
    """What is known of the calls with arguments of one shape."""

    calls: int = 0
    recording: Recording | None = None
    outputs: Any = None  # how they are nested


def compile_inference(model: Any, function: Callable[..., Any], *, one_token: bool = False) -> Callable[..., Any]:
    may_record = not any(map(runs_users_code, keras_internals.sublayers(model)))
    known = functools.lru_cache(_MOST_SHAPES)(lambda _: _Shape())

    @torch.inference_mode()
    def run(*arguments: Any) -> Any:
        leaves, nesting = optree.tree_flatten(arguments)
        inputs = [x if isinstance(x, torch.Tensor) else keras.ops.convert_to_tensor(x) for x in leaves]
        if not may_record:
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
