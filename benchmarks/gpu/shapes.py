"""The work that is timed."""

import resource
from typing import NamedTuple

import numpy as np

from benchmarks import work
from zoo.settings.architecture import Architecture
from zoo.training.cost import training_flops


class Shapes(NamedTuple):
    """The models go from small to large, as a process's peak memory never falls."""

    models: dict[str, Architecture]
    rows: int
    length: int
    sentences: int
    matrix_size: int
    repeats: int
    # For `train.py`.
    pairs: int
    most_words: int
    steps: int
    flags: tuple[str, ...] = ()

    def batch(self, architecture):
        """Source ids, decoder ids and labels, without padding."""
        return np.random.default_rng(0).integers(4, architecture.vocabulary_size, (3, self.rows, self.length), "int32")

    def time_steps(self, step, architecture):
        tokens = self.rows * self.length
        flops = training_flops(architecture, self.rows, tokens, tokens)
        return work.steady(step, self.repeats) | {"tokens": tokens, "flops": flops}

    def matmul_rate(self, multiply):
        """`multiply()` squares a matrix and waits for the result."""
        return 2 * self.matrix_size**3 / min(work.seconds(multiply) for _ in range(5 * self.repeats))


_PAPERS = {
    "base": Architecture(),
    "big": Architecture(num_heads=16, hidden_dim=1024, intermediate_dim=4096, dropout=0.3),
}
_TINY = Architecture(vocabulary_size=5000, num_layers=1, num_heads=2, hidden_dim=32, intermediate_dim=64)
_SIZES = ("vocabulary_size", "num_layers", "num_heads", "hidden_dim", "intermediate_dim")
_TINY_FLAGS = ("--batch_tokens=128", *(f"--set={name}={getattr(_TINY, name)}" for name in _SIZES))
ON_A_GPU = Shapes(
    _PAPERS, rows=781, length=32, sentences=128, matrix_size=8192, repeats=10, pairs=100_000, most_words=160, steps=1000
)
ON_A_CPU = Shapes(
    {"base": _TINY},
    rows=8,
    length=16,
    sentences=4,
    matrix_size=256,
    repeats=2,
    pairs=200,
    most_words=10,
    steps=4,
    flags=_TINY_FLAGS,
)


def peak_main_memory():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
