"""JAX's kernels. XLA makes good code of the formulas themselves, so there are few."""

from typing import Any

import jax
import jax.numpy as jnp

from zoo.backends.interface import Tensor
from zoo.backends.jax.devices import gpu_has_bfloat16, on_gpu
from zoo.backends.random_bits import hashed_dropout


def linear(x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    """All tokens are the rows of one matrix, so that the gradient needs no transposed copies."""
    rows = x.reshape(-1, weights.shape[0]) @ weights
    return (rows if bias is None else rows + bias).reshape(*x.shape[:-1], weights.shape[1])


def attention(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, *, scaled: bool = True, dropout: Any = None
) -> Tensor:
    """cuDNN's fused kernel, which never stores the weights."""
    if dropout is not None or not (_suit_cudnn(queries, values, bias) and gpu_has_bfloat16()):
        return NotImplemented
    # Its gradient subtracts large scores from one another, which is too coarse at -1e9.
    bias = jnp.broadcast_to(jnp.maximum(bias, -3e4), (len(queries), 1, queries.shape[2], keys.shape[2]))
    by_token = (x.swapaxes(1, 2) for x in (queries, keys, values))
    scale = None if scaled else 1.0
    return jax.nn.dot_product_attention(*by_token, bias=bias, scale=scale, implementation="cudnn").swapaxes(1, 2)


def _suit_cudnn(queries: Tensor, values: Tensor, bias: Tensor) -> bool:
    """It takes half precision and some sizes only. On short rows the weights are too few to matter."""
    dim, lengths = queries.shape[3], (queries.shape[2], values.shape[2])
    if not all(isinstance(length, int) for length in lengths):  # an export is for any length
        return False
    sizes_suit = dim == values.shape[3] and dim <= 128 and dim % 8 == 0 and all(n >= 64 and n % 2 == 0 for n in lengths)
    return sizes_suit and queries.dtype in (jnp.bfloat16, jnp.float16) and bias.ndim == 4 and bias.shape[1] == 1


def residual(x: Tensor, sublayer_output: Tensor) -> Tensor:
    """On a CPU, XLA computes a small, narrow sum anew wherever it is used, and with it all the sums before it.

    The program then grows with the square of the depth, and takes many minutes to compile. XLA drops its own barriers
    too early to help, but it never repeats a product.
    """
    width = x.shape[-1]
    if on_gpu() or width > 32 or not isinstance(x.size, int) or x.size >= 4096:
        return NotImplemented
    return (x + sublayer_output) @ jnp.eye(width, dtype=x.dtype)


def take_rows(tensor: Tensor, rows: Tensor) -> Tensor:
    return tensor[rows]


def dropout(x: Tensor, rate: float, seed_generator: Any) -> Tensor:
    # The mask is drawn for the whole batch, so each device's share differs.
    return hashed_dropout(x, rate, seed_generator.next())
