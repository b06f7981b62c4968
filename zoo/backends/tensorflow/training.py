"""A training step that is exact under `tf.distribute`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from zoo.backends import keras_internals
from zoo.backends.interface import Objective, Tensor
from zoo.backends.tensorflow.tracing import Work, doing, trace
from zoo.errors import ConfigError

_SUM = tf.distribute.ReduceOp.SUM


def _every(stride: Tensor, first: Tensor, batch: Any) -> Any:
    """Every `stride`-th row of the batch, from `first`."""
    return tf.nest.map_structure(lambda x: tf.ensure_shape(x[first::stride], [None] * x.shape.rank), batch)


def _micro_batches(objective: Objective, batch: Any) -> tuple[Tensor, Callable[[Tensor], Any]]:
    """How many there are in this replica's rows, and a function that gives each by its number."""
    inputs, labels, _ = batch
    if labels.shape.rank == 3:
        return tf.shape(labels)[1], lambda index: tf.nest.map_structure(lambda x: x[:, index], batch)
    length = tf.maximum(tf.shape(inputs["encoder_token_ids"])[1], tf.shape(labels)[1])
    most = tf.maximum(1, objective.tokens_at_once // length)
    count = (tf.shape(labels)[0] + most - 1) // most
    return count, lambda index: _every(count, index, batch)


def _sum_over_micro_batches(objective: Objective, batch: Any, function: Callable[[Any], Any], like: list[Any]) -> Any:
    """Sums `function` over the micro-batches, one at a time. Its results are shaped `like`."""
    count, micro_batch = _micro_batches(objective, batch)

    def add(index: Tensor, sums: list[Tensor]) -> Any:
        terms = function(micro_batch(index))
        # Adding the first to zeros would cost two passes over all the weights.
        return index + 1, tf.cond(index > 0, lambda: list(map(tf.add, sums, terms)), lambda: terms)

    start, shapes = [tf.zeros((), x.dtype) for x in like], (tf.TensorShape(()), [tf.TensorShape(None)] * len(like))
    _, sums = tf.while_loop(lambda index, _: index < count, add, (0, start), shapes, parallel_iterations=1)
    return [tf.ensure_shape(total, x.shape) for total, x in zip(sums, like, strict=True)]


def _all_sum(value: Any) -> Any:
    return tf.distribute.get_replica_context().all_reduce(_SUM, value)


def train_step(model: Any, objective: Objective, batch: Any) -> dict[str, Tensor]:
    optimizer, weights = model.optimizer, model.trainable_weights
    variables = [weight.value for weight in weights]
    divisor = objective.divisor(_all_sum(tf.reduce_sum(batch[2])))

    def loss_and_gradients(piece: Any) -> list[Tensor]:
        with tf.GradientTape() as tape, doing(Work.XLA if model.jit_compile else Work.TRAINING):
            loss = objective.summed_loss(*piece, training=True) / divisor
            scaled = optimizer.scale_loss(loss)
        gradients = tape.gradient(scaled, variables, unconnected_gradients=tf.UnconnectedGradients.ZERO)
        return [loss, *map(tf.convert_to_tensor, gradients)]

    work = (
        tf.function(loss_and_gradients, jit_compile=True, autograph=False) if model.jit_compile else loss_and_gradients
    )
    loss, *gradients = _sum_over_micro_batches(objective, batch, work, [divisor, *weights])
    with _fused(getattr(optimizer, "inner_optimizer", optimizer)):
        optimizer.apply(_for_optimizer(optimizer, gradients), weights)
    return objective.record(_all_sum(loss), divisor)


@contextlib.contextmanager
def _fused(optimizer: Any) -> Iterator[None]:
    """Has a plain Adam use TensorFlow's one kernel for the same formula, not twenty operations for each weight."""
    if type(optimizer) is not keras.optimizers.Adam or optimizer.amsgrad:
        yield
        return

    def update_step(gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        momentum, velocity = keras_internals.adam_moments(optimizer, variable)
        step = tf.cast(optimizer.iterations + 1, gradient.dtype)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=momentum.handle,
            v=velocity.handle,
            beta1_power=optimizer.beta_1**step,
            beta2_power=optimizer.beta_2**step,
            lr=tf.cast(learning_rate, gradient.dtype),
            beta1=optimizer.beta_1,
            beta2=optimizer.beta_2,
            epsilon=optimizer.epsilon,
            grad=gradient,
        )

    optimizer.update_step = update_step
    try:
        yield
    finally:
        vars(optimizer).pop("update_step", None)  # each replica passes here


def _for_optimizer(optimizer: Any, gradients: list[Tensor]) -> list[Tensor]:
    """Lets clipping and the overflow check, which Keras runs before its sum, see the whole gradient."""
    context = tf.distribute.get_replica_context()
    if context.num_replicas_in_sync == 1:
        return gradients
    if optimizer.gradient_accumulation_steps:
        raise ConfigError(
            "gradient_accumulation_steps does not work on several replicas; "
            "use larger batches and compile(micro_batch_tokens=...)."
        )
    clips = optimizer.clipnorm or optimizer.global_clipnorm or optimizer.clipvalue
    if not (clips or isinstance(optimizer, keras.optimizers.LossScaleOptimizer)):
        return gradients
    # The first replica holds the sum and the others zeros. Infinity times zero is NaN, so all see an overflow.
    first = tf.equal(context.replica_id_in_sync_group, 0)
    return [gradient * tf.cast(first, gradient.dtype) for gradient in _all_sum(gradients)]


def test_step(model: Any, objective: Objective, batch: Any) -> dict[str, Tensor]:
    divisor = objective.divisor(_all_sum(tf.reduce_sum(batch[2])))
    (loss,) = _sum_over_micro_batches(
        objective, batch, lambda piece: [objective.summed_loss(*piece, training=False) / divisor], [divisor]
    )
    return objective.record(_all_sum(loss), divisor)


def compile_update(model: Any) -> Callable[[Any], dict[str, Any]]:
    """Every worker passes the whole batch, and each replica takes its rows."""
    strategy = model.distribute_strategy

    def on_replica(batch: Any) -> dict[str, Tensor]:
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        return model.train_step(_every(strategy.num_replicas_in_sync, replica, batch))

    def update(batch: Any) -> dict[str, Tensor]:
        for metric in model.metrics:
            metric.reset_state()
        strategy.run(on_replica, (batch,))
        return model.get_metrics_result()

    graphs: dict[int, Any] = {}  # a packed batch has one more axis

    def run(batch: Any) -> dict[str, Any]:
        axes = batch[1].ndim
        if axes not in graphs:
            graphs[axes] = update if model.run_eagerly else trace(update, (batch,))
        logs = graphs[axes](tf.nest.map_structure(tf.convert_to_tensor, batch))
        return {name: value.numpy().tolist() for name, value in logs.items()}

    return run


def sync(model: Any) -> None:
    """Variables are always current."""
