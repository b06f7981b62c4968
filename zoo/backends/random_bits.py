"""Random bits are dropout's main cost, so on every backend each element gets 16 of them, and no float is made."""


def dropout_levels(rate: float) -> tuple[int, float]:
    """The least signed 16-bit draw that keeps an element, and the scale that then keeps the mean."""
    dropped = min(round(rate * 2**16), 2**16 - 1)
    return dropped - 2**15, 2**16 / (2**16 - dropped)
