"""How a layer changes its input's length, so that a padding mask can follow it."""

import bisect
import sys
from typing import NamedTuple

import keras
from keras import ops

from zoo.backends import Tensor

# Each has many divisors. Short ones come first, as a layer may have a table of positions.
_TRIAL_LENGTHS = (48, 1680, 80_640)


class Shortening(NamedTuple):
    """A length becomes `(length + offset) // stride * repeats`, as in any chain of convolutions and poolings."""

    stride: int = 1
    offset: int = 0
    repeats: int = 1

    def pad(self, x: Tensor) -> Tensor:
        """To whole strides. A convolution's own padding then falls the same way in every batch."""
        if (self.stride, self.offset) == (1, 0):
            return x
        length = ops.shape(x)[1]
        missing = (self.stride - self.offset) - length
        missing = missing * ops.cast(missing > 0, "int32") if ops.is_tensor(missing) else max(missing, 0)
        missing += -(length + missing) % self.stride
        return ops.pad(x, [[0, 0], [0, missing]] + [[0, 0]] * (len(x.shape) - 2))

    def mask(self, mask: Tensor, outputs: Tensor) -> Tensor:
        """The mask of the layer's `outputs`, from that of its inputs."""
        lengths = ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)
        lengths = ops.maximum((lengths + self.offset) // self.stride, ops.minimum(lengths, 1)) * self.repeats
        return ops.less(ops.arange(ops.shape(outputs)[1], dtype="int32"), lengths)


def shortening_of(layer: keras.Layer, inputs: keras.KerasTensor) -> Shortening | None:
    """Asks the built layer for its output's shape at a few lengths. None if that does not grow with the input."""

    def output_length(length: int) -> int:
        trial = keras.KerasTensor((1, length, *inputs.shape[2:]), inputs.dtype)
        try:
            return layer.compute_output_spec(trial).shape[1] or 0
        except Exception:  # a length that it cannot take; each backend has its own error for that
            return 0

    for length in _TRIAL_LENGTHS:
        short, long = output_length(length), output_length(2 * length)
        if 0 < short < long and (long - short) % length == 0:
            repeats = (long - short) // length
            return Shortening(1, short // repeats - length, repeats)
        if 0 < short < long and length % (long - short) == 0:
            stride = length // (long - short)
            if output_length(length + 997 * stride) not in (0, short + 997):  # the two lengths agreed by chance
                continue
            # The first length that gives one more output.
            longer = range(length + 1, length + stride)
            first = longer.start + bisect.bisect(longer, short, key=lambda trial: output_length(trial) or sys.maxsize)
            return Shortening(stride, (short + 1) * stride - first)
    return None
