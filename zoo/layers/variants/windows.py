"""Restricted self-attention (Table 1) as many short sequences, so that its cost is linear in the length.

The queries are cut into blocks as long as the window. A block's keys are its own and its neighbours'.
"""

from typing import Any

from keras import ops

from zoo.backends import Tensor
from zoo.layers.masks import Masks, key_offsets


class WindowBlocks:
    """The blocks of a batch of `queries`. They follow one another along the batch axis."""

    def __init__(self, queries: Tensor, masks: Masks) -> None:
        window: Any = masks.window
        self.masks = masks
        self.real = ops.ones_like(queries[:, 0, :, 0], "bool")
        if masks.visible is not None:
            self.real = ops.logical_and(self.real, masks.visible)
        self.length = ops.shape(queries)[2]
        self.size = min(self.length, window) if isinstance(self.length, int) else ops.minimum(self.length, window)
        self.count = (self.length + self.size - 1) // self.size
        self.blocks_after = 0 if masks.causal else 1

    def cut(self, queries: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor, Masks]:
        """From `(batch, heads, length, dim)` to `(batch * blocks, heads, size, dim)`, and the masks of such blocks."""
        after = self.blocks_after
        real = self._cut(ops.cast(self.real, "float32")[:, None, :, None], 1, after)[:, 0, :, 0] > 0
        offsets = key_offsets(self.size, (2 + after) * self.size, keys_after=after * self.size)
        masks = self.masks._replace(visible=real, offsets=offsets)
        return self._cut(queries, 0, 0), self._cut(keys, 1, after), self._cut(values, 1, after), masks

    def join(self, x: Tensor) -> Tensor:
        """From the blocks' outputs back to `(batch, heads, length, dim)`."""
        _, heads, _, dim = ops.shape(x)
        x = ops.transpose(ops.reshape(x, (-1, self.count, heads, self.size, dim)), (0, 2, 1, 3, 4))
        return ops.reshape(x, (-1, heads, self.count * self.size, dim))[:, :, : self.length]

    def _cut(self, x: Tensor, before: int, after: int) -> Tensor:
        """Each block with so many blocks `before` and `after` it, and zeros beyond the ends."""
        batch, heads, _, dim = ops.shape(x)
        spans = before + 1 + after
        total, front = before + self.count + after, before * self.size
        x = ops.pad(x, ((0, 0), (0, 0), (front, total * self.size - front - self.length), (0, 0)))
        x = ops.transpose(ops.reshape(x, (batch, heads, total, self.size, dim)), (0, 2, 1, 3, 4))
        x = ops.concatenate([x[:, shift : shift + self.count] for shift in range(spans)], axis=3)
        return ops.reshape(x, (-1, heads, spans * self.size, dim))
