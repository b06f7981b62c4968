"""Layer normalisation (Ba et al. 2016), which follows each sublayer (section 3.1)."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, kernel
from zoo.layers.base import Layer, Shape, at_least_float32
from zoo.layers.variants.rms_norm import rms_norm
from zoo.settings.base import check_choice


@kernel
def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> Tensor:
    """(x − mean) / √(variance + ε) · γ + β, over each token's features."""
    centred = x - ops.mean(x, axis=-1, keepdims=True)
    variance = ops.mean(ops.square(centred), axis=-1, keepdims=True)
    return centred * ops.rsqrt(variance + epsilon) * gamma + beta


@keras.saving.register_keras_serializable(package="zoo")
class Normalization(Layer):
    """Brings each token's features to unit size, then scales them by `gamma` and shifts them by `beta`.

    For another kind of norm, override `call`.

    Args:
        norm_type: `"layer"` centres the features first; `"rms"` does not, and has no `beta`.
        epsilon: Added under the square root.
        use_bias: Whether a layer norm has `beta`.

    Example:
        >>> keras.ops.convert_to_numpy(Normalization()(keras.ops.array([[1.0, 5.0]]))).round().tolist()
        [[-1.0, 1.0]]
    """

    def __init__(
        self, *, norm_type: str = "layer", epsilon: float = 1e-6, use_bias: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_choice("norm_type", norm_type, ("layer", "rms"))
        self.norm_type = norm_type
        self.epsilon = epsilon
        self.use_bias = use_bias and norm_type == "layer"

    def build(self, inputs_shape: Shape) -> None:
        shape = inputs_shape[-1:]
        self.gamma = self.add_weight(name="gamma", shape=shape, initializer="ones", autocast=False)
        self.beta = None
        if self.use_bias:
            self.beta = self.add_weight(name="beta", shape=shape, initializer="zeros", autocast=False)

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        x = at_least_float32(inputs)
        gamma = ops.cast(self.gamma, x.dtype)
        if self.norm_type == "layer":
            beta = ops.zeros_like(gamma) if self.beta is None else ops.cast(self.beta, x.dtype)
            x = layer_norm(x, gamma, beta, self.epsilon)
        else:
            x = rms_norm(x, gamma, self.epsilon)
        return ops.cast(x, self.compute_dtype)
