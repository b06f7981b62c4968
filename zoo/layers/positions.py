"""Positions that are added to the embeddings (section 3.5)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.errors import CorpusError
from zoo.layers.base import Layer, Shape
from zoo.settings.base import check_choice


def sinusoids(positions: Tensor, width: int, layout: str, base: float = 10_000.0) -> Tensor:
    """PE(pos, 2i) = sin(pos / 10000^(2i / width)), and PE(pos, 2i + 1) is its cosine. It is in float32."""
    half = width // 2
    last = max(half - 1, 1) if layout == "tensor2tensor" else half
    rates = (base ** (-np.arange(half) / last)).astype("float32")
    angles = ops.cast(positions, "float32")[..., None] * ops.convert_to_tensor(rates)
    waves = [ops.sin(angles), ops.cos(angles)]
    if layout == "interleaved":
        return ops.reshape(ops.stack(waves, axis=-1), (*ops.shape(angles)[:-1], width))
    return ops.concatenate(waves, axis=-1)


def count_positions(inputs: Tensor, start: Tensor) -> Tensor:
    """The positions of `(batch, length, width)` inputs, when each row is one sentence."""
    return ops.arange(ops.shape(inputs)[1], dtype="int32") + start


@keras.saving.register_keras_serializable(package="zoo")
class SinusoidalPositions(Layer):
    """Adds sines and cosines of each position to `(batch, length, width)` inputs of any length.

    Args:
        layout: `"interleaved"` alternates sines and cosines, as in the paper. `"halves"` puts the
            sines first. `"tensor2tensor"` does too, and stretches the rates to end at exactly 1/10000.
        first_position: What a sentence's first token counts as. fairseq counts from 2.

    Call arguments:
        start: The position of the first input.
        positions: `(batch, length)`, each input's own position, in place of counting from `start`.

    Example:
        >>> vectors = SinusoidalPositions()(keras.ops.zeros((1, 3, 4)))
        >>> keras.ops.convert_to_numpy(vectors)[0, 0].tolist()
        [0.0, 1.0, 0.0, 1.0]
    """

    def __init__(self, *, layout: str = "interleaved", first_position: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_choice("layout", layout, ("interleaved", "halves", "tensor2tensor"))
        self.layout = layout
        self.first_position = first_position

    def build(self, inputs_shape: Shape) -> None:
        self.width = inputs_shape[-1] or 0
        if self.width % 2:
            raise ValueError(f"Sinusoids come in pairs, so the width must be even, but it is {self.width}.")

    def call(self, inputs: Tensor, start: Tensor = 0, positions: Tensor | None = None) -> Tensor:
        if positions is None:
            positions = count_positions(inputs, start)
        waves = sinusoids(positions + self.first_position, self.width, self.layout)
        return inputs + ops.cast(waves, self.compute_dtype)


@keras.saving.register_keras_serializable(package="zoo")
class LearnedPositions(Layer):
    """Adds a learned vector for each position to `(batch, length, width)` inputs.

    Args:
        max_sequence_length: The number of positions.

    Call arguments:
        start: The position of the first input.
        positions: `(batch, length)`, each input's own position, in place of counting from `start`.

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

    def call(self, inputs: Tensor, start: Tensor = 0, positions: Tensor | None = None) -> Tensor:
        if positions is None:
            self._check_length(inputs.shape[1], start)
            positions = count_positions(inputs, start)
        return inputs + ops.cast(ops.take(self.embeddings, positions, axis=0), self.compute_dtype)

    def _check_length(self, length: int | None, start: Tensor) -> None:
        if isinstance(length, int) and isinstance(start, int) and start + length > self.max_sequence_length:
            raise CorpusError(
                f"The input reaches {start + length} tokens, but max_sequence_length is {self.max_sequence_length}."
            )
