"""Multi-head attention (section 3.2)."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, backend
from zoo.errors import ConfigError
from zoo.layers.base import Layer, Shape, as_rows
from zoo.layers.dropout import Dropout
from zoo.layers.projection import BRANCH_GAIN, projection
from zoo.layers.relative_positions import key_offsets, rotate
from zoo.layers.windows import Blocks

# Keys and values, each (batch, key-value heads, length, dim).
KeysValues = tuple[Tensor, Tensor]
# Is shown each attention's weights, (batch, heads, queries, keys).
Observer = Callable[[Tensor], None]

# Added to scores in float32, as it overflows float16. A finite value keeps a row of padding free of NaN.
HIDDEN = -1e9


@keras.saving.register_keras_serializable(package="zoo")
class MultiHeadAttention(Layer):
    """`softmax(QKᵀ/√d_k)V` in several heads, concatenated and projected.

    Args:
        num_heads: The number of heads, h.
        key_dim: d_k; by default the input's width over `num_heads`.
        value_dim: d_v; by default the input's width over `num_heads`.
        num_key_value_heads: If fewer than `num_heads`, groups of queries share keys and values.
        dropout: The rate on the attention weights.
        use_bias: Whether the four projections have biases.
        scale_scores: Whether to divide the scores by √d_k.
        rotary: Turns queries and keys by their positions, in self-attention.
        window: In self-attention, a position sees only this many others on each side, at a cost linear in the length.

    Call arguments:
        inputs: `(batch, queries, width)`.
        memory: What to attend to, `(batch, keys, any width)`, or `keys_values` of it. By default `inputs`.
        mask: `(batch, keys)`, false at padding, for self-attention. With a cache it covers the cache too.
        memory_mask: The same for `memory`.
        causal: Hides later positions from earlier ones.
        bias: Added to the scores; broadcasts to `(batch, heads, queries, keys)`. Or a function that makes that
            from each key's position less each query's, which keeps the cost of a `window` linear.
        cache: Earlier keys and values, at first `empty_cache(batch)`. If given, the result is `(outputs, cache)`.
        start: The position of the first input, for rotary positions; by default the cache's length.
        observe: A function that is shown the attention weights.

    Example:
        >>> attention = MultiHeadAttention(2)
        >>> x = keras.ops.ones((3, 5, 8))
        >>> tuple(attention(x, causal=True).shape)
        (3, 5, 8)
        >>> outputs, (keys, values) = attention(x[:, :1], cache=attention.empty_cache(3))
        >>> tuple(keys.shape)
        (3, 2, 1, 4)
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
        window: int | None = None,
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
        self.window = window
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
        self.weights_dropout = Dropout(self.dropout, dtype=self.dtype_policy)
        self.combine = projection(self.num_heads * self.value_dim, width, name="combine", like=self, gain=BRANCH_GAIN)

    def empty_cache(self, batch_size: Tensor, length: int = 0) -> KeysValues:
        """The cache before the first token. Any `length` is blank room that `mask` must hide."""
        shape = (batch_size, self.num_key_value_heads, length)
        keys, values = (ops.zeros((*shape, dim), self.compute_dtype) for dim in (self.key_dim, self.value_dim))
        return keys, values

    def keys_values(self, memory: Tensor) -> KeysValues:
        """Projects `memory` once, so that every step of a search can use it."""
        return self._keys_values(*as_rows(memory))

    def _keys_values(self, rows: Tensor, leading: tuple[Any, ...]) -> KeysValues:
        heads = self.num_key_value_heads
        return _split(self.key(rows), leading, heads), _split(self.value(rows), leading, heads)

    def call(
        self,
        inputs: Tensor,
        memory: Tensor | KeysValues | None = None,
        *,
        mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        causal: bool = False,
        bias: Tensor | None = None,
        cache: KeysValues | None = None,
        start: Tensor | None = None,
        observe: Observer | None = None,
        training: bool | None = None,
    ) -> Tensor | tuple[Tensor, KeysValues]:
        rows, leading = as_rows(inputs)
        window, blocks = self.window if memory is None else None, None
        if memory is None:
            queries, keys, values = self._own_heads(rows, leading, cache, start)
            if cache is not None:
                cache = (keys, values) if window is None else (keys[:, :, -window:], values[:, :, -window:])
            elif window and observe is None and (bias is None or callable(bias)):
                blocks = Blocks(ops.shape(inputs)[1], window, causal=causal)
                real = ops.ones_like(inputs[..., 0], "bool")
                mask = blocks.mask(real if mask is None else ops.logical_and(real, mask))
                queries, keys, values = blocks.queries(queries), blocks.keys(keys), blocks.keys(values)
        else:
            keys, values = memory if isinstance(memory, tuple | list) else self.keys_values(memory)
            # A sentence's beams are so many more queries on its one memory.
            queries, mask = _split(self.query(rows), (ops.shape(keys)[0], -1), self.num_heads), memory_mask

        causal = causal and queries.shape[2] != 1  # the last position sees all
        visible = None if mask is None else ops.cast(mask, "bool")[:, None, None, :]
        if causal or window or callable(bias):
            offsets = blocks.offsets() if blocks else key_offsets(ops.shape(queries)[2], ops.shape(keys)[2])
            bias = bias(offsets) if callable(bias) else bias
            visible = _within_reach(visible, offsets, causal, window)
        one_step = inputs.shape[1] == 1
        weights = self._weights_of(queries, keys, visible, bias, one_step)  # (batch, heads, queries, keys)
        if observe is not None:
            observe(weights)

        heads = self._grouped_matmul(self.weights_dropout(weights, training=training), values, one_step=one_step)
        heads, width = _swap_heads_and_length(heads), self.num_heads * self.value_dim
        joined = ops.reshape(blocks.join(heads, width) if blocks else heads, (-1, width))
        outputs = ops.reshape(self.combine(joined), (*leading, self.combine.units))
        return outputs if cache is None else (outputs, cache)

    def _own_heads(
        self, rows: Tensor, leading: tuple[Any, ...], cache: KeysValues | None, start: Tensor
    ) -> tuple[Tensor, ...]:
        """The queries, keys and values of self-attention."""
        queries = _split(self.query(rows), leading, self.num_heads)
        keys, values = self._keys_values(rows, leading)
        if self.rotary:
            if start is None and cache is not None and self.window:
                raise ConfigError("A window's cache forgets how long it is, so rotary positions need `start`.")
            if start is None:
                start = 0 if cache is None else ops.shape(cache[0])[2]
            queries, keys = rotate(queries, start), rotate(keys, start)
        if cache is not None:
            keys, values = ops.concatenate([cache[0], keys], axis=2), ops.concatenate([cache[1], values], axis=2)
        return queries, keys, values

    def _weights_of(
        self, queries: Tensor, keys: Tensor, visible: Tensor | None, bias: Tensor | None, one_step: bool
    ) -> Tensor:
        if self.scale_scores:
            queries = queries * self.key_dim**-0.5
        scores = self._grouped_matmul(queries, keys, transposed=True, one_step=one_step)
        scores = ops.cast(scores, keras.backend.result_type(self.compute_dtype, "float32"))
        if bias is not None:
            scores = scores + ops.cast(bias, scores.dtype)
        if visible is not None:
            scores = scores + ops.cast(ops.logical_not(visible), scores.dtype) * HIDDEN
        return ops.cast(backend.softmax(scores, one_step=one_step), self.compute_dtype)

    def _grouped_matmul(self, left: Tensor, right: Tensor, **options: bool) -> Tensor:
        """Multiplies each head of `left` by its group's head of `right`, without copying `right`."""
        if self.num_key_value_heads == self.num_heads:
            return backend.matmul(left, right, **options)
        batch, _, length, inner = ops.shape(left)
        product = backend.matmul(ops.reshape(left, (batch, self.num_key_value_heads, -1, inner)), right, **options)
        return ops.reshape(product, (batch, self.num_heads, length, ops.shape(product)[-1]))


def _split(rows: Tensor, leading: tuple[Any, ...], heads: int) -> Tensor:
    """From `(batch * length, heads * dim)` to `(batch, heads, length, dim)`."""
    return _swap_heads_and_length(ops.reshape(rows, (*leading, heads, rows.shape[-1] // heads)))


def _swap_heads_and_length(x: Tensor) -> Tensor:
    _, first, second, dim = x.shape
    if 1 in (first, second) and None not in (first, second, dim):  # nothing moves
        return ops.reshape(x, (-1, second, first, dim))
    return ops.transpose(x, (0, 2, 1, 3))


def _within_reach(visible: Tensor | None, offsets: Tensor, causal: bool, window: int | None) -> Tensor | None:
    for near in [offsets <= 0] * causal + ([ops.abs(offsets) <= window] if window else []):
        visible = near if visible is None else ops.logical_and(visible, near)
    return visible
