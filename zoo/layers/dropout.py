"""Dropout that stays independent across replicas."""

import random
from typing import Any

import keras

from zoo.backends import Tensor, backend
from zoo.errors import ConfigError
from zoo.layers.base import Layer


@keras.saving.register_keras_serializable(package="zoo")
class Dropout(Layer):
    """Keras's own dropout draws the same mask on every replica of a `tf.distribute` strategy."""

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
        return backend.dropout(inputs, self.rate, self.seed_generator)
