"""Runs a user's `source_embedding` on a padded batch, and works out the mask of what it gives."""

import inspect
import math
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, keras_internals
from zoo.errors import ConfigError, UntrainedError
from zoo.layers import LearnedPositions, TiedEmbedding
from zoo.layers.attention import Observer
from zoo.layers.base import Shape
from zoo.layers.shortening import Shortening, shortening_of
from zoo.models.backbones.encoder import EncoderBackbone


class Source(keras.layers.Layer):
    """From a batch of sources and their mask to vectors, `(batch, length, width)`, and theirs.

    Keras's convolutions drop a mask, so a `Sequential` is run layer by layer, with the mask shortened at each.
    """

    def __init__(self, layer: keras.Layer, width: int, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.layer, self.width = layer, width
        self.source_shape: Shape | None = None
        self.stride = 1
        self.supports_masking = self.built = True

    def _stages(self) -> list[keras.Layer]:
        return _in_sequence(self.layer)

    @property
    def layers(self) -> list[keras.Layer]:
        """What `summary(expand_nested=True)` lists."""
        return [self.layer]

    def build_for(self, shape: Shape) -> None:
        """Makes the layer's weights, for sources of this shape."""
        x = keras.KerasTensor((None, *shape), "int32" if len(shape) == 1 else "float32")
        if isinstance(self.layer, keras.Sequential) and not self.layer.built:
            self.layer.build(x.shape)
        shortenings: list[Shortening | None] = []
        for stage in self._stages():
            if isinstance(stage, EncoderBackbone):
                shortenings.append(Shortening())
                x = keras.KerasTensor((*x.shape, stage.hidden_dim))
                continue
            if _takes_mask(stage, x):
                keras_internals.set_keras_mask(x, keras.KerasTensor(x.shape[:2], "bool"))
            inputs, x = x, stage(x)
            if not isinstance(x, keras.KerasTensor):
                raise ConfigError(f"source_embedding must give one tensor, but {stage.name} gives {x}.")
            shortenings.append(shortening_of(stage, inputs) if inputs.shape[1] is None else None)
            x = keras.KerasTensor(x.shape, x.dtype)  # without its mask, which the next layer might warn of
        if len(x.shape) != 3 or x.shape[2] != self.width:
            raise ConfigError(
                f"source_embedding must give (batch, length, {self.width}), as hidden_dim is {self.width}. "
                f"For sources of the shape {tuple(shape)} it gives {x.shape}."
            )
        self.source_shape, self._shortenings = tuple(shape), tuple(shortenings)
        if shape[0] and x.shape[1]:
            self.stride = max(1, shape[0] // x.shape[1])
        else:
            self.stride = math.prod(each.stride for each in shortenings if each)

    @property
    def longest(self) -> int | None:
        """The most steps of a source that the layer's own positions can take, if it has any."""
        tables = [layer for layer in keras_internals.sublayers(self.layer) if isinstance(layer, LearnedPositions)]
        return min((table.max_sequence_length * self.stride for table in tables), default=None)

    def call(
        self, x: Tensor, padding_mask: Tensor, observe: Observer | None = None, training: bool | None = None
    ) -> tuple[Tensor, Tensor]:
        if self.source_shape is None:
            raise UntrainedError("The sources' shape is not known yet: call adapt, or give the backbone source_shape.")
        # A graph for batches of any size has forgotten the sizes that never change.
        x = ops.reshape(x, (ops.shape(x)[0], self.source_shape[0] or ops.shape(x)[1], *self.source_shape[1:]))
        mask = ops.cast(padding_mask, "bool")
        for stage, shortening in zip(self._stages(), self._shortenings, strict=True):
            if isinstance(stage, EncoderBackbone):
                x = stage.encode(x, mask, training=training, observe=observe)
            elif self.source_shape[0]:  # no source has padding
                x = _call(stage, x, observe, training)
                mask = ops.ones(ops.shape(x)[:2], "bool")
            else:
                x, mask = _call_with_mask(stage, shortening, x, mask, observe, training)
        return ops.cast(x, self.compute_dtype), mask

    def compute_output_spec(self, x: Tensor, padding_mask: Tensor, **_: Any) -> tuple[Tensor, Tensor]:
        rows = x.shape[0]
        return keras.KerasTensor((rows, None, self.width), self.compute_dtype), keras.KerasTensor((rows, None), "bool")


def _takes_mask(layer: keras.Layer, x: Tensor) -> bool:
    return len(x.shape) <= 3 and (layer.supports_masking or "mask" in inspect.signature(layer.call).parameters)


def _call(layer: keras.Layer, x: Tensor, observe: Observer | None, training: bool | None) -> Tensor:
    shows_attention = "observe" in inspect.signature(layer.call).parameters
    return layer(x, training=training, **({"observe": observe} if shows_attention else {}))


def _call_with_mask(
    layer: keras.Layer,
    shortening: Shortening | None,
    x: Tensor,
    mask: Tensor,
    observe: Observer | None,
    training: bool | None,
) -> tuple[Tensor, Tensor]:
    """A mask that the layer makes is trusted. Otherwise it is shortened as the input was."""
    x = ops.where(ops.reshape(mask, (*ops.shape(mask), *[1] * (len(x.shape) - 2))), x, ops.zeros((), x.dtype))
    if shortening:
        x, mask = shortening.pad(x), shortening.pad(mask)
    if _takes_mask(layer, x):
        keras_internals.set_keras_mask(x, mask)
    outputs = _call(layer, x, observe, training)
    made = keras_internals.keras_mask(outputs)
    if made is not None and made is not mask and len(made.shape) == 2:
        return outputs, ops.cast(made, "bool")
    if shortening:
        return outputs, shortening.mask(mask, outputs)
    return outputs, ops.ones(ops.shape(outputs)[:2], "bool")  # the length is fixed


def _in_sequence(layer: keras.Layer) -> list[keras.Layer]:
    if type(layer) is not keras.Sequential:
        return [layer]
    return [stage for part in layer.layers for stage in _in_sequence(part)]


def shape_taken_by(layer: keras.Layer) -> Shape | None:
    """That of one source, if the layer already says what it takes."""
    if isinstance(_in_sequence(layer)[0], EncoderBackbone | keras.layers.Embedding | TiedEmbedding):
        return (None,)
    inputs = getattr(layer, "inputs", None) if isinstance(layer, keras.Model) else None
    return tuple(inputs[0].shape[1:]) if inputs else None
