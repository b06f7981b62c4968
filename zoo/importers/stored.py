"""Tensors that stay in their files until they are needed, so that converting holds one at a time."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
import safetensors

from zoo.errors import PresetError


class Stored(NamedTuple):
    shape: tuple[int, ...]
    read: Callable[[], np.ndarray]

    def rows(self, start: int, end: int | None = None) -> "Stored":
        count = len(range(self.shape[0])[start:end])
        return Stored((count, *self.shape[1:]), lambda: self.read()[start:end])

    def transposed(self) -> "Stored":
        return Stored(self.shape[::-1], lambda: self.read().T)


def safetensors_in(path: Path) -> dict[str, Stored]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.offset_keys()}
    except safetensors.SafetensorError as error:
        raise PresetError(f"{path} is damaged: {error}.") from None
    return {name: Stored(shape, functools.partial(_read, path, name)) for name, shape in shapes.items()}


def _read(path: Path, name: str) -> np.ndarray:
    # While the file is open, all that was read of it stays in memory.
    with safetensors.safe_open(path, "numpy") as file:
        return file.get_tensor(name)
