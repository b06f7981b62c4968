"""JAX: kernels, and the training step as a pure function of the model's state."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import keras

from zoo.backends import Tensor
from zoo.backends.random_bits import dropout_levels

STATIC_SHAPES = True


def project(rows: Tensor, kernel: Tensor, bias: Tensor | None, *, training: bool) -> Tensor:
    return rows @ kernel if bias is None else rows @ kernel + bias


def matmul(left: Tensor, right: Tensor, transposed: bool = False, *, one_step: bool = False) -> Tensor:
    return left @ (jnp.swapaxes(right, -1, -2) if transposed else right)


def softmax(scores: Tensor, *, one_step: bool) -> Tensor:
    return jax.nn.softmax(scores)


def take_rows(tensor: Tensor, rows: Tensor) -> Tensor:
    return tensor[rows]


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float, *, training: bool) -> Tensor:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + epsilon) * gamma + beta


def dropout(x: Tensor, rate: float, seed_generator: Any) -> Tensor:
    # The mask is drawn for the whole batch, so each device's share differs.
    *leading, width = x.shape
    words = jax.random.bits(jax.random.wrap_key_data(seed_generator.next()), (*leading, (width + 1) // 2), "uint32")
    draws = jax.lax.bitcast_convert_type(words, "int16").reshape(*leading, -1)[..., :width]
    threshold, scale = dropout_levels(rate)
    return jnp.where(draws >= threshold, x * scale, 0)


def logsumexp_of_product(rows: Tensor, table: Tensor, likely: Tensor) -> Tensor:
    return jax.nn.logsumexp((rows @ table.T).astype("float32"), axis=-1)


def inference(model: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles `function` with the weights as arguments, so that it follows their changes."""
    weights = model.weights

    @jax.jit
    def pure(values: list[Tensor], arguments: tuple[Any, ...]) -> Any:
        with keras.StatelessScope(list(zip(weights, values, strict=True))):
            return function(*arguments)

    return lambda *arguments: pure([weight.value for weight in weights], arguments)


def _micro_batches(model: Any, batch: Any) -> Any:
    """The batch with a leading axis of micro-batches, each of them spread over all devices."""
    inputs, labels, _ = batch
    devices = replicas(model)
    per_device = -(-labels.shape[0] // devices)
    length = max(inputs["encoder_token_ids"].shape[1], labels.shape[1])
    pieces = -(-per_device // max(1, model.micro_batch_tokens // length))
    rows = -(-per_device // pieces) * devices

    def split(x: Tensor) -> Tensor:
        x = jnp.pad(x, ((0, rows * pieces - x.shape[0]), (0, 0)))
        return x.reshape(rows, pieces, -1).swapaxes(0, 1)

    return jax.tree.map(split, batch)


def _stateless(variables: list[Any], values: list[Tensor], function: Callable[[], Any]) -> tuple[Any, list[Tensor]]:
    """Runs `function` with `variables` holding `values`; gives its result and their new values."""
    with keras.StatelessScope(list(zip(variables, values, strict=True))) as state:
        result = function()
    return result, [state.get_current_value(variable) for variable in variables]


def _loss(model: Any, divisor: Tensor, training: bool, trainable: Any, others: Any, piece: Any) -> Any:
    """One micro-batch's share of the loss, and the new state of the frozen variables and metrics."""
    variables = model.trainable_variables + model.non_trainable_variables + model.metrics_variables
    loss, values = _stateless(variables, [*trainable, *others], lambda: model.summed_loss(*piece, training=training))
    return loss / divisor, values[len(trainable) :]


def _record(model: Any, loss: Tensor, divisor: Tensor, others: list[Tensor]) -> Any:
    count = len(model.non_trainable_variables)
    logs, metrics = _stateless(model.metrics_variables, others[count:], lambda: model.record_loss(loss, divisor))
    return logs, others[:count], metrics


def train_step(model: Any, state: Any, batch: Any) -> Any:
    trainable, frozen, slots, metrics = state
    divisor = model.loss_divisor(batch[2].sum())
    scale, _ = _stateless(model.optimizer.variables, slots, lambda: model.optimizer.scale_loss(jnp.ones(())))

    def add(carry: Any, piece: Any) -> Any:
        total, gradients, others = carry
        share = functools.partial(_loss, model, divisor, True, others=others, piece=piece)
        loss, pull_back, others = jax.vjp(share, trainable, has_aux=True)
        return (total + loss, jax.tree.map(jnp.add, gradients, pull_back(scale)[0]), others), None

    start = (jnp.zeros(()), jax.tree.map(jnp.zeros_like, trainable), [*frozen, *metrics])
    (loss, gradients, others), _ = jax.lax.scan(add, start, _micro_batches(model, batch))
    trainable, slots = model.optimizer.stateless_apply(slots, gradients, trainable)
    logs, frozen, metrics = _record(model, loss, divisor, others)
    return logs, (trainable, frozen, slots, metrics)


def test_step(model: Any, state: Any, batch: Any) -> Any:
    trainable, frozen, metrics = state
    divisor = model.loss_divisor(batch[2].sum())

    def measure(others: Any, piece: Any) -> Any:
        loss, others = _loss(model, divisor, False, trainable, others, piece)
        return others, loss

    others, losses = jax.lax.scan(measure, [*frozen, *metrics], _micro_batches(model, batch))
    logs, frozen, metrics = _record(model, losses.sum(), divisor, others)
    return logs, (trainable, frozen, metrics)


def train_on_batch(model: Any) -> Callable[[Any], dict[str, Any]]:
    return lambda batch: keras.Model.train_on_batch(model, *batch, return_dict=True)


def replicas(model: Any) -> int:
    distribution = keras.distribution.distribution()
    return 1 if distribution is None else distribution.device_mesh.devices.size


def scope(model: Any) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext()


def sync(model: Any) -> None:
    """During `fit` the weights live outside the model; this brings them back."""
    model.jax_state_sync()


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, jax.errors.JaxRuntimeError) and "RESOURCE_EXHAUSTED" in str(error)
