"""TensorFlow: kernels, and a training step that is exact under `tf.distribute`."""

import contextlib
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from zoo.backends import Tensor
from zoo.errors import ConfigError

STATIC_SHAPES = False
_SUM = tf.distribute.ReduceOp.SUM


def matmul(left: Tensor, right: Tensor, transposed: bool = False) -> Tensor:
    return tf.matmul(left, right, transpose_b=transposed)


def take_rows(tensor: Tensor, rows: Tensor) -> Tensor:
    return tf.gather(tensor, rows)


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> Tensor:
    @tf.custom_gradient
    def normalise(rows: Tensor, gamma: Tensor, beta: Tensor) -> Any:
        centred = rows - tf.reduce_mean(rows, -1, keepdims=True)
        scale = tf.math.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + epsilon)
        unit = centred * scale

        # The closed form passes over the activations half as often as the derived one.
        def gradient(upstream: Tensor) -> Any:
            along_unit = upstream * unit
            average = gamma[:, None] / gamma.shape[0]
            inward = upstream * gamma - tf.matmul(upstream, average) - unit * tf.matmul(along_unit, average)
            return inward * scale, tf.reduce_sum(along_unit, 0), tf.reduce_sum(upstream, 0)

        return tf.nn.bias_add(unit * gamma, beta), gradient

    outputs = tf.reshape(normalise(tf.reshape(x, (-1, gamma.shape[0])), gamma, beta), tf.shape(x))
    outputs.set_shape(x.shape)
    return outputs


def dropout(x: Tensor, rate: float, seed_generator: Any) -> Tensor:
    seed = tf.cast(seed_generator.next(), tf.int64)
    context = tf.distribute.get_replica_context()
    if context is not None and context.num_replicas_in_sync > 1:
        seed += tf.cast(context.replica_id_in_sync_group, tf.int64) * tf.constant([2**32, 0], tf.int64)
    # Random bits are the main cost, so each element gets 16 of them and no float is made.
    size = tf.size(x)
    words = tf.random.stateless_uniform([(size + 1) // 2], seed, minval=None, maxval=None, dtype=tf.int32)
    draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.int16), [-1])[:size], tf.shape(x))
    dropped = min(round(rate * 2**16), 2**16 - 1)
    keep = tf.cast(draws >= dropped - 2**15, x.dtype) * (2**16 / (2**16 - dropped))
    keep.set_shape(x.shape)
    return x * keep


def logsumexp(logits: Tensor) -> Tensor:
    peak = tf.reduce_max(logits, -1)
    return peak + tf.math.log(tf.reduce_sum(tf.exp(logits - peak[:, None]), -1))


@tf.custom_gradient
def logsumexp_of_product(rows: Tensor, table: Tensor) -> Any:
    """`logsumexp(rows @ table.T)` in float32, with a gradient that makes no second matrix of that size."""
    logits = tf.cast(tf.matmul(rows, table, transpose_b=True), tf.float32)
    peak = tf.reduce_max(logits, -1)
    with tf.control_dependencies([peak]):  # so that softmax may overwrite the logits
        probabilities = tf.nn.softmax(logits)

    def gradient(upstream: Tensor) -> Any:
        weights, upstream = tf.cast(probabilities, rows.dtype), tf.cast(upstream, rows.dtype)[:, None]
        return upstream * tf.matmul(weights, table), tf.matmul(weights, upstream * rows, transpose_a=True)

    return peak - tf.math.log(tf.reduce_max(probabilities, -1)), gradient


def _any_size(tensor: Any) -> tf.TensorSpec:
    return tf.TensorSpec([None] * len(tensor.shape), tf.as_dtype(tensor.dtype))


