"""The position-wise feed-forward network (section 3.3)."""

import functools
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor
from zoo.layers.base import Layer, Shape
from zoo.layers.dropout import Dropout
from zoo.layers.projection import BRANCH_GAIN, Initializer, projection
from zoo.settings.base import check_choice

ACTIVATIONS = {
    "relu": ops.relu,
    "gelu": functools.partial(ops.gelu, approximate=False),
    "gelu_tanh": functools.partial(ops.gelu, approximate=True),
    "swish": ops.silu,
}


@keras.saving.register_keras_serializable(package="zoo")
class FeedForward(Layer):
    """Equation 2: `max(0, xW₁ + b₁)W₂ + b₂`, at each position alone.

    For another kind of network, override `call`.

    Args:
        intermediate_dim: The inner width, d_ff.
        activation: `"relu"`, `"gelu"`, `"gelu_tanh"` or `"swish"`.
        gated: Multiplies the activation by a second projection of the input. With `"swish"` this is SwiGLU
            (Shazeer 2020).
        dropout: The rate on the inner activations. The paper has none.
        use_bias: Whether the projections have biases.
        kernel_initializer: By default Glorot's, with the last kernel at a quarter of that size.

    Example:
        >>> tuple(FeedForward(32)(keras.ops.ones((2, 5, 8))).shape)
        (2, 5, 8)
    """

    def __init__(
        self,
        intermediate_dim: int,
        *,
        activation: str = "relu",
        gated: bool = False,
        dropout: float = 0.0,
        use_bias: bool = True,
        kernel_initializer: Initializer = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_choice("activation", activation, ACTIVATIONS)
        self.intermediate_dim = intermediate_dim
        self.activation = activation
        self.gated = gated
        self.dropout = dropout
        self.use_bias = use_bias
        self.kernel_initializer = keras.initializers.get(kernel_initializer)

    def build(self, inputs_shape: Shape) -> None:
        width: Any = inputs_shape[-1]
        self.expand = projection(width, self.intermediate_dim, name="expand", like=self)
        if self.gated:
            self.linear = projection(width, self.intermediate_dim, name="linear", like=self)
        self.inner_dropout = Dropout(self.dropout, dtype=self.dtype_policy)
        self.contract = projection(self.intermediate_dim, width, name="contract", like=self, gain=BRANCH_GAIN)

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        inner = ACTIVATIONS[self.activation](self.expand(inputs))
        if self.gated:
            inner = inner * self.linear(inputs)
        return self.contract(self.inner_dropout(inner, training=training))
