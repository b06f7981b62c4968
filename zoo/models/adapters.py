"""What a file of LoRA adapters records beside them: their scale, and the weights that they were trained on.

KerasHub's file has only their rank. With another scale, or on other weights, they would load but do harm.
"""

import math
import numbers
import os
import warnings

import h5py
import numpy as np
from keras import ops

from zoo.errors import ConfigError, PresetError, ZooWarning
from zoo.layers import TiedEmbedding

_SAMPLE, _ALPHA = "zoo_token_table_sample", "zoo_lora_alpha"
FilePath = str | os.PathLike[str]


def check_alpha(alpha: object) -> None:
    if isinstance(alpha, bool) or not isinstance(alpha, numbers.Real) or not 0 < float(alpha) < math.inf:
        raise ConfigError(f"lora_alpha must be a number above 0, but is {alpha!r}.")


def _sample(table: TiedEmbedding) -> np.ndarray:
    """LoRA leaves the token table alone, and any other training moves it."""
    return ops.convert_to_numpy(ops.cast(table.embeddings[:16, :8], "float32"))


def mark(path: FilePath, table: TiedEmbedding, alpha: float) -> None:
    with h5py.File(path, "a") as file:
        file.attrs[_SAMPLE], file.attrs[_ALPHA] = _sample(table), alpha


def rank_and_alpha(path: FilePath) -> tuple[int, float]:
    """A file that records no alpha was trained with Keras's default, which is the rank."""
    with h5py.File(path, "r") as file:
        if "lora/vars/rank" not in file:
            raise PresetError(f"{path} holds no LoRA adapters; save_lora_weights writes such a file.")
        rank = int(file["lora/vars/rank"][()])
        return rank, float(file.attrs.get(_ALPHA, rank))


def warn_of_other_weights(path: FilePath, table: TiedEmbedding) -> None:
    with h5py.File(path, "r") as file:
        saved, present = file.attrs.get(_SAMPLE), _sample(table)
    if saved is None:
        message = f"{path} does not record which weights it was trained on, so make sure that they are this model's."
    elif saved.shape != present.shape or not np.allclose(saved, present, rtol=0.01, atol=1e-6):
        message = f"{path} holds adapters that were trained on other weights than this model's."
    else:
        return
    warnings.warn(message, ZooWarning, stacklevel=3)
