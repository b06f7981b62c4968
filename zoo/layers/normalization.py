"""Layer normalisation and RMSNorm."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, backend
from zoo.layers.base import Layer, Shape
from zoo.settings.base import check_choice


@keras.saving.register_keras_serializable(package="zoo")
class Normalization(Layer):
    """Scales each token's features to unit size. `"layer"` centres them first; `"rms"` does not, and has no bias."""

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
        # Squares overflow half precision.
        x = ops.cast(inputs, keras.backend.result_type(self.compute_dtype, "float32"))
        gamma = ops.cast(self.gamma, x.dtype)
        if self.norm_type == "layer":
            beta = ops.zeros_like(gamma) if self.beta is None else ops.cast(self.beta, x.dtype)
            x = backend.layer_norm(x, gamma, beta, self.epsilon, training=bool(training))
        else:
            x = x * ops.rsqrt(ops.mean(ops.square(x), axis=-1, keepdims=True) + self.epsilon) * gamma
        return ops.cast(x, self.compute_dtype)
