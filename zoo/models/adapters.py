"""Ties a file of LoRA adapters to the weights that they were trained on, since on others they load but do harm."""

import warnings
from typing import Any

import h5py
import numpy as np
from keras import ops

from zoo.errors import ZooWarning

_MARK = "zoo_token_table_sample"


def _sample(backbone: Any) -> np.ndarray:
    """LoRA leaves the token table alone, and any other training moves it."""
    return ops.convert_to_numpy(ops.cast(backbone.token_embedding.embeddings[:16, :8], "float32"))


def mark(path: Any, backbone: Any) -> None:
    with h5py.File(path, "a") as file:
        file.attrs[_MARK] = _sample(backbone)


def check(path: Any, backbone: Any) -> None:
    with h5py.File(path, "r") as file:
        sample, own = file.attrs.get(_MARK), _sample(backbone)
    if sample is None:
        message = f"{path} does not record which weights it was trained on, so make sure that they are this model's."
    elif sample.shape != own.shape or not np.allclose(sample, own, rtol=0.01, atol=1e-6):
        message = f"{path} holds adapters that were trained on other weights than this model's."
    else:
        return
    warnings.warn(message, ZooWarning, stacklevel=3)
