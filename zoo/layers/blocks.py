"""One layer of the encoder, and one of the decoder (section 3.1)."""

from typing import Any

import keras

from zoo.backends import Tensor
from zoo.layers.attention import KeysValues, MultiHeadAttention, Observer
from zoo.layers.base import Layer, Shape
from zoo.layers.dropout import Dropout
from zoo.layers.feed_forward import FeedForward
from zoo.layers.normalization import Normalization
from zoo.settings.base import check_choice


class _Block(Layer):
    """Self-attention and a feed-forward network, each in a residual connection with a norm."""

    def __init__(
        self,
        num_heads: int,
        intermediate_dim: int,
        *,
        dropout: float = 0.1,
        attention_dropout: float = 0.0,
        activation_dropout: float = 0.0,
        key_dim: int | None = None,
        value_dim: int | None = None,
        num_key_value_heads: int | None = None,
        norm_position: str = "post",
        norm_type: str = "layer",
        norm_epsilon: float = 1e-6,
        use_bias: bool = True,
        activation: str = "relu",
        gated_feed_forward: bool = False,
        scale_attention: bool = True,
        rotary: bool = False,
        attention_window: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_choice("norm_position", norm_position, ("post", "pre"))
        self.num_heads, self.intermediate_dim = num_heads, intermediate_dim
        self.dropout, self.attention_dropout, self.activation_dropout = dropout, attention_dropout, activation_dropout
        self.key_dim, self.value_dim, self.num_key_value_heads = key_dim, value_dim, num_key_value_heads
        self.norm_position, self.norm_type, self.norm_epsilon = norm_position, norm_type, norm_epsilon
        self.activation, self.gated_feed_forward = activation, gated_feed_forward
        self.use_bias, self.scale_attention, self.rotary = use_bias, scale_attention, rotary
        self.attention_window = attention_window

    def _attention(self, name: str, inputs_shape: Shape, memory_shape: Shape | None = None) -> MultiHeadAttention:
        layer = MultiHeadAttention(
            self.num_heads,
            key_dim=self.key_dim,
            value_dim=self.value_dim,
            num_key_value_heads=self.num_key_value_heads,
            dropout=self.attention_dropout,
            use_bias=self.use_bias,
            scale_scores=self.scale_attention,
            rotary=self.rotary,
            window=self.attention_window,
            dtype=self.dtype_policy,
            name=name,
        )
        layer.build(inputs_shape, memory_shape)
        return layer

    def _norm(self, name: str, shape: Shape) -> Normalization:
        layer = Normalization(
            norm_type=self.norm_type,
            epsilon=self.norm_epsilon,
            use_bias=self.use_bias,
            dtype=self.dtype_policy,
            name=name,
        )
        layer.build(shape)
        return layer

    def _build_shared(self, shape: Shape) -> None:
        self.self_attention = self._attention("self_attention", shape)
        self.self_attention_norm = self._norm("self_attention_norm", shape)
        self.feed_forward = FeedForward(
            self.intermediate_dim,
            activation=self.activation,
            gated=self.gated_feed_forward,
            dropout=self.activation_dropout,
            use_bias=self.use_bias,
            dtype=self.dtype_policy,
            name="feed_forward",
        )
        self.feed_forward.build(shape)
        self.feed_forward_norm = self._norm("feed_forward_norm", shape)
        self.residual_dropout = Dropout(self.dropout, dtype=self.dtype_policy)

    def _enter(self, x: Tensor, norm: Normalization) -> Tensor:
        return norm(x) if self.norm_position == "pre" else x

    def _leave(self, x: Tensor, branch: Tensor, norm: Normalization, training: bool | None) -> Tensor:
        x = x + self.residual_dropout(branch, training=training)
        return x if self.norm_position == "pre" else norm(x)

    def _feed_forward(self, x: Tensor, training: bool | None) -> Tensor:
        branch = self.feed_forward(self._enter(x, self.feed_forward_norm), training=training)
        return self._leave(x, branch, self.feed_forward_norm, training)


@keras.saving.register_keras_serializable(package="zoo")
class EncoderBlock(_Block):
    """Self-attention, then a feed-forward network, each as `LayerNorm(x + Dropout(Sublayer(x)))`.

    Args:
        num_heads: The number of attention heads.
        intermediate_dim: The feed-forward's inner width.
        dropout: The rate on each sublayer's output.
        rotary: Rotary positions in self-attention.
        **kwargs: The other mechanisms, named as in `TransformerBackbone` (see docs/models.md).

    Call arguments:
        inputs: `(batch, length, width)`.
        mask: `(batch, length)`, false at padding; by default the Keras mask of `inputs`.
        bias, observe: As in `MultiHeadAttention`.

    Example:
        >>> tuple(EncoderBlock(2, 16)(keras.ops.ones((3, 5, 8))).shape)
        (3, 5, 8)
    """

    def build(self, inputs_shape: Shape) -> None:
        self._build_shared(inputs_shape)

    def call(
        self,
        inputs: Tensor,
        *,
        mask: Tensor | None = None,
        bias: Tensor | None = None,
        observe: Observer | None = None,
        training: bool | None = None,
    ) -> Tensor:
        norm = self.self_attention_norm
        branch = self.self_attention(
            self._enter(inputs, norm), mask=mask, bias=bias, observe=observe, training=training
        )
        return self._feed_forward(self._leave(inputs, branch, norm, training), training)


@keras.saving.register_keras_serializable(package="zoo")
class DecoderBlock(_Block):
    """Causal self-attention, attention over the encoder's output, then a feed-forward network.

    It takes the same arguments as `EncoderBlock`.

    Call arguments:
        inputs: `(batch, length, width)`.
        memory: The encoder's output, or `block.cross_attention.keys_values` of it.
        mask, memory_mask: False at the padding of `inputs` and of `memory`.
        bias, cache, start: For self-attention, as in `MultiHeadAttention`. With a cache the result
            is `(outputs, cache)`.
        observe: Is shown the weights of self-attention, and then those over `memory`.

    Example:
        >>> tuple(DecoderBlock(2, 16)(keras.ops.ones((3, 4, 8)), keras.ops.ones((3, 5, 8))).shape)
        (3, 4, 8)
    """

    def build(self, inputs_shape: Shape, memory_shape: Shape) -> None:
        self._build_shared(inputs_shape)
        self.cross_attention = self._attention("cross_attention", inputs_shape, memory_shape)
        self.cross_attention_norm = self._norm("cross_attention_norm", inputs_shape)

    def call(
        self,
        inputs: Tensor,
        memory: Tensor | KeysValues,
        *,
        mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        bias: Tensor | None = None,
        cache: KeysValues | None = None,
        start: Tensor | None = None,
        observe: Observer | None = None,
        training: bool | None = None,
    ) -> Tensor | tuple[Tensor, KeysValues]:
        norm, common = self.self_attention_norm, {"observe": observe, "training": training}
        branch = self.self_attention(
            self._enter(inputs, norm), mask=mask, causal=True, bias=bias, cache=cache, start=start, **common
        )
        if cache is not None:
            branch, cache = branch
        x = self._leave(inputs, branch, norm, training)

        norm = self.cross_attention_norm
        branch = self.cross_attention(self._enter(x, norm), memory, memory_mask=memory_mask, **common)
        x = self._feed_forward(self._leave(x, branch, norm, training), training)
        return x if cache is None else (x, cache)
