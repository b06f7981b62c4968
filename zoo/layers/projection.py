"""The linear map inside attention and feed-forward layers."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, keras_internals, kernel

# With its last kernel at a quarter of Glorot's size, each residual branch starts near the
# identity. A post-norm stack otherwise stalls at the rates that suit small models.
BRANCH_GAIN = 0.25
# A Keras initializer, its name or its config.
Initializer = keras.initializers.Initializer | str | dict[str, Any] | None


@kernel
def linear(x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    """xW + b."""
    return x @ weights if bias is None else x @ weights + bias


@keras.saving.register_keras_serializable(package="zoo")
class Projection(keras.layers.Dense):
    """A `Dense`, with its LoRA and quantising, whose product the backend may speed up."""

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        bias = None if self.bias is None else ops.convert_to_tensor(self.bias)
        return self.activation(linear(inputs, ops.convert_to_tensor(self.kernel), bias))

    def quantize(self, mode: str | None = None, type_check: bool = True, config: Any = None) -> None:
        super().quantize(mode, type_check=False, config=config)  # Keras would pass over a subclass

    def __delattr__(self, name: str) -> None:
        keras_internals.delete_attribute(self, name)  # Keras's own would take nearly all the time of `quantize`

    def quantized_call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        """Only the weights have 8 bits. Keras would round the inputs too, which is slower and less exact."""
        if self.quantization_mode != "int8":
            return super().quantized_call(inputs, training=training)
        weights = ops.cast(keras_internals.kernel_without_lora(self), self.compute_dtype)
        outputs = linear(inputs, weights, None) / ops.cast(self.kernel_scale, self.compute_dtype)
        if self.lora_enabled:
            outputs += inputs @ self.lora_kernel_a @ self.lora_kernel_b * (self.lora_alpha / self.lora_rank)
        return self.activation(outputs if self.bias is None else outputs + self.bias)


def projection(inputs: Any, units: int, *, name: str, like: Any, gain: float = 1.0) -> Projection:
    """A built projection from `inputs` features, with the dtype, bias setting and initializer of the layer `like`."""
    initializer = like.kernel_initializer or keras.initializers.VarianceScaling(gain**2, "fan_avg", "uniform")
    if isinstance(initializer, keras.initializers.Initializer):
        initializer = initializer.clone()  # or all kernels of one shape would be equal
    layer = Projection(
        units, use_bias=like.use_bias, kernel_initializer=initializer, dtype=like.dtype_policy, name=name
    )
    layer.build((None, inputs))
    return layer
