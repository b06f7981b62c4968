"""Which keys each query may see (section 3.2.3). Every mask ends up in one bias, which is added to the scores."""

from collections.abc import Callable
from typing import NamedTuple

import keras
from keras import ops

from zoo.backends import Tensor

# A tensor, or a function that makes one from `key_offsets`.
Bias = Tensor | Callable[[Tensor], Tensor]


class Masks(NamedTuple):
    """All that limits one attention.

    Args:
        visible: `(batch, keys)`, false at padding; or `(batch, queries, keys)`, for each query alone.
        causal: Hides the keys that come after a query.
        window: Hides the keys that are further than this from a query.
        bias: What the keys that stay visible get added to their scores.
        offsets: Each key's position less each query's, if that is not what `key_offsets` gives.
    """

    visible: Tensor | None = None
    causal: bool = False
    window: int | None = None
    bias: Bias | None = None
    offsets: Tensor | None = None

    @property
    def fit_any_length(self) -> bool:
        """Whether nothing here has the shape of one whole matrix of scores."""
        by_key = self.visible is None or len(self.visible.shape) == 2
        return by_key and self.offsets is None and (self.bias is None or callable(self.bias))

    def as_bias(self, queries: Tensor, keys: Tensor) -> Tensor:
        """The bias, in the queries' dtype. It has four axes, and broadcasts to `(batch, heads, queries, keys)`."""
        hides_nothing = self.visible is None and not self.causal and not self.window
        if hides_nothing and len(getattr(self.bias, "shape", ())) == 4:
            return ops.cast(self.bias, queries.dtype)
        if self.visible is None:
            visible = ops.ones((1, 1, 1, ops.shape(keys)[2]), "bool")
        else:
            visible = ops.expand_dims(ops.cast(self.visible, "bool"), 1)
            visible = visible if len(visible.shape) == 4 else ops.expand_dims(visible, 1)
        bias = self.bias
        offsets: Tensor = self.offsets
        if offsets is None and (self.causal or self.window or callable(bias)):
            offsets = key_offsets(ops.shape(queries)[2], ops.shape(keys)[2])
        if self.causal:
            visible = ops.logical_and(visible, offsets <= 0)
        if self.window:
            visible = ops.logical_and(visible, ops.abs(offsets) <= self.window)
        return hide(visible, bias(offsets) if callable(bias) else bias, queries.dtype)


def with_padding(mask: Tensor | None, padding: Tensor | None) -> Tensor | None:
    """What both allow: a mask that was given, and the Keras mask of the keys."""
    if mask is None or padding is None or mask is padding:
        return padding if mask is None else mask
    return ops.logical_and(mask, padding if len(mask.shape) == 2 else padding[:, None, :])


def key_offsets(queries: Tensor, keys: Tensor, keys_after: Tensor = 0) -> Tensor:
    """Each key's place less each query's, `(queries, keys)`. By default the queries are the last of the keys."""
    first_query = keys - keys_after - queries
    return ops.arange(keys, dtype="int32")[None, :] - (ops.arange(queries, dtype="int32")[:, None] + first_query)


def same_segment(query_segments: Tensor, key_segments: Tensor) -> Tensor:
    """For rows that hold several sentences: whether a query and a key are of one, `(batch, 1, queries, keys)`."""
    return ops.equal(query_segments[:, None, :, None], key_segments[:, None, None, :])


def hide(visible: Tensor, bias: Tensor | None, dtype: str) -> Tensor:
    """`bias`, or zero, where a key is visible, and elsewhere a score so low that its weight is zero."""
    dtype = keras.backend.standardize_dtype(dtype)
    # Minus infinity would turn a row of padding into NaN, and float16 ends at 65,504.
    lowest = ops.convert_to_tensor(-3e4 if dtype == "float16" else -1e9, dtype)
    return ops.where(visible, ops.convert_to_tensor(0.0, dtype) if bias is None else ops.cast(bias, dtype), lowest)
