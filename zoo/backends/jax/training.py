"""The training step, as a pure function of the model's state."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import keras

from zoo.backends import keras_internals
from zoo.backends.interface import Objective, Tensor
from zoo.backends.jax.devices import replicas
from zoo.backends.jax.workers import workers


def _micro_batches(model: Any, objective: Objective, batch: Any) -> Any:
    """The batch with a leading axis of micro-batches, each of them spread over all devices."""
    inputs, labels, _ = batch
    devices = replicas(model)
    per_device = -(-labels.shape[0] // devices)
    length = max(inputs["encoder_token_ids"].shape[1], labels.shape[1])
    pieces = -(-per_device // max(1, objective.tokens_at_once // length))
    rows = -(-per_device // pieces) * devices

    def split(x: Tensor) -> Tensor:
        x = jnp.pad(x, ((0, rows * pieces - x.shape[0]), (0, 0)))
        return x.reshape(rows, pieces, -1).swapaxes(0, 1)

    return jax.tree.map(split, batch)


def _stateless(variables: list[Any], values: list[Tensor], function: Callable[[], Any]) -> tuple[Any, list[Tensor]]:
    """Runs `function` with `variables` holding `values`; gives its result and their new values."""
    with keras.StatelessScope(list(zip(variables, values, strict=True)), collect_losses=True) as state:
        result = function()
    return result, [state.get_current_value(variable) for variable in variables]


def _loss(
    model: Any, objective: Objective, divisor: Tensor, training: bool, trainable: Any, others: Any, piece: Any
) -> Any:
    """One micro-batch's share of the loss, and the new state of the frozen variables and metrics."""
    variables = model.trainable_variables + model.non_trainable_variables + model.metrics_variables
    loss, values = _stateless(
        variables, [*trainable, *others], lambda: objective.summed_loss(*piece, training=training)
    )
    return loss / divisor, values[len(trainable) :]


def _record(model: Any, objective: Objective, loss: Tensor, divisor: Tensor, others: list[Tensor]) -> Any:
    count = len(model.non_trainable_variables)
    logs, metrics = _stateless(model.metrics_variables, others[count:], lambda: objective.record(loss, divisor))
    return logs, others[:count], metrics


def train_step(model: Any, objective: Objective, state: Any, batch: Any) -> Any:
    trainable, frozen, slots, metrics = state
    divisor = objective.divisor(batch[2].sum())
    scale, _ = _stateless(model.optimizer.variables, slots, lambda: model.optimizer.scale_loss(jnp.ones(())))

    def add(carry: Any, piece: Any) -> Any:
        total, gradients, others = carry
        share = functools.partial(_loss, model, objective, divisor, True, others=others, piece=piece)
        loss, pull_back, others = jax.vjp(share, trainable, has_aux=True)
        return (total + loss, jax.tree.map(jnp.add, gradients, pull_back(scale)[0]), others), None

    start = (jnp.zeros(()), jax.tree.map(jnp.zeros_like, trainable), [*frozen, *metrics])
    (loss, gradients, others), _ = jax.lax.scan(add, start, _micro_batches(model, objective, batch))
    trainable, slots = model.optimizer.stateless_apply(slots, gradients, trainable)
    logs, frozen, metrics = _record(model, objective, loss, divisor, others)
    return logs, (trainable, frozen, slots, metrics)


def test_step(model: Any, objective: Objective, state: Any, batch: Any) -> Any:
    trainable, frozen, metrics = state
    divisor = objective.divisor(batch[2].sum())

    def measure(others: Any, piece: Any) -> Any:
        loss, others = _loss(model, objective, divisor, False, trainable, others, piece)
        return others, loss

    others, losses = jax.lax.scan(measure, [*frozen, *metrics], _micro_batches(model, objective, batch))
    logs, frozen, metrics = _record(model, objective, losses.sum(), divisor, others)
    return logs, (trainable, frozen, metrics)


def compile_update(model: Any) -> Callable[[Any], dict[str, Any]]:
    if workers.mesh is not None:
        return workers.compile_update(model)
    return lambda batch: keras.Model.train_on_batch(model, *batch, return_dict=True)


def sync(model: Any) -> None:
    """During `fit` the weights live outside the model; this brings them back."""
    keras_internals.sync_jax_state(model)
