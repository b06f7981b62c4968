"""Between one wide vector for each token, and a narrow one for each head (section 3.2.2)."""

from keras import ops

from zoo.backends import Tensor


def split_heads(x: Tensor, heads: int) -> Tensor:
    """From `(batch, length, heads * dim)` to `(batch, heads, length, dim)`."""
    batch, length, width = ops.shape(x)
    return ops.transpose(ops.reshape(x, (batch, length, heads, width // heads)), (0, 2, 1, 3))


def join_heads(x: Tensor) -> Tensor:
    """The paper's Concat: from `(batch, heads, length, dim)` to `(batch, length, heads * dim)`."""
    batch, heads, length, dim = ops.shape(x)
    return ops.reshape(ops.transpose(x, (0, 2, 1, 3)), (batch, length, heads * dim))
