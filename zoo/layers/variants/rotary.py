"""Rotary positions (Su et al. 2021): queries and keys are turned by an angle that grows with their position."""

from keras import ops

from zoo.backends import Tensor
from zoo.errors import ConfigError
from zoo.layers.cache import BeamCache, KeysValues
from zoo.layers.positions import count_positions, sinusoids


def rotate(heads: Tensor, positions: Tensor) -> Tensor:
    """Turns `(batch, heads, length, dim)`, in which feature i pairs with feature i + dim/2."""
    waves = ops.expand_dims(sinusoids(positions, heads.shape[-1], "halves"), -3)  # the same for every head
    sin, cos = ops.split(ops.cast(waves, heads.dtype), 2, axis=-1)
    first, second = ops.split(heads, 2, axis=-1)
    return ops.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)


def rotary_positions(
    inputs: Tensor,
    positions: Tensor | None,
    start: Tensor | None,
    cache: KeysValues | BeamCache | None,
    window: int | None,
) -> Tensor:
    """The `positions` if they are given; else they count from `start`, or from the end of the cache."""
    if positions is not None:
        return positions
    if start is None and cache is not None:
        if window:
            raise ConfigError("A window's cache forgets how long it is, so rotary positions need `start`.")
        start = ops.shape(cache[0])[2]
    return count_positions(inputs, 0 if start is None else start)
