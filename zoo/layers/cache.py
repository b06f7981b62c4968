"""What a decoder keeps of earlier tokens, so that each step projects only the newest."""

from typing import NamedTuple

import keras
from keras import ops

from zoo.backends import Tensor, kernel

# Each is (batch, key-value heads, length, dim).
KeysValues = tuple[Tensor, Tensor]


@kernel
def write_slots(tensor: Tensor, newest: Tensor, first: Tensor) -> Tensor:
    """`tensor`, with `newest` in its slots from `first` on. In a search, a backend may overwrite it."""
    return ops.slice_update(tensor, [0, 0, first, 0], newest)


class Cache(NamedTuple):
    """One attention's keys and values, `(batch, key-value heads, slots, dim)`. Its size is fixed.

    The first `length` slots are filled. `positions` has each slot's place in the text: 0, 1, 2 and so on, except that
    the beams of a search take a slot each for the same place.
    """

    keys: Tensor
    values: Tensor
    length: Tensor
    positions: Tensor

    def next_positions(self, count: Tensor) -> Tensor:
        """The positions of the `count` tokens that come next."""
        slots = ops.arange(count, dtype="int32") + self.length
        return ops.take(self.positions, ops.minimum(slots, ops.shape(self.positions)[0] - 1))

    def offsets(self, count: Tensor) -> Tensor:
        """Each slot's position less that of each of those tokens, `(count, slots)`."""
        return self.positions[None, :] - self.next_positions(count)[:, None]

    def with_newest(self, keys: Tensor, values: Tensor) -> "Cache":
        """More tokens than there is room for give NaN, since compiled code cannot raise an error."""
        length = self.length + ops.shape(keys)[2]
        values = ops.where(length <= ops.shape(self.keys)[2], values, float("nan"))
        keys, values = write_slots(self.keys, keys, self.length), write_slots(self.values, values, self.length)
        return Cache(keys, values, length, self.positions)


def output_spec(inputs: Tensor, cache: Cache | None, dtype: str) -> Tensor | tuple[Tensor, Cache]:
    """What a layer that takes a cache gives in the functional API."""
    outputs = keras.KerasTensor(inputs.shape, dtype)
    if cache is None:
        return outputs
    return outputs, Cache(*(keras.KerasTensor(x.shape, x.dtype) for x in cache))


class DecoderState(NamedTuple):
    """All that `Decoder.step` carries from one token to the next. No shape changes, so a compiled loop can carry it.

    A sentence's beams share one row of the cache, and nothing moves when one beam takes over from another. Instead
    `ancestors`, which is `(rows, beams, slots)`, shows each beam the slots of its own earlier tokens.

    A decoder alone has no `memory`. Its prompt fills the first slots, and `memory_mask` is that prompt's mask.
    """

    cached: list[KeysValues]
    ancestors: Tensor
    length: Tensor
    memory: list[KeysValues]
    memory_mask: Tensor

    def with_more_room(self, slots: int) -> "DecoderState":
        cached = keras.tree.map_structure(lambda x: ops.pad(x, ((0, 0), (0, 0), (0, slots), (0, 0))), self.cached)
        return self._replace(cached=cached, ancestors=ops.pad(self.ancestors, ((0, 0), (0, 0), (0, slots))))
