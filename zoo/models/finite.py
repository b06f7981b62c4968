"""Weights that have gone to NaN must not take the place of good ones."""

from typing import Any

import numpy as np
from keras import ops

from zoo.backends import keras_internals
from zoo.errors import PresetError


def check_finite(model: Any) -> None:
    keras_internals.sync_state(model)
    for weight in model.weights:
        if not np.isfinite(ops.convert_to_numpy(ops.mean(weight.value))):  # which needs no copy of the weight
            raise PresetError(
                f"{weight.path} is not finite, so nothing is saved and any earlier file is kept. Training has "
                "diverged: load the last good weights, and lower the learning rate."
            )


class SavesOnlyFiniteWeights:
    """For a Keras model. `save_to_preset` and `ModelCheckpoint` go through these two."""

    def save(self, *arguments: Any, **options: Any) -> Any:
        check_finite(self)
        return super().save(*arguments, **options)  # type: ignore[misc]

    def save_weights(self, *arguments: Any, **options: Any) -> Any:
        check_finite(self)
        return super().save_weights(*arguments, **options)  # type: ignore[misc]
