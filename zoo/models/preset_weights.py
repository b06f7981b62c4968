"""Loads a preset's weights, all of them or none."""

from pathlib import Path
from typing import Any

import h5py

from zoo.backends import keras_internals
from zoo.errors import PresetError
from zoo.settings.card import check_weights

WEIGHTS_FILE = "model.weights.h5"
# What a subclass of `Translator` holds beside its backbone.
TASK_WEIGHTS_FILE = "task.weights.h5"
_DAMAGE = (OSError, ValueError, KeyError, RuntimeError)


def load_backbone_weights(backbone: Any, path: Path, changed: list[str]) -> None:
    """`changed` names the options in which the backbone differs from the preset's own."""
    check_weights(path)
    try:
        # Keras would load part of a larger file without a word.
        if (stored := _count_weights(path)) != backbone.count_params():
            raise ValueError(f"it has {stored:,} weights, and the model {backbone.count_params():,}.")
        backbone.load_weights(path)
        keras_internals.track_variables(backbone)
    except _DAMAGE as error:
        if not changed:
            raise _damaged(path, error) from error
        raise PresetError(
            f"The weights in {path} do not fit with {', '.join(changed)} changed. "
            "Pass load_weights=False for fresh ones."
        ) from error


def load_task_weights(task: Any, path: Path) -> None:
    check_weights(path)
    try:
        task.load_task_weights(path)
    except _DAMAGE as error:
        raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> PresetError:
    return PresetError(f"{path} is damaged, or is not this preset's: {str(error).splitlines()[0]}")


def _count_weights(path: Path) -> int:
    sizes = []
    with h5py.File(path, "r") as file:
        file.visititems(
            lambda name, item: sizes.append(getattr(item, "size", 0)) if name.startswith("layers/") else None
        )
    return sum(sizes)
