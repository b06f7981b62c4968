"""Relative positions as T5 has them (Raffel et al. 2020): a learned bias on the scores."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.layers.base import Layer, Shape


@keras.saving.register_keras_serializable(package="zoo")
class RelativeBias(Layer):
    """A learned bias for each head and bucket of distances.

    Near distances have a bucket each, and far ones share buckets that widen up to `max_distance`.
    """

    def __init__(self, num_heads: int, *, buckets: int, max_distance: int, bidirectional: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_heads = num_heads
        self.buckets = buckets
        self.max_distance = max_distance
        self.bidirectional = bidirectional

    def build(self, inputs_shape: Shape | None = None) -> None:
        self.embeddings = self.add_weight(name="embeddings", shape=(self.buckets, self.num_heads), initializer="zeros")

    def _bucket_of_each_offset(self) -> np.ndarray:
        offsets = np.arange(-self.max_distance, self.max_distance + 1)
        count = self.buckets // 2 if self.bidirectional else self.buckets
        distances = np.abs(offsets) if self.bidirectional else np.maximum(-offsets, 0)
        exact = count // 2
        widening = np.log(np.maximum(distances, exact) / exact) / math.log(self.max_distance / exact)
        # The nudge keeps a distance on a bucket's very edge from being rounded into the one below.
        far = np.minimum(exact + (widening * (count - exact) + 1e-9).astype(int), count - 1)
        side = np.where(offsets > 0, count, 0) if self.bidirectional else 0
        return (side + np.where(distances < exact, distances, far)).astype("int32")

    def call(self, inputs: Tensor) -> Tensor:
        """From `key_offsets` to `(heads, queries, keys)`."""
        places = ops.clip(inputs, -self.max_distance, self.max_distance) + self.max_distance
        buckets = ops.take(ops.convert_to_tensor(self._bucket_of_each_offset()), places, axis=0)
        return ops.transpose(ops.take(self.embeddings, buckets, axis=0), (2, 0, 1))

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return (self.num_heads, *inputs_shape)
