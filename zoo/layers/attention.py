"""Scaled dot-product attention, and multi-head attention (section 3.2)."""

import functools
import math
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, keras_internals, kernel
from zoo.errors import ConfigError
from zoo.layers.base import Layer, Shape, at_least_float32
from zoo.layers.cache import Cache, KeysValues, output_spec
from zoo.layers.dropout import Dropout
from zoo.layers.heads import join_heads, split_heads
from zoo.layers.masks import Bias, Masks, with_padding
from zoo.layers.positions import count_positions
from zoo.layers.projection import BRANCH_GAIN, Initializer, projection
from zoo.layers.variants.groups import attend_by_groups, repeat_heads
from zoo.layers.variants.rotary import rotate
from zoo.layers.variants.windows import WindowBlocks

# Is shown each attention's weights, (batch, heads, queries, keys).
Observer = Callable[[Tensor], None]


@kernel
def attention(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, *, scaled: bool = True, dropout: Any = None
) -> Tensor:
    """Equation 1: softmax(QKᵀ / √d_k) V. `bias` is very negative wherever a key is hidden."""
    if scaled:
        queries = queries / math.sqrt(keys.shape[-1])
    scores = queries @ ops.swapaxes(keys, -1, -2)  # (batch, heads, queries, keys)
    weights = ops.cast(ops.softmax(at_least_float32(scores) + at_least_float32(bias)), values.dtype)
    if dropout is not None:
        weights = dropout(weights)
    return weights @ values


