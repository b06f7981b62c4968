"""A micro-batch's loss under `torch.compile`, which on CUDA replays it and its gradient as CUDA graphs.

The compiler cannot follow Keras's Python, so it is given the plain graph of torch's operations that one call makes.
"""

import contextvars
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx

from zoo.backends.interface import Objective, Tensor
from zoo.backends.stateless import call_with

is_tracing = contextvars.ContextVar("is_tracing", default=False)


class CompiledLoss:
    """`objective.summed_loss` in training. It moves the seeds and the metrics on, as that does."""

    def __init__(self, model: Any, objective: Objective) -> None:
        self._objective = objective
        self._variables = model.trainable_variables + model.non_trainable_variables + model.metrics_variables
        self._values = [variable.value for variable in self._variables]
        weights = set(map(id, model.weights))
        self._is_state = [id(variable) not in weights for variable in self._variables]
        self._for_shapes: dict[tuple[Any, ...], Any] = {}

    def __call__(self, inputs: dict[str, Tensor], labels: Tensor, weights: Tensor) -> Tensor:
        # The backward pass draws dropout's masks again, and so needs a copy of the seeds as they were.
        values = [x.clone() if is_state else x for x, is_state in zip(self._values, self._is_state, strict=True)]
        tensors = [x.contiguous() for x in (*inputs.values(), labels, weights)]
        shapes = tuple(x.shape for x in tensors)
        if shapes not in self._for_shapes:
            self._for_shapes[shapes] = self._compile(values, tensors, list(inputs))
        torch.compiler.cudagraph_mark_step_begin()  # the micro-batch before this one is done with
        loss, changed = self._for_shapes[shapes](values, tensors)
        for index, value in changed.items():
            self._values[index].data.copy_(value)
        return loss

    def _compile(self, values: list[Tensor], tensors: list[Tensor], names: list[str]) -> Any:
        def pure(values: list[Tensor], tensors: list[Tensor]) -> tuple[Tensor, dict[int, Tensor]]:
            *inputs, labels, weights = tensors
            batch = dict(zip(names, inputs, strict=True)), labels, weights
            loss, after = call_with(self._variables, values, lambda: self._objective.summed_loss(*batch, training=True))
            changed = [index for index, value in enumerate(values) if after[index] is not value]
            return loss, {index: after[index].detach() for index in changed}

        token = is_tracing.set(True)
        try:
            graph = make_fx(pure, pre_dispatch=True)(values, tensors)
        finally:
            is_tracing.reset(token)
        graph.graph.eliminate_dead_code()  # such as the questions about dtypes
        graph.recompile()
        mode = "reduce-overhead" if tensors[0].is_cuda else None
        return torch.compile(graph, dynamic=False, fullgraph=True, mode=mode)
