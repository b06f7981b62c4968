"""The training step, as a pure function of the model's state. XLA compiles all of it, the optimizer included."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import keras
from jax.sharding import NamedSharding, PartitionSpec

from zoo.backends import keras_internals
from zoo.backends.interface import Objective, Tensor
from zoo.backends.jax.workers import workers
from zoo.backends.stateless import call_with


class Step:
    """See `zoo.backends.interface.Step`. A state is lists of values, in the order that Keras's trainer has them."""

    def __init__(self, model: Any, objective: Objective) -> None:
        self.model, self.objective = model, objective
        self._update: Callable[..., Any] | None = None

    def train(self, state: Any, batch: Any) -> Any:
        trainable, frozen, slots, metrics = state
        optimizer, divisor = self.model.optimizer, self.objective.divisor(batch[2].sum())
        scale, _ = call_with(optimizer.variables, slots, lambda: optimizer.scale_loss(jnp.ones(())))

        def add(sums: Any, micro_batch: Any) -> Any:
            total, gradients, others = sums
            share = functools.partial(self._loss, others=others, micro_batch=micro_batch, training=True)
            loss, pull_back, others = jax.vjp(share, trainable, has_aux=True)
            return total + loss, jax.tree.map(jnp.add, gradients, pull_back(scale / divisor)[0]), others

        start = (jnp.zeros(()), jax.tree.map(jnp.zeros_like, trainable), [*frozen, *metrics])
        loss, gradients, others = _over_micro_batches(add, start, batch)
        trainable, slots = optimizer.stateless_apply(slots, gradients, trainable)
        logs, frozen, metrics = self._record(loss / divisor, divisor, others)
        return logs, (trainable, frozen, slots, metrics)

    def test(self, state: Any, batch: Any) -> Any:
        trainable, frozen, metrics = state
        divisor = self.objective.divisor(batch[2].sum())

        def add(sums: Any, micro_batch: Any) -> Any:
            total, others = sums
            loss, others = self._loss(trainable, others, micro_batch, training=False)
            return total + loss, others

        loss, others = _over_micro_batches(add, (jnp.zeros(()), [*frozen, *metrics]), batch)
        logs, frozen, metrics = self._record(loss / divisor, divisor, others)
        return logs, (trainable, frozen, metrics)

    def _loss(self, trainable: list[Tensor], others: list[Tensor], micro_batch: Any, *, training: bool) -> Any:
        """One micro-batch's summed loss, and the new values of the frozen variables and the metrics."""
        model, loss_of = self.model, functools.partial(self.objective.summed_loss, *micro_batch, training=training)
        variables = model.trainable_variables + model.non_trainable_variables + model.metrics_variables
        loss, values = call_with(variables, [*trainable, *others], loss_of)
        return loss, values[len(trainable) :]

    def _record(self, loss: Tensor, divisor: Tensor, others: list[Tensor]) -> Any:
        count, record = len(self.model.non_trainable_variables), functools.partial(self.objective.record, loss, divisor)
        logs, metrics = call_with(self.model.metrics_variables, others[count:], record)
        return logs, others[:count], metrics

    def run(self, batches: Iterable[Any]) -> list[dict[str, Any]]:
        keras_internals.sync_state(self.model)
        state = workers.to_all(tuple(map(keras_internals.jax_values, self._variables)))
        self._update = self._update or self._compile(state)
        logs = []
        try:
            for batch in batches:
                of_batch, state = self._update(state, _spread(batch))
                logs.append(of_batch)
        finally:  # each update takes over the memory of the state before it
            for variables, values in zip(self._variables, workers.to_local(state), strict=True):
                keras_internals.set_jax_values(variables, values)
        return jax.tree.map(lambda value: value.tolist(), workers.to_local(logs))

    @functools.cached_property
    def _variables(self) -> list[list[keras.Variable]]:
        model = self.model
        return [
            model.trainable_variables,
            model.non_trainable_variables,
            model.optimizer.variables,
            model.metrics_variables,
        ]

    def _compile(self, state: Any) -> Callable[..., Any]:
        def update(state: Any, batch: Any) -> Any:
            _, metrics = call_with(self.model.metrics_variables, state[-1], self.objective.reset)
            return self.model.train_step((*state[:-1], metrics), batch)

        if self.model.run_eagerly or not self.model.jit_compile:
            return update
        where_it_is = None if _by_rows() is None else (None, jax.tree.map(lambda array: array.sharding, state))
        return jax.jit(update, donate_argnums=0, out_shardings=where_it_is)


def _over_micro_batches(add: Callable[[Any, Any], Any], start: Any, batch: Any) -> Any:
    """`add(sums, micro_batch)` for each in turn. Every micro-batch is spread over all devices."""

    def add_one(index: Tensor, sums: Any) -> Any:
        return add(sums, jax.tree.map(lambda array: array[:, index], batch))

    count = batch[1].shape[1]
    return add_one(0, start) if count == 1 else jax.lax.fori_loop(0, count, add_one, start)


def _by_rows() -> NamedSharding | None:
    """How a batch is shared among the devices, if there are several."""
    if workers.mesh is not None:
        return NamedSharding(workers.mesh, PartitionSpec("rows"))
    distribution = keras.distribution.distribution()
    return distribution and distribution.get_data_layout((None,)).backend_layout


def _spread(batch: Any) -> Any:
    """Every worker has the whole batch, and each device takes its rows."""
    if (sharding := _by_rows()) is None:
        return batch
    return jax.tree.map(lambda array: jax.make_array_from_callback(array.shape, sharding, array.__getitem__), batch)
