"""JAX's kernels. XLA makes good code of the formulas themselves, so there are few."""

from typing import Any

import jax
import jax.numpy as jnp

from zoo.backends.interface import Tensor
from zoo.backends.random_bits import dropout_levels


def linear(x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    """All tokens are the rows of one matrix, so that the gradient needs no transposed copies."""
    rows = x.reshape(-1, weights.shape[0]) @ weights
    return (rows if bias is None else rows + bias).reshape(*x.shape[:-1], weights.shape[1])


def take_rows(tensor: Tensor, rows: Tensor) -> Tensor:
    return tensor[rows]


def dropout(x: Tensor, rate: float, seed_generator: Any) -> Tensor:
    # The mask is drawn for the whole batch, so each device's share differs.
    *leading, width = x.shape
    words = jax.random.bits(jax.random.wrap_key_data(seed_generator.next()), (*leading, (width + 1) // 2), "uint32")
    draws = jax.lax.bitcast_convert_type(words, "int16").reshape(*leading, -1)[..., :width]
    threshold, scale = dropout_levels(rate)
    return jnp.where(draws >= threshold, x * scale, 0)
