"""Builds the sublayers of a block or a stack, from its `settings` and in its dtype."""

from typing import Any

from zoo.layers.attention import MultiHeadAttention
from zoo.layers.base import Shape
from zoo.layers.feed_forward import FeedForward
from zoo.layers.normalization import Normalization
from zoo.settings.architecture import BlockSettings


def attention(block: Any, name: str, shape: Shape, memory_shape: Shape | None = None) -> MultiHeadAttention:
    settings = block.settings
    layer = (settings.attention_class or MultiHeadAttention)(
        settings.num_heads,
        key_dim=settings.key_dim,
        value_dim=settings.value_dim,
        num_key_value_heads=settings.num_key_value_heads,
        dropout=settings.attention_dropout,
        use_bias=settings.use_bias,
        scale_scores=settings.scale_attention,
        rotary=block.rotary,
        window=settings.attention_window,
        dtype=block.dtype_policy,
        name=name,
        **({"rotary_base": settings.rotary_base} if settings.rotary_base != BlockSettings.rotary_base else {}),
        **_initializer(block),
    )
    layer.build(shape, memory_shape)
    return layer


def feed_forward(block: Any, name: str, shape: Shape) -> FeedForward:
    settings = block.settings
    layer = (settings.feed_forward_class or FeedForward)(
        settings.intermediate_dim,
        activation=settings.activation,
        gated=settings.gated_feed_forward,
        dropout=settings.activation_dropout,
        use_bias=settings.use_bias,
        dtype=block.dtype_policy,
        name=name,
        **_initializer(block),
    )
    layer.build(shape)
    return layer


def _initializer(block: Any) -> dict[str, Any]:
    """A user's class need not take an option that is left at its default."""
    return {"kernel_initializer": block.kernel_initializer} if block.kernel_initializer else {}


def norm(owner: Any, name: str, shape: Shape) -> Normalization:
    settings = owner.settings
    layer = (settings.norm_class or Normalization)(
        norm_type=settings.norm_type,
        epsilon=settings.norm_epsilon,
        use_bias=settings.use_bias,
        dtype=owner.dtype_policy,
        name=name,
    )
    layer.build(shape)
    return layer
