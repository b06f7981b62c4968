"""Each library's best FLOP/s on a large product in float32. They differ by a factor of two on one CPU."""

import keras
import numpy as np

from benchmarks import work
from zoo.backends import backend
from zoo.layers.projection import linear


def rates():
    """Of the backend's own product, of the kernel that the zoo uses on it, and of NumPy."""
    size = 8192 if backend.on_gpu() else 2048
    tensor = keras.random.uniform((size, size))
    array = keras.ops.convert_to_numpy(tensor)
    name = keras.config.backend()
    products = {name: lambda: tensor @ tensor, f"the zoo on {name}": lambda: linear(tensor, tensor, None)}
    if not backend.on_gpu():
        products["NumPy"] = lambda: np.matmul(array, array)
    times = {
        library: min(work.seconds(lambda product=product: float(product()[0, 0])) for _ in range(25))
        for library, product in products.items()
    }
    return {"rates": {library: 2 * size**3 / time for library, time in times.items()}}
