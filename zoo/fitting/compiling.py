"""What `jit_compile` means for a task."""

from collections.abc import Callable
from typing import Any

import keras

from zoo.backends import backend


class CompilesItsOwnStep:
    """On TensorFlow and torch, the training step compiles the work on one micro-batch, and Keras compiles nothing.

    Keras would take the whole step, whose loop and exchanges between replicas neither compiler can follow.
    """

    jit_compile: bool

    def make_train_function(self, force: bool = False) -> Any:
        return self._made_without_compiler(keras.Model.make_train_function, force)

    def make_test_function(self, force: bool = False) -> Any:
        return self._made_without_compiler(keras.Model.make_test_function, force)

    def make_predict_function(self, force: bool = False) -> Any:
        return self._made_without_compiler(keras.Model.make_predict_function, force)

    def _made_without_compiler(self, make: Callable[..., Any], force: bool) -> Any:
        if backend.COMPILES_EACH_SHAPE or not self.jit_compile:
            return make(self, force)
        self.jit_compile = False
        try:
            return make(self, force)
        finally:
            self.jit_compile = True
