"""What a decoder keeps of earlier tokens, so that each step projects only the newest."""

from typing import NamedTuple

from keras import ops

from zoo.backends import Tensor, kernel


class KeysValues(NamedTuple):
    """Keys and values, each `(batch, key-value heads, length, dim)`."""

    keys: Tensor
    values: Tensor

    def followed_by(self, keys: Tensor, values: Tensor) -> "KeysValues":
        return KeysValues(ops.concatenate([self.keys, keys], axis=2), ops.concatenate([self.values, values], axis=2))

    def last(self, length: int | None) -> "KeysValues":
        """The newest `length` positions, or all of them."""
        if length is None:
            return self
        return KeysValues(self.keys[:, :, -length:], self.values[:, :, -length:])


@kernel
def write_slots(tensor: Tensor, newest: Tensor, first: Tensor) -> Tensor:
    """`tensor`, with `newest` in its slots from `first` on. A backend may overwrite it."""
    return ops.slice_update(tensor, [0, 0, first, 0], newest)


class BeamCache(NamedTuple):
    """A search's cache, `(sentences, key-value heads, slots, dim)`. It has a fixed size, and is written in place.

    At each step a sentence's beams take the slots from `first` on. Nothing moves when one beam takes over from
    another: a bias shows each beam the slots of its own ancestors, and hides the rest.
    """

    keys: Tensor
    values: Tensor
    first: Tensor

    def with_newest(self, keys: Tensor, values: Tensor) -> KeysValues:
        return KeysValues(write_slots(self.keys, keys, self.first), write_slots(self.values, values, self.first))
