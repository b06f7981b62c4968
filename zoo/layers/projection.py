"""The linear map inside attention and feed-forward layers."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, backend
from zoo.layers.base import as_rows

# With its last kernel at a quarter of Glorot's size, each residual branch starts near the
# identity. A post-norm stack otherwise stalls at the rates that suit small models.
BRANCH_GAIN = 0.25


@keras.saving.register_keras_serializable(package="zoo")
class Projection(keras.layers.Dense):
    """A `Dense` that sees all tokens as the rows of one matrix, so that it is one matmul."""

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if len(inputs.shape) != 2:
            rows, leading = as_rows(inputs)
            return ops.reshape(self.call(rows, training), (*leading, self.units))
        kernel, bias = (x if x is None else ops.convert_to_tensor(x) for x in (self.kernel, self.bias))
        return self.activation(backend.project(inputs, kernel, bias, training=bool(training)))


def projection(inputs: Any, units: int, *, name: str, like: Any, gain: float = 1.0) -> Projection:
    """A built projection from `inputs` features, with the dtype and bias setting of the layer `like`."""
    initializer = keras.initializers.VarianceScaling(gain**2, "fan_avg", "uniform")
    layer = Projection(
        units, use_bias=like.use_bias, kernel_initializer=initializer, dtype=like.dtype_policy, name=name
    )
    layer.build((None, inputs))
    return layer
