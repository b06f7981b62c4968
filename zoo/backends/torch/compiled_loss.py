"""A micro-batch's loss under `torch.compile`.

The compiler cannot follow Keras's Python, so it is given the plain graph of torch's operations that one call makes.
"""

import contextvars
import weakref
from typing import Any

import keras
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from zoo.backends.interface import Objective, Tensor
from zoo.backends.stateless import call_with

is_tracing = contextvars.ContextVar("is_tracing", default=False)
# For each objective, a function for each shape of its inputs.
_compiled: weakref.WeakKeyDictionary[Objective, dict[Any, Any]] = weakref.WeakKeyDictionary()


class CompiledLoss:
    """`objective.summed_loss` in training. It moves the seeds and the metrics on, as that does."""

    def __init__(self, model: Any, objective: Objective) -> None:
        self._objective = objective
        self._state = model.non_trainable_variables + model.metrics_variables
        self._variables = self._state + model.trainable_variables

    def __call__(self, piece: Any) -> Tensor:
        values = [variable.value for variable in self._variables]
        tensors = [x.contiguous() for x in keras.tree.flatten(piece)]
        functions, shapes = _compiled.setdefault(self._objective, {}), tuple(x.shape for x in tensors)
        if shapes not in functions:
            functions[shapes] = self._compile(values, tensors, piece)
        loss, changed = functions[shapes](values, tensors)
        for index, value in changed.items():
            self._state[index].assign(value)
        return loss

    def _compile(self, values: list[Tensor], tensors: list[Tensor], like: Any) -> Any:
        def pure(values: list[Tensor], tensors: list[Tensor]) -> tuple[Tensor, dict[int, Tensor]]:
            piece = keras.tree.pack_sequence_as(like, tensors)
            loss, after = call_with(self._variables, values, lambda: self._objective.summed_loss(*piece, training=True))
            changed = [index for index in range(len(self._state)) if after[index] is not values[index]]
            return loss, {index: after[index].detach() for index in changed}

        token = is_tracing.set(True)
        try:
            graph = make_fx(pure, pre_dispatch=True)(values, tensors)
        finally:
            is_tracing.reset(token)
        graph.graph.eliminate_dead_code()  # such as the questions about dtypes
        graph.recompile()
        return torch.compile(graph, dynamic=False, fullgraph=True)