@keras.saving.register_keras_serializable(package="zoo")
class MultiHeadAttention(Layer):
    """`Concat(head_1, ..., head_h) Wᴼ`, where each head attends with projections of its own.

    For another kind of attention, override `attend`.

    Args:
        num_heads: The number of heads, h.
        key_dim: d_k; by default the input's width over `num_heads`.
        value_dim: d_v; by default the input's width over `num_heads`.
        num_key_value_heads: If fewer than `num_heads`, groups of queries share keys and values.
        dropout: The rate on the attention weights.
        use_bias: Whether the four projections have biases.
        scale_scores: Whether to divide the scores by √d_k.
        rotary: Turns queries and keys by their positions, in self-attention.
        rotary_base: The slowest turn is about one radian in so many positions.
        window: In self-attention, a position sees only this many others on each side, at a cost linear in the length.
        kernel_initializer: By default Glorot's, with Wᴼ at a quarter of that size.

    Call arguments:
        inputs: `(batch, queries, width)`.
        memory: What to attend to, `(batch, keys, any width)`, or `keys_values` of it. By default `inputs`.
        mask: For self-attention: `(batch, keys)`, false at padding, or `(batch, queries, keys)`. The Keras mask of
            `inputs` applies too. With a cache, the keys are all of its slots, and only this mask applies.
        memory_mask: The same for `memory`.
        causal: Hides later positions from earlier ones.
        bias: Added to the scores; broadcasts to `(batch, heads, queries, keys)`. Or a function that makes that
            from each key's place less each query's, which keeps the cost of a `window` linear.
        cache: Earlier keys and values of self-attention, at first `empty_cache(batch, length)`. With it attention is
            causal, and the result is `(outputs, cache)`.
        start: The position of the first input, for rotary positions; by default the cache's length.
        positions: `(batch, queries)`, each input's own position, in place of counting from `start`.
        observe: A function that is shown the attention weights.

    Example:
        >>> attention = MultiHeadAttention(2)
        >>> x = keras.ops.ones((3, 5, 8))
        >>> tuple(attention(x, causal=True).shape)
        (3, 5, 8)
        >>> outputs, cache = attention(x[:, :1], cache=attention.empty_cache(3, 20))
        >>> tuple(cache.keys.shape), int(cache.length)
        ((3, 2, 20, 4), 1)
    """

    def __init__(
        self,
        num_heads: int,
        *,
        key_dim: int | None = None,
        value_dim: int | None = None,
        num_key_value_heads: int | None = None,
        dropout: float = 0.0,
        use_bias: bool = True,
        scale_scores: bool = True,
        rotary: bool = False,
        rotary_base: float = 10_000.0,
        window: int | None = None,
        kernel_initializer: Initializer = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_heads = num_heads
        self.key_dim: Any = key_dim
        self.value_dim: Any = value_dim
        self.num_key_value_heads = num_key_value_heads or num_heads
        self.dropout = dropout
        self.use_bias = use_bias
        self.scale_scores = scale_scores
        self.rotary = rotary
        self.rotary_base = rotary_base
        self.window = window
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        if window is not None and window < 1:
            raise ConfigError(f"window must be above 0, but is {window}.")
        if num_heads < 1 or num_heads % self.num_key_value_heads:
            raise ConfigError(
                f"num_heads must be a positive multiple of num_key_value_heads ({self.num_key_value_heads}), "
                f"but is {num_heads}."
            )

    def build(self, inputs_shape: Shape, memory_shape: Shape | None = None) -> None:
        width: Any = inputs_shape[-1]
        memory_width = (memory_shape or inputs_shape)[-1]
        if self.key_dim is None and width % self.num_heads:
            raise ConfigError(f"A width of {width} does not divide into {self.num_heads} heads; give key_dim.")
        self.key_dim = self.key_dim or width // self.num_heads
        self.value_dim = self.value_dim or max(1, width // self.num_heads)
        self.query = projection(width, self.num_heads * self.key_dim, name="query", like=self)
        self.key = projection(memory_width, self.num_key_value_heads * self.key_dim, name="key", like=self)
        self.value = projection(memory_width, self.num_key_value_heads * self.value_dim, name="value", like=self)
        self.weights_dropout: Any = Dropout(self.dropout, dtype=self.dtype_policy)
        self.combine = projection(self.num_heads * self.value_dim, width, name="combine", like=self, gain=BRANCH_GAIN)

    def attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, training: bool | None = None
    ) -> Tensor:
        """Every head's output. All four are `(batch, heads, length, dim)`; `bias` holds every mask."""
        dropout = functools.partial(self.weights_dropout, training=True) if training and self.dropout else None
        return attention(queries, keys, values, bias, scaled=self.scale_scores, dropout=dropout)

    def call(
        self,
        inputs: Tensor,
        memory: Tensor | KeysValues | None = None,
        *,
        mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        causal: bool = False,
        bias: Bias | None = None,
        cache: Cache | None = None,
        start: Tensor | None = None,
        positions: Tensor | None = None,
        observe: Observer | None = None,
        training: bool | None = None,
    ) -> Tensor | tuple[Tensor, Cache]:
        if cache is not None and memory is not None:
            raise ConfigError("A cache is for self-attention. To project a memory once, pass `keys_values(memory)`.")
        if any(len(getattr(given, "shape", ())) > 3 for given in (mask, memory_mask)):
            raise ConfigError("A mask is (batch, keys) or (batch, queries, keys). For each head's own, give a bias.")
        if cache is None:
            mask = with_padding(mask, keras_internals.keras_mask(inputs))
        queries = split_heads(self.query(inputs), self.num_heads)
        source = inputs if memory is None else memory
        keys, values = source if isinstance(source, tuple | list) else self.keys_values(source)
        masks = (
            Masks(mask, causal, self.window, bias) if memory is None else Masks(_given(memory_mask), causal, bias=bias)
        )
        if self.rotary and memory is None:
            positions = _positions_of(inputs, positions, start, cache)
            queries, keys = rotate(queries, positions, self.rotary_base), rotate(keys, positions, self.rotary_base)
        if cache is not None:
            # Its blank slots lie in the future, so the causal mask hides them.
            masks = masks._replace(causal=True, offsets=Cache(*cache).offsets(ops.shape(inputs)[1]))
            cache = Cache(*cache).with_newest(keys, values)
            keys, values = cache.keys, cache.values
        outputs = self.combine(join_heads(self._heads(queries, keys, values, masks, observe, training)))
        return outputs if cache is None else (outputs, cache)

    def compute_output_spec(self, inputs: Tensor, *_: Any, cache: Cache | None = None, **__: Any) -> Any:
        return output_spec(inputs, cache, self.compute_dtype)

    def keys_values(self, memory: Tensor) -> KeysValues:
        """Projects `memory` once, so that every step of a search can use it."""
        heads = self.num_key_value_heads
        return split_heads(self.key(memory), heads), split_heads(self.value(memory), heads)

    def empty_cache(self, batch_size: Tensor, length: Tensor) -> Cache:
        """The cache before the first token, with room for `length` tokens in all. More than that give NaN."""
        shape = (batch_size, self.num_key_value_heads, length)
        keys, values = (ops.zeros((*shape, dim), self.compute_dtype) for dim in (self.key_dim, self.value_dim))
        return Cache(keys, values, length=ops.zeros((), "int32"), positions=ops.arange(length, dtype="int32"))

    def _heads(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        masks: Masks,
        observe: Observer | None,
        training: bool | None,
    ) -> Tensor:
        if masks.window and masks.fit_any_length and observe is None:
            blocks = WindowBlocks(queries, masks)
            return blocks.join(self._heads(*blocks.cut(queries, keys, values), None, training))
        bias = masks.as_bias(queries, keys)
        # A user's `attend` is promised a key for every head.
        is_stock = getattr(self.attend, "__func__", None) is MultiHeadAttention.attend
        if self.num_key_value_heads < self.num_heads and is_stock and not training and observe is None:
            return attend_by_groups(self.attend, queries, keys, values, bias)
        keys, values = repeat_heads(keys, self.num_heads), repeat_heads(values, self.num_heads)
        if observe is not None:
            # With the identity as its values, any `attend` gives back its weights.
            batch, heads, length, _ = ops.shape(keys)
            identity = ops.broadcast_to(ops.eye(length, dtype=self.compute_dtype), (batch, heads, length, length))
            observe(self.attend(queries, keys, identity, bias, training=False))
        return self.attend(queries, keys, values, bias, training=training)


def _given(memory_mask: Tensor | None) -> Tensor | None:
    """Keras fills a missing mask in, and for a projected memory that is one None for keys and one for values."""
    return None if isinstance(memory_mask, tuple | list) and memory_mask[0] is None else memory_mask


def _positions_of(inputs: Tensor, positions: Tensor | None, start: Tensor | None, cache: Cache | None) -> Tensor:
    if positions is not None:
        return positions
    if start is None and cache is not None:
        return Cache(*cache).next_positions(ops.shape(inputs)[1])
    return count_positions(inputs, 0 if start is None else start)
