"""Whether bfloat16 would pay, which depends on the device, the backend and the model's width."""

import time

from keras import ops

from zoo.backends import backend
from zoo.layers.projection import linear
from zoo.settings.architecture import Architecture

# The rest of a step gains little, and casting costs, so the products must gain at least this much.
_LEAST_GAIN = 1.5
_HOPELESS_GAIN = 0.05
# Below this width, they are too small a part of the step.
_LEAST_WIDTH = 256


def bfloat16_advice(architecture: Architecture, tokens: int) -> str:
    """It times the model's commonest product, on this machine."""
    sizes = (tokens if backend.on_gpu() else min(tokens, 256), architecture.hidden_dim, architecture.intermediate_dim)
    # A CPU that only emulates bfloat16 would take a minute over the real product, so a small one comes first.
    gain = _gain(32, 256, 256)
    if gain > _HOPELESS_GAIN:
        gain = _gain(*sizes)
    measured = f"its products are {gain:.1f}× as fast here" if gain >= 1 else "its products are slower here"
    if gain < _LEAST_GAIN:
        return f"would not pay: {measured}"
    if architecture.hidden_dim < _LEAST_WIDTH:
        return f"would gain little: {measured}, but the model is narrow"
    return f"would pay (--precision=bfloat16): {measured}"


def _gain(*sizes: int) -> float:
    return _product_seconds(sizes, "float32") / _product_seconds(sizes, "bfloat16")


def _product_seconds(sizes: tuple[int, ...], dtype: str) -> float:
    tokens, width, units = sizes
    x, weights = ops.ones((tokens, width), dtype), ops.ones((width, units), dtype)
    times: list[float] = []
    while len(times) < 8 and sum(times[1:]) < 0.2:  # a CPU without bfloat16 may take a second over each
        began = time.perf_counter()
        ops.convert_to_numpy(ops.cast(linear(x, weights, None)[0, 0], "float32"))  # reading a value waits for a GPU
        times.append(time.perf_counter() - began)
    return min(times)