def inference(model: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    """Traces `function` once for all sizes. Its arguments are tensors, or nests of them."""
    traced: list[Any] = []

    def run(*arguments: Any) -> Any:
        if not traced:
            signature = tf.nest.map_structure(_any_size, arguments)
            traced.append(tf.function(function, autograph=False).get_concrete_function(*signature))
        return traced[0](*tf.nest.map_structure(tf.convert_to_tensor, arguments))

    return run


def _every(stride: Tensor, first: Tensor, batch: Any) -> Any:
    """Every `stride`-th row of the batch, from `first`."""
    return tf.nest.map_structure(lambda x: tf.ensure_shape(x[first::stride], (None, None)), batch)


def _sum_over_micro_batches(model: Any, batch: Any, function: Callable[[Any], Any], zeros: list[Tensor]) -> Any:
    """Sums `function` over slices of this replica's rows, one slice at a time."""
    inputs, labels, _ = batch
    rows = tf.shape(labels)[0]
    length = tf.maximum(tf.shape(inputs["encoder_token_ids"])[1], tf.shape(labels)[1])
    most = tf.maximum(1, model.micro_batch_tokens // length)
    pieces = (rows + most - 1) // most

    def add(index: Tensor, sums: list[Tensor]) -> Any:
        piece = _every(pieces, index, batch)
        return index + 1, [tf.ensure_shape(a + b, a.shape) for a, b in zip(sums, function(piece), strict=True)]

    return tf.while_loop(lambda index, _: index < pieces, add, (0, zeros), parallel_iterations=1)[1]


def _all_sum(value: Any) -> Any:
    return tf.distribute.get_replica_context().all_reduce(_SUM, value)


def train_step(model: Any, batch: Any) -> dict[str, Tensor]:
    optimizer, weights = model.optimizer, model.trainable_weights
    variables = [weight.value for weight in weights]
    divisor = model.loss_divisor(_all_sum(tf.reduce_sum(batch[2])))

    def loss_and_gradients(piece: Any) -> list[Tensor]:
        with tf.GradientTape() as tape:
            loss = model.summed_loss(*piece, training=True) / divisor
            scaled = optimizer.scale_loss(loss)
        gradients = tape.gradient(scaled, variables, unconnected_gradients=tf.UnconnectedGradients.ZERO)
        return [loss, *map(tf.convert_to_tensor, gradients)]

    zeros = [tf.zeros(()), *(tf.zeros(weight.shape, weight.dtype) for weight in weights)]
    loss, *gradients = _sum_over_micro_batches(model, batch, loss_and_gradients, zeros)
    optimizer.apply(_for_optimizer(optimizer, gradients), weights)
    return model.record_loss(_all_sum(loss), divisor)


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


def test_step(model: Any, batch: Any) -> dict[str, Tensor]:
    divisor = model.loss_divisor(_all_sum(tf.reduce_sum(batch[2])))
    (loss,) = _sum_over_micro_batches(
        model, batch, lambda piece: [model.summed_loss(*piece, training=False) / divisor], [tf.zeros(())]
    )
    return model.record_loss(_all_sum(loss), divisor)


def train_on_batch(model: Any) -> Callable[[Any], dict[str, Any]]:
    """A function that makes one update. Every worker passes the whole batch, and each replica takes its rows."""
    strategy = model.distribute_strategy

    def on_replica(batch: Any) -> dict[str, Tensor]:
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        return model.train_step(_every(strategy.num_replicas_in_sync, replica, batch))

    def update(batch: Any) -> dict[str, Tensor]:
        for metric in model.metrics:
            metric.reset_state()
        strategy.run(on_replica, (batch,))
        return model.get_metrics_result()

    run = update if model.run_eagerly else inference(model, update)
    return lambda batch: {name: value.numpy().tolist() for name, value in run(batch).items()}


def replicas(model: Any) -> int:
    return model.distribute_strategy.num_replicas_in_sync


def scope(model: Any) -> contextlib.AbstractContextManager[Any]:
    """The scope in which the model's optimizer and metrics must be made."""
    return contextlib.nullcontext() if tf.distribute.has_strategy() else model.distribute_strategy.scope()


def sync(model: Any) -> None:
    """Variables are always current."""


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, tf.errors.ResourceExhaustedError)
