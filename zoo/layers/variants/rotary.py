"""Rotary positions (Su et al. 2021): queries and keys are turned by an angle that grows with their position."""

from keras import ops

from zoo.backends import Tensor
from zoo.layers.positions import sinusoids


def rotate(heads: Tensor, positions: Tensor, base: float) -> Tensor:
    """Turns `(batch, heads, length, dim)`, in which feature i pairs with feature i + dim/2."""
    waves = ops.expand_dims(sinusoids(positions, heads.shape[-1], "halves", base), -3)  # the same for every head
    sin, cos = ops.split(ops.cast(waves, heads.dtype), 2, axis=-1)
    first, second = ops.split(heads, 2, axis=-1)
    return ops.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
