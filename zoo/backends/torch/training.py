"""The training step. Every worker is given the whole batch, and takes its share of the rows."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
import torch

from zoo.backends.interface import Objective, Tensor
from zoo.backends.torch.compiled_loss import CompiledLoss
from zoo.backends.torch.dropout_seeds import seeds_on_host
from zoo.backends.torch.workers import workers


def _micro_batches(objective: Objective, batch: Any) -> Iterator[Any]:
    inputs, labels, weights = batch
    if labels.ndim == 3:
        parts: list[Any] = [(slice(None), index) for index in range(labels.shape[1])]
    else:
        length = max(inputs["encoder_token_ids"].shape[1], labels.shape[1])
        count = -(-labels.shape[0] // max(1, objective.tokens_at_once // length))
        parts = [slice(index, None, count) for index in range(count)]
    for part in parts:
        yield {name: x[part] for name, x in inputs.items()}, labels[part], weights[part]


def _summed_losses(model: Any, objective: Objective, batch: Any) -> Iterator[Tensor]:
    """Each micro-batch's, in training."""
    if model.jit_compile:
        yield from map(CompiledLoss(model, objective), _micro_batches(objective, batch))
        return
    with seeds_on_host(model):
        for piece in _micro_batches(objective, batch):
            yield objective.summed_loss(*piece, training=True)


def train_step(model: Any, objective: Objective, batch: Any) -> dict[str, Tensor]:
    batch = keras.tree.map_structure(keras.ops.convert_to_tensor, batch)
    divisor = objective.divisor(batch[2].sum())
    weights = model.trainable_weights
    own_rows = keras.tree.map_structure(lambda x: x[workers.index :: workers.count], batch)
    total = 0.0
    for weight in weights:
        weight.value.grad = None
    for summed in _summed_losses(model, objective, own_rows):
        loss = summed / divisor
        model.optimizer.scale_loss(loss).backward()
        total += loss.detach()
    # As on the other backends, a weight that the loss does not use has a gradient of zero.
    gradients = [
        torch.zeros_like(weight.value) if weight.value.grad is None else weight.value.grad for weight in weights
    ]
    total, *gradients = workers.sum([total, *gradients])
    with torch.no_grad():
        model.optimizer.apply(gradients, weights)
    return objective.record(total, divisor)


def test_step(model: Any, objective: Objective, batch: Any) -> dict[str, Tensor]:
    batch = keras.tree.map_structure(keras.ops.convert_to_tensor, batch)
    divisor = objective.divisor(batch[2].sum())
    summed = sum(objective.summed_loss(*piece, training=False) for piece in _micro_batches(objective, batch))
    return objective.record(summed / divisor, divisor)


def compile_update(model: Any) -> Callable[[Any], dict[str, Any]]:
    workers.copy_chiefs([weight.value for weight in model.weights])
    return lambda batch: keras.Model.train_on_batch(model, *batch, return_dict=True)


def sync(model: Any) -> None:
    """Variables are always current."""
