"""Dropout (section 5.4)."""

import random
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, kernel
from zoo.errors import ConfigError
from zoo.layers.base import Layer


@kernel
def dropout(x: Tensor, rate: float, seed_generator: keras.random.SeedGenerator) -> Tensor:
    """Zeroes each element with probability `rate`, and scales the others so as to keep the mean."""
    kept = keras.random.uniform(ops.shape(x), seed=seed_generator) >= rate
    return x * ops.cast(kept, x.dtype) / (1 - rate)


@keras.saving.register_keras_serializable(package="zoo")
class Dropout(Layer):
    """Unlike Keras's own, it draws another mask on each replica of a `tf.distribute` strategy."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 <= rate < 1:
            raise ConfigError(f"A dropout rate must be at least 0 and below 1, but is {rate}.")
        self.rate = rate
        if rate:
            # Without a seed, Keras on torch draws from a global state that no checkpoint holds.
            self.seed_generator = keras.random.SeedGenerator(random.randint(1, 10**9))
        self.built = True

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if not (training and self.rate):
            return inputs
        return dropout(inputs, self.rate, self.seed_generator)
