"""What a decoder keeps of earlier tokens, so that each step projects only the newest."""

from typing import NamedTuple

from keras import ops

from zoo.backends import Tensor


class KeysValues(NamedTuple):
    """Keys and values, each `(batch, key-value heads, length, dim)`."""

    keys: Tensor
    values: Tensor

    def followed_by(self, keys: Tensor, values: Tensor) -> "KeysValues":
        return KeysValues(ops.concatenate([self.keys, keys], axis=2), ops.concatenate([self.values, values], axis=2))

    def after_blanks(self, count: int) -> "KeysValues":
        """Longer by `count` blank positions at the start, which a mask must hide."""
        blanks = ((0, 0), (0, 0), (count, 0), (0, 0))
        return KeysValues(ops.pad(self.keys, blanks), ops.pad(self.values, blanks))

    def last(self, length: int | None) -> "KeysValues":
        """The newest `length` positions, or all of them."""
        if length is None:
            return self
        return KeysValues(self.keys[:, :, -length:], self.values[:, :, -length:])
