"""Restricted self-attention (Table 1) as many short sequences, so that its cost is linear in the length.

The queries are cut into blocks as long as the window. A block's keys are its own and its neighbours'.
"""

from keras import ops

from zoo.backends import Tensor
from zoo.layers.positions import position_range


class Blocks:
    """The blocks of a batch of `length` tokens. They follow one another along the batch axis."""

    def __init__(self, length: Tensor, window: int, *, causal: bool) -> None:
        self.length = length
        self.size = min(length, window) if isinstance(length, int) else ops.minimum(length, window)
        self.count = (length + self.size - 1) // self.size
        self.spans = 2 if causal else 3

    def offsets(self) -> Tensor:
        """Each key's position less each query's, the same in every block."""
        return position_range(self.spans * self.size, -self.size)[None, :] - position_range(self.size)[:, None]

    def queries(self, x: Tensor) -> Tensor:
        """From `(batch, heads, length, dim)` to `(batch * blocks, heads, size, dim)`."""
        return self._cut(x, before=0, spans=1)

    def keys(self, x: Tensor) -> Tensor:
        """The same with each block's neighbours, and zeros beyond the ends."""
        return self._cut(x, before=1, spans=self.spans)

    def mask(self, mask: Tensor) -> Tensor:
        return self.keys(ops.cast(mask, "float32")[:, None, :, None])[:, 0, :, 0] > 0

    def join(self, x: Tensor, width: int) -> Tensor:
        """From the blocks' outputs back to `(batch, length, width)`."""
        return ops.reshape(x, (-1, self.count * self.size, width))[:, : self.length]

    def _cut(self, x: Tensor, *, before: int, spans: int) -> Tensor:
        batch, heads, _, dim = ops.shape(x)
        total, front = self.count + spans - 1, before * self.size
        x = ops.pad(x, ((0, 0), (0, 0), (front, total * self.size - front - self.length), (0, 0)))
        x = ops.transpose(ops.reshape(x, (batch, heads, total, self.size, dim)), (0, 2, 1, 3, 4))
        x = ops.concatenate([x[:, shift : shift + self.count] for shift in range(spans)], axis=3)
        return ops.reshape(x, (-1, heads, spans * self.size, dim))
