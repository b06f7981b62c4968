"""ALiBi (Press et al. 2022): each head's scores fall in proportion to the distance from query to key."""

import math

import numpy as np
from keras import ops

from zoo.backends import Tensor


def alibi_slopes(num_heads: int) -> np.ndarray:
    """A geometric series for a power of two; further heads take every other slope of the next one."""
    whole = 2 ** int(math.log2(num_heads))
    exponents = np.concatenate([np.arange(1, whole + 1), np.arange(num_heads - whole) + 0.5])
    return (2.0 ** (-8 * exponents / whole)).astype("float32")


def alibi_bias(offsets: Tensor, num_heads: int) -> Tensor:
    """From `key_offsets` to `(heads, queries, keys)`."""
    return -ops.convert_to_tensor(alibi_slopes(num_heads)[:, None, None]) * ops.cast(ops.abs(offsets), "float32")
