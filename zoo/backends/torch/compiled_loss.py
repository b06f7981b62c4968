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
        self._variables = model.trainable_variables + model.non_trainable_variables + model.metrics_variables
        weights = set(map(id, model.weights))
        self._is_state = [id(variable) not in weights for variable in self._variables]

    def __call__(self, piece: Any) -> Tensor:
        # The backward pass draws dropout's masks again, and so needs a copy of the seeds as they were.
        pairs = zip(self._variables, self._is_state, strict=True)
        values = [variable.value.clone() if is_state else variable.value for variable, is_state in pairs]
        tensors = [x.contiguous() for x in keras.tree.flatten(piece)]
        functions, shapes = _compiled.setdefault(self._objective, {}), tuple(x.shape for x in tensors)
        if shapes not in functions:
            functions[shapes] = self._compile(values, tensors, piece)
        loss, changed = functions[shapes](values, tensors)
        for index, value in changed.items():
            self._variables[index].assign(value)
        return loss

    def _compile(self, values: list[Tensor], tensors: list[Tensor], like: Any) -> Any:
        def pure(values: list[Tensor], tensors: list[Tensor]) -> tuple[Tensor, dict[int, Tensor]]:
            piece = keras.tree.pack_sequence_as(like, tensors)
            loss, after = call_with(self._variables, values, lambda: self._objective.summed_loss(*piece, training=True))
            changed = [index for index, value in enumerate(values) if after[index] is not value]
            return loss, {index: after[index].detach() for index in changed}

        token = is_tracing.set(True)
        try:
            graph = make_fx(pure, pre_dispatch=True)(values, tensors)
        finally:
            is_tracing.reset(token)
        graph.graph.eliminate_dead_code()  # such as the questions about dtypes
        graph.recompile()
        return torch.compile(graph, dynamic=False, fullgraph=True)
