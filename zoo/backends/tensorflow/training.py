"""A training step that is exact under `tf.distribute`.

With `jit_compile`, each replica runs two XLA programs, for the gradient and for the optimizer. The replicas' gradients
are summed between the two.
"""

from collections.abc import Callable, Iterable
from typing import Any

import keras
import tensorflow as tf

from zoo.backends.interface import Objective, Tensor
from zoo.backends.plain_optimizers import is_plain_adam
from zoo.backends.tensorflow.tracing import Work, doing, trace
from zoo.errors import ConfigError


class Step:
    """See `zoo.backends.interface.Step`. `train` and `test` get one replica's rows."""

    def __init__(self, model: Any, objective: Objective) -> None:
        self.model, self.objective = model, objective
        self._graphs: dict[int, Any] = {}

    def train(self, batch: Any) -> dict[str, Tensor]:
        divisor = self.objective.divisor(_sum_over_replicas(tf.reduce_sum(batch[2])))
        loss, *gradients = self._compiled(self._loss_and_gradients)(batch, divisor)
        self._apply_gradients(gradients)
        return self.objective.record(_sum_over_replicas(loss), divisor)

    def test(self, batch: Any) -> dict[str, Tensor]:
        divisor = self.objective.divisor(_sum_over_replicas(tf.reduce_sum(batch[2])))
        (loss,) = _sum_over_micro_batches(
            lambda micro_batch: [self.objective.summed_loss(*micro_batch, training=False) / divisor], batch, [divisor]
        )
        return self.objective.record(_sum_over_replicas(loss), divisor)

    def _compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return tf.function(function, jit_compile=True, autograph=False) if self.model.jit_compile else function

    def _loss_and_gradients(self, batch: Any, divisor: Tensor) -> list[Tensor]:
        variables = [weight.value for weight in self.model.trainable_weights]

        def of_micro_batch(micro_batch: Any) -> list[Tensor]:
            with tf.GradientTape() as tape, doing(Work.XLA if self.model.jit_compile else Work.OTHER):
                loss = self.objective.summed_loss(*micro_batch, training=True) / divisor
                scaled = self.model.optimizer.scale_loss(loss)
            gradients = tape.gradient(scaled, variables, unconnected_gradients=tf.UnconnectedGradients.ZERO)
            return [loss, *map(tf.convert_to_tensor, gradients)]

        return _sum_over_micro_batches(of_micro_batch, batch, [divisor, *variables])

    def _apply_gradients(self, gradients: list[Tensor]) -> None:
        optimizer, weights = self.model.optimizer, self.model.trainable_weights
        replica = tf.distribute.get_replica_context()
        if not tf.distribute.has_strategy():
            self._compiled(lambda gradients: optimizer.apply(gradients, weights))(gradients)
        elif self.model.jit_compile and is_plain_adam(optimizer, weights):
            replica.merge_call(self._apply_on_each_device, (gradients,))
        else:
            optimizer.apply(_for_optimizer(optimizer, gradients), weights)

    def _apply_on_each_device(self, strategy: Any, gradients: list[Tensor]) -> None:
        """`optimizer.apply` turns to all replicas at once, which XLA cannot. So each device updates its own copies."""
        optimizer, variables = self.model.optimizer, [weight.value for weight in self.model.trainable_weights]

        def update_copies(gradients: list[Tensor]) -> None:
            rate = optimizer.learning_rate
            for gradient, variable in zip(gradients, variables, strict=True):
                optimizer.update_step(gradient, variable, rate)
            optimizer.assign_add(optimizer.iterations, 1)

        sums = strategy.extended.batch_reduce_to(
            tf.distribute.ReduceOp.SUM, list(zip(gradients, variables, strict=True))
        )
        strategy.extended.update(
            variables[0], lambda _, local_sums: self._compiled(update_copies)(local_sums), (sums,), group=False
        )

    def run(self, batches: Iterable[Any]) -> list[dict[str, Any]]:
        logs = []
        for batch in batches:
            kind = len(batch[0])  # a packed batch has more inputs
            if kind not in self._graphs:
                self._graphs[kind] = self._update if self.model.run_eagerly else trace(self._update, (batch,))
            logs.append(self._graphs[kind](batch))
        return [{name: value.numpy().tolist() for name, value in of_batch.items()} for of_batch in logs]

    def _update(self, batch: Any) -> dict[str, Tensor]:
        """Every worker has the whole batch, and each replica takes its rows."""
        strategy = self.model.distribute_strategy

        def on_replica(batch: Any) -> None:
            first, stride = tf.distribute.get_replica_context().replica_id_in_sync_group, strategy.num_replicas_in_sync
            local_rows = tf.nest.map_structure(
                lambda x: tf.ensure_shape(x[first::stride], [None] * x.shape.rank), batch
            )
            self.model.train_step(local_rows)

        self.objective.reset()
        strategy.run(on_replica, (tf.nest.map_structure(tf.convert_to_tensor, batch),))
        return self.model.get_metrics_result()


def _sum_over_micro_batches(function: Callable[[Any], list[Tensor]], batch: Any, like: list[Tensor]) -> list[Tensor]:
    """Sums `function` over the micro-batches, one at a time. Its results are shaped `like`."""

    def add(index: Tensor, sums: list[Tensor]) -> Any:
        terms = function(tf.nest.map_structure(lambda x: tf.gather(x, index, axis=1), batch))
        return index + 1, [tf.ensure_shape(total + term, total.shape) for total, term in zip(sums, terms, strict=True)]

    count, zeros = tf.shape(batch[1])[1], [tf.zeros(x.shape, x.dtype) for x in like]
    return tf.while_loop(lambda index, _: index < count, add, (0, zeros), parallel_iterations=1)[1]


def _sum_over_replicas(value: Any) -> Any:
    return tf.distribute.get_replica_context().all_reduce(tf.distribute.ReduceOp.SUM, value)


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
    return [gradient * tf.cast(first, gradient.dtype) for gradient in _sum_over_replicas(gradients)]
