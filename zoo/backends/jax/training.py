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
from zoo.backends.stateless import call_with


def _sum_over_micro_batches(model: Any, objective: Objective, batch: Any, add: Callable[..., Any], start: Any) -> Any:
    """`add(sums, micro_batch)` for each in turn. Every micro-batch is spread over all devices."""
    if batch[1].ndim == 2:
        batch = _split(batch, replicas(model), objective.tokens_at_once)
        count = batch[1].shape[1]
    else:  # the last ones are empty
        count = batch[0]["decoder_padding_mask"].any(axis=(0, 2)).sum()
    return jax.lax.fori_loop(0, count, lambda index, sums: add(sums, jax.tree.map(lambda x: x[:, index], batch)), start)


def _split(batch: Any, devices: int, tokens_at_once: int) -> Any:
    """From `(rows, length)` to `(rows, micro-batches, length)`, as a packed batch is."""
    inputs, labels, _ = batch
    per_device = -(-labels.shape[0] // devices)
    length = max(inputs["encoder_token_ids"].shape[1], labels.shape[1])
    count = -(-per_device // max(1, tokens_at_once // length))
    rows = -(-per_device // count) * devices
    return jax.tree.map(lambda x: jnp.pad(x, ((0, rows * count - len(x)), (0, 0))).reshape(rows, count, -1), batch)


def _loss(
    model: Any, objective: Objective, divisor: Tensor, training: bool, trainable: Any, others: Any, piece: Any
) -> Any:
    """One micro-batch's share of the loss, and the new state of the frozen variables and metrics."""
    variables = model.trainable_variables + model.non_trainable_variables + model.metrics_variables
    loss, values = call_with(variables, [*trainable, *others], lambda: objective.summed_loss(*piece, training=training))
    return loss / divisor, values[len(trainable) :]


def _record(model: Any, objective: Objective, loss: Tensor, divisor: Tensor, others: list[Tensor]) -> Any:
    count = len(model.non_trainable_variables)
    logs, metrics = call_with(model.metrics_variables, others[count:], lambda: objective.record(loss, divisor))
    return logs, others[:count], metrics


def train_step(model: Any, objective: Objective, state: Any, batch: Any) -> Any:
    trainable, frozen, slots, metrics = state
    divisor = objective.divisor(batch[2].sum())
    scale, _ = call_with(model.optimizer.variables, slots, lambda: model.optimizer.scale_loss(jnp.ones(())))

    def add(carry: Any, piece: Any) -> Any:
        total, gradients, others = carry
        share = functools.partial(_loss, model, objective, divisor, True, others=others, piece=piece)
        loss, pull_back, others = jax.vjp(share, trainable, has_aux=True)
        return (total + loss, jax.tree.map(jnp.add, gradients, pull_back(scale)[0]), others)

    start = (jnp.zeros(()), jax.tree.map(jnp.zeros_like, trainable), [*frozen, *metrics])
    loss, gradients, others = _sum_over_micro_batches(model, objective, batch, add, start)
    trainable, slots = model.optimizer.stateless_apply(slots, gradients, trainable)
    logs, frozen, metrics = _record(model, objective, loss, divisor, others)
    return logs, (trainable, frozen, slots, metrics)


def test_step(model: Any, objective: Objective, state: Any, batch: Any) -> Any:
    trainable, frozen, metrics = state
    divisor = objective.divisor(batch[2].sum())

    def add(carry: Any, piece: Any) -> Any:
        total, others = carry
        loss, others = _loss(model, objective, divisor, False, trainable, others, piece)
        return total + loss, others

    loss, others = _sum_over_micro_batches(model, objective, batch, add, (jnp.zeros(()), [*frozen, *metrics]))
    logs, frozen, metrics = _record(model, objective, loss, divisor, others)
    return logs, (trainable, frozen, metrics)


def compile_update(model: Any) -> Callable[[Any], dict[str, Any]]:
    if workers.mesh is not None:
        return workers.compile_update(model)
    return lambda batch: keras.Model.train_on_batch(model, *batch, return_dict=True)


def sync(model: Any) -> None:
    """During `fit` the weights live outside the model; this brings them back."""
    keras_internals.sync_jax_state(model)
