"""The training step. Every worker is given the whole batch, and takes its share of the rows."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keras
import torch
from torch.optim.adam import adam

from zoo.backends import keras_internals
from zoo.backends.interface import Objective, Tensor
from zoo.backends.plain_optimizers import is_plain_adam
from zoo.backends.torch.compiled_loss import CompiledLoss
from zoo.backends.torch.workers import workers


class Step:
    """See `zoo.backends.interface.Step`. It keeps what Keras would find anew by a walk over all layers."""

    def __init__(self, model: Any, objective: Objective) -> None:
        self.model, self.objective, self.weights = model, objective, model.trainable_weights
        self._tensors = [weight.value for weight in self.weights]
        self._summed_loss = functools.partial(objective.summed_loss, training=True)
        self._compiled_loss = CompiledLoss(model, objective)
        self._has_chiefs_weights = False

    def train(self, batch: Any) -> dict[str, Tensor]:
        batch = _as_tensors(batch)
        divisor = self.objective.divisor(batch[2].sum())
        summed_loss = self._compiled_loss if self.model.jit_compile else self._summed_loss
        apply = self._prepare_to_apply()

        sums, gradients = self._gradients
        sums.zero_()
        total = torch.zeros_like(divisor)
        for parameter, gradient in zip(self._tensors, gradients, strict=True):
            parameter.grad = gradient
        for micro_batch in _micro_batches(batch, slice(workers.index, None, workers.count)):
            loss = summed_loss(*micro_batch) / divisor
            self.model.optimizer.scale_loss(loss).backward()
            total += loss.detach()
        workers.add_up(sums)
        workers.add_up(total)
        with torch.no_grad():
            apply(gradients)
        return self.objective.record(total, divisor)

    def test(self, batch: Any) -> dict[str, Tensor]:
        batch = _as_tensors(batch)
        divisor = self.objective.divisor(batch[2].sum())
        losses = [self.objective.summed_loss(*part, training=False) for part in _micro_batches(batch, slice(None))]
        return self.objective.record(sum(losses) / divisor, divisor)

    @functools.cached_property
    def _gradients(self) -> tuple[Tensor, list[Tensor]]:
        """One tensor for all gradients, which workers sum in one exchange, and each weight's part of it.

        A CUDA graph overwrites its results when it runs again, so the sums need memory of their own.
        """
        sizes = [parameter.numel() for parameter in self._tensors]
        sums = self._tensors[0].new_zeros(sum(sizes))
        for parameter in self._tensors:
            parameter.grad_dtype = sums.dtype  # a user's layer may have another
        parts = zip(sums.split(sizes), self._tensors, strict=True)
        return sums, [part.view(parameter.shape) for part, parameter in parts]

    @functools.cached_property
    def _moments(self) -> list[list[Tensor]] | None:
        """Adam's two, if torch's fused Adam can stand in for the optimizer."""
        optimizer = self.model.optimizer
        if not is_plain_adam(optimizer, self.weights) or not all(map(_suits_fused_adam, self._tensors)):
            return None
        return [[moment.value for moment in kind] for kind in keras_internals.adam_moments(optimizer)]

    def _prepare_to_apply(self) -> Callable[[list[Tensor]], None]:
        """The rate is worked out before the gradients, as Keras's scalars would wait for a busy GPU."""
        optimizer = self.model.optimizer
        if self._moments is None:
            return lambda gradients: optimizer.apply(gradients, self.weights)
        moments, rate = self._moments, keras.ops.convert_to_tensor(optimizer.learning_rate, "float32")
        step = optimizer.iterations.value.data.add_(1).float()
        # Keras corrects for the moments' bias in the rate, so that ε stays out of it. torch is told of a step so late
        # that it corrects nothing.
        rate = rate.detach() * (1 - optimizer.beta_2**step).sqrt() / (1 - optimizer.beta_1**step)
        late = [torch.full_like(rate, 1e9)] * len(self._tensors)
        settings = {"beta1": optimizer.beta_1, "beta2": optimizer.beta_2, "eps": optimizer.epsilon, "lr": rate}
        settings |= {"fused": True, "amsgrad": False, "weight_decay": 0.0, "maximize": False}
        return lambda gradients: adam(self._tensors, gradients, *moments, [], late, **settings)

    def run(self, batches: Iterable[Any]) -> list[dict[str, Any]]:
        if not self._has_chiefs_weights:
            workers.copy_chiefs([weight.value for weight in self.model.weights])
            self._has_chiefs_weights = True
        logs = []
        for batch in batches:
            self.objective.reset()
            logs.append(self.model.train_step(batch))
        return [{name: value.tolist() for name, value in of_batch.items()} for of_batch in logs]


def _suits_fused_adam(parameter: Tensor) -> bool:
    return parameter.is_contiguous() and parameter.dtype == torch.float32


def _as_tensors(batch: Any) -> Any:
    inputs, labels, weights = batch
    as_tensor = keras.ops.convert_to_tensor
    return {name: as_tensor(array) for name, array in inputs.items()}, as_tensor(labels), as_tensor(weights)


def _micro_batches(batch: Any, rows: slice) -> Iterator[Any]:
    inputs, labels, weights = batch
    for index in range(labels.shape[1]):
        yield {name: tensor[rows, index] for name, tensor in inputs.items()}, labels[rows, index], weights[rows, index]
