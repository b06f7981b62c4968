"""Restricted against full self-attention: one layer's forward and backward pass, on one sequence.

python -m benchmarks.window
"""

import resource

import numpy as np

import zoo
from benchmarks import work
from benchmarks.processes import job

WINDOW = 64
LENGTHS = (128, 256, 512, 1024, 2048, 4096, 8192)


def measure(window):
    """Lengths rise, so the process's peak memory after each is that length's."""
    import keras

    inputs = keras.Input((None, 256))
    model = keras.Model(inputs, zoo.layers.MultiHeadAttention(4, window=window)(inputs))
    model.compile("sgd", "mse", jit_compile=False)
    results = []
    for length in (2, *LENGTHS):
        x = np.random.default_rng(0).normal(size=(1, length, 256)).astype("float32")
        seconds = work.steady(lambda x=x: model.train_on_batch(x, x), 9 if length < 4096 else 3)["seconds"]
        results.append((seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))
    return {"rows": [(1000 * seconds, memory - results[0][1]) for seconds, memory in results[1:]]}


if __name__ == "__main__":
    full, windowed = (job("window.measure", window)["rows"] for window in (None, WINDOW))
    print(f"| tokens | full, ms | window of {WINDOW}, ms | full, MB | window, MB |\n|---|---|---|---|---|")
    for length, one, other in zip(LENGTHS, full, windowed, strict=True):
        print(f"| {length:,} | {one[0]:,.1f} | {other[0]:,.1f} | {one[1]:,.0f} | {other[1]:,.0f} |")
