"""Random bits are dropout's main cost, so on every backend each element gets 16 of them, and no float is made."""

from keras import ops

from zoo.backends.interface import Tensor


def dropout_levels(rate: float) -> tuple[int, float]:
    """The least signed 16-bit draw that keeps an element, and the scale that then keeps the mean."""
    dropped = min(round(rate * 2**16), 2**16 - 1)
    return dropped - 2**15, 2**16 / (2**16 - dropped)


def hashed_dropout(x: Tensor, rate: float, seed: Tensor, replica: Tensor = 0) -> Tensor:
    """Each element's draw is a hash of its place and the seed. A compiler fuses that in, and stores no mask."""
    seed = ops.cast(seed, "int32")
    key = _scrambled(_scrambled(_scrambled(seed[0]) + seed[1]) + replica)
    *_, width = shape = ops.shape(x)
    rows = ops.arange(ops.shape(ops.reshape(x, (-1, width)))[0], dtype="int32")
    draws = _scrambled(_scrambled(rows + key)[:, None] + _scrambled(ops.arange(width, dtype="int32") - key))
    threshold, scale = dropout_levels(rate)
    return ops.where(ops.reshape(draws, shape) >= threshold * 2**16, x * scale, ops.zeros_like(x))


def _scrambled(numbers: Tensor) -> Tensor:
    """The last step of MurmurHash3, on int32: each bit of a number changes about half the bits of its result."""
    for shift, factor in ((16, 0x85EBCA6B - 2**32), (13, 0xC2B2AE35 - 2**32), (16, 1)):
        high_bits = ops.bitwise_and(ops.right_shift(numbers, shift), 2 ** (32 - shift) - 1)
        numbers = ops.bitwise_xor(numbers, high_bits) * factor
    return numbers
