"""Positions that are added to the embeddings (section 3.5)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.errors import CorpusError
from zoo.layers.base import Layer, Shape
from zoo.settings.base import check_choice


def position_range(length: Tensor, start: Tensor = 0) -> Tensor:
    return ops.arange(length, dtype="int32") + start


def sinusoids(positions: Tensor, width: int, layout: str) -> Tensor:
    """The position vectors, `(positions, width)`, in float32."""
    half = width // 2
    last = max(half - 1, 1) if layout == "tensor2tensor" else half
    rates = (10000.0 ** (-np.arange(half) / last)).astype("float32")
    angles = ops.cast(positions, "float32")[:, None] * ops.convert_to_tensor(rates)
    waves = [ops.sin(angles), ops.cos(angles)]
    if layout == "interleaved":
        return ops.reshape(ops.stack(waves, axis=-1), (-1, width))
    return ops.concatenate(waves, axis=-1)


@keras.saving.register_keras_serializable(package="zoo")
class SinusoidalPositions(Layer):
    """Adds sines and cosines of each position to `(batch, length, width)` inputs of any length.

    Args:
        layout: `"interleaved"` alternates sines and cosines, as in the paper. `"halves"` puts the
            sines first. `"tensor2tensor"` does too, and stretches the rates to end at exactly 1/10000.

    Call arguments:
        start: The position of the first input.

    Example:
        >>> vectors = SinusoidalPositions()(keras.ops.zeros((1, 3, 4)))
        >>> keras.ops.convert_to_numpy(vectors)[0, 0].tolist()
        [0.0, 1.0, 0.0, 1.0]
    """

    def __init__(self, *, layout: str = "interleaved", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_choice("layout", layout, ("interleaved", "halves", "tensor2tensor"))
        self.layout = layout

    def build(self, inputs_shape: Shape) -> None:
        self.width = inputs_shape[-1] or 0
        if self.width % 2:
            raise ValueError(f"Sinusoids come in pairs, so the width must be even, but it is {self.width}.")

    def call(self, inputs: Tensor, start: Tensor = 0) -> Tensor:
        vectors = sinusoids(position_range(ops.shape(inputs)[1], start), self.width, self.layout)
        return inputs + ops.cast(vectors, self.compute_dtype)


@keras.saving.register_keras_serializable(package="zoo")
class LearnedPositions(Layer):
    """Adds a learned vector for each position to `(batch, length, width)` inputs.

    Args:
        max_sequence_length: The number of positions.

    Call arguments:
        start: The position of the first input.

    Example:
        >>> tuple(LearnedPositions(16)(keras.ops.zeros((1, 3, 4))).shape)
        (1, 3, 4)
    """

    def __init__(self, max_sequence_length: int = 1024, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_sequence_length = max_sequence_length

    def build(self, inputs_shape: Shape) -> None:
        width: Any = inputs_shape[-1]
        self.embeddings = self.add_weight(
            name="embeddings",
            shape=(self.max_sequence_length, width),
            initializer=keras.initializers.RandomNormal(stddev=width**-0.5),
        )

    def call(self, inputs: Tensor, start: Tensor = 0) -> Tensor:
        length = ops.shape(inputs)[1]
        if isinstance(length, int) and isinstance(start, int) and start + length > self.max_sequence_length:
            raise CorpusError(
                f"The input reaches {start + length} tokens, but max_sequence_length is {self.max_sequence_length}."
            )
        return inputs + ops.cast(ops.take(self.embeddings, position_range(length, start), axis=0), self.compute_dtype)
