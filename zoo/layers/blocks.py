"""One layer of the encoder, and one of the decoder (section 3.1)."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, kernel
from zoo.errors import ConfigError
from zoo.layers import sublayers
from zoo.layers.attention import Observer
from zoo.layers.base import Layer, Shape
from zoo.layers.cache import Cache, KeysValues, output_spec
from zoo.layers.dropout import Dropout
from zoo.layers.masks import Bias
from zoo.layers.normalization import Normalization
from zoo.layers.own_classes import config_with_names, with_classes
from zoo.layers.projection import Initializer
from zoo.settings.architecture import BlockSettings


@kernel
def residual(x: Tensor, sublayer_output: Tensor) -> Tensor:
    return x + sublayer_output


class _Block(Layer):
    """Self-attention and a feed-forward network, each in a residual connection with a norm."""

    def __init__(
        self,
        num_heads: int,
        intermediate_dim: int,
        *,
        rotary: bool = False,
        kernel_initializer: Initializer = None,
        **kwargs: Any,
    ) -> None:
        options = {name: kwargs.pop(name) for name in BlockSettings.names() if name in kwargs}
        super().__init__(**kwargs)
        self.settings = with_classes(BlockSettings(num_heads=num_heads, intermediate_dim=intermediate_dim, **options))
        self.rotary = rotary
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        for name, value in self.settings.get_config().items():
            setattr(self, name, value)

    def _build_shared(self, shape: Shape) -> None:
        self.self_attention = sublayers.attention(self, "self_attention", shape)
        self.self_attention_norm = sublayers.norm(self, "self_attention_norm", shape)
        self.feed_forward = sublayers.feed_forward(self, "feed_forward", shape)
        self.feed_forward_norm = sublayers.norm(self, "feed_forward_norm", shape)
        self.residual_dropout = Dropout(self.settings.dropout, dtype=self.dtype_policy)

    def _sublayer_input(self, x: Tensor, norm: Normalization) -> Tensor:
        """`x` itself in the paper. Pre-norm moves the norm here."""
        return norm(x) if self.settings.norm_position == "pre" else x

    def _add_and_norm(self, x: Tensor, sublayer_output: Tensor, norm: Normalization, training: bool | None) -> Tensor:
        """`LayerNorm(x + Dropout(Sublayer(x)))`."""
        x = residual(x, self.residual_dropout(sublayer_output, training=training))
        return x if self.settings.norm_position == "pre" else norm(x)

    def _feed_forward_sublayer(self, x: Tensor, training: bool | None) -> Tensor:
        fed = self.feed_forward(self._sublayer_input(x, self.feed_forward_norm), training=training)
        return self._add_and_norm(x, fed, self.feed_forward_norm, training)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | config_with_names(self.settings)


@keras.saving.register_keras_serializable(package="zoo")
class EncoderBlock(_Block):
    """Self-attention, then a feed-forward network, each as `LayerNorm(x + Dropout(Sublayer(x)))`.

    Args:
        num_heads: The number of attention heads.
        intermediate_dim: The feed-forward's inner width.
        dropout: The rate on each sublayer's output.
        rotary: Rotary positions in self-attention.
        kernel_initializer: By default Glorot's, with each sublayer's last kernel at a quarter of that size.
        **kwargs: The other mechanisms, named as in `TransformerBackbone` (see docs/models.md).

    Call arguments:
        inputs: `(batch, length, width)`.
        mask: `(batch, length)`, false at padding, or `(batch, queries, keys)`. The Keras mask of `inputs` applies too.
        bias, positions, observe: As in `MultiHeadAttention`.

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
        bias: Bias | None = None,
        positions: Tensor | None = None,
        observe: Observer | None = None,
        training: bool | None = None,
    ) -> Tensor:
        attended = self.self_attention(
            self._sublayer_input(inputs, self.self_attention_norm),
            mask=mask,
            bias=bias,
            positions=positions,
            observe=observe,
            training=training,
        )
        x = self._add_and_norm(inputs, attended, self.self_attention_norm, training)
        return self._feed_forward_sublayer(x, training)


@keras.saving.register_keras_serializable(package="zoo")
class DecoderBlock(_Block):
    """Causal self-attention, attention over the encoder's output, then a feed-forward network.

    It takes the same arguments as `EncoderBlock`. Built without a memory, it has no attention over one.

    Call arguments:
        inputs: `(batch, length, width)`.
        memory: The encoder's output, or `block.cross_attention.keys_values` of it.
        mask, memory_mask: False at the padding of `inputs` and of `memory`.
        bias, cache, start, positions: For self-attention, as in `MultiHeadAttention`. With a cache the result
            is `(outputs, cache)`.
        memory_bias: The `bias` of the attention over `memory`.
        observe: Is shown the weights of self-attention, and then those over `memory`.

    Example:
        >>> tuple(DecoderBlock(2, 16)(keras.ops.ones((3, 4, 8)), keras.ops.ones((3, 5, 8))).shape)
        (3, 4, 8)
    """

    def build(self, inputs_shape: Shape, memory_shape: Shape | None = None) -> None:
        self._build_shared(inputs_shape)
        self.has_memory = memory_shape is not None
        if self.has_memory:
            self.cross_attention = sublayers.attention(self, "cross_attention", inputs_shape, memory_shape)
            self.cross_attention_norm = sublayers.norm(self, "cross_attention_norm", inputs_shape)

    def call(
        self,
        inputs: Tensor,
        memory: Tensor | KeysValues | None = None,
        *,
        mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        bias: Bias | None = None,
        memory_bias: Bias | None = None,
        cache: Cache | None = None,
        start: Tensor | None = None,
        positions: Tensor | None = None,
        observe: Observer | None = None,
        training: bool | None = None,
    ) -> Tensor | tuple[Tensor, Cache]:
        if self.has_memory != (memory is not None):
            built = "with a memory, and needs one" if self.has_memory else "without a memory, and takes none"
            raise ConfigError(f"{self.name} was built {built}.")
        attended = self.self_attention(
            self._sublayer_input(inputs, self.self_attention_norm),
            mask=mask,
            causal=True,
            bias=bias,
            cache=cache,
            start=start,
            positions=positions,
            observe=observe,
            training=training,
        )
        if cache is not None:
            attended, cache = attended
        x = self._add_and_norm(inputs, attended, self.self_attention_norm, training)
        if memory is not None:
            x = self._memory_sublayer(x, memory, training, memory_mask=memory_mask, bias=memory_bias, observe=observe)
        x = self._feed_forward_sublayer(x, training)
        return x if cache is None else (x, cache)

    def _memory_sublayer(self, x: Tensor, memory: Tensor | KeysValues, training: bool | None, **options: Any) -> Tensor:
        queries = self._sublayer_input(x, self.cross_attention_norm)
        if is_projected := isinstance(memory, tuple | list):  # a sentence's beams are more queries on its one memory
            queries = ops.reshape(queries, (ops.shape(memory[0])[0], -1, x.shape[-1]))
        attended = self.cross_attention(queries, memory, training=training, **options)
        if is_projected:
            attended = ops.reshape(attended, ops.shape(x))
        return self._add_and_norm(x, attended, self.cross_attention_norm, training)

    def compute_output_shape(self, inputs_shape: Shape, memory_shape: Shape | None = None) -> Shape:
        return inputs_shape

    def compute_output_spec(self, inputs: Tensor, *_: Any, cache: Cache | None = None, **__: Any) -> Any:
        return output_spec(inputs, cache, self.compute_dtype)
