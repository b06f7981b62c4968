"""What all of the zoo's layers share."""

import inspect
from typing import Any

import keras

from zoo.backends import Tensor, keras_internals

Shape = tuple[int | None, ...]


def at_least_float32(x: Tensor) -> Tensor:
    """For the sums and exponentials that half precision would spoil."""
    return keras.ops.cast(x, keras.backend.result_type(x.dtype, "float32"))


class Layer(keras.layers.Layer):
    """A layer that keeps its input's shape and mask, and each argument in an attribute of the same name."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def compute_output_shape(self, inputs_shape: Shape) -> Any:
        return inputs_shape

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None) -> Tensor | None:
        """A mask with a row for each query says nothing about padding, so it does not travel on."""
        is_for_each_query = len(getattr(previous_mask, "shape", ())) > 2
        return keras_internals.keras_mask(inputs) if is_for_each_query else previous_mask

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        for cls in type(self).__mro__[: type(self).__mro__.index(Layer)]:
            if cls.__module__.startswith("zoo.") and "__init__" in vars(cls):
                names = set(inspect.signature(vars(cls)["__init__"]).parameters) - {"self", "kwargs"}
                config |= {name: getattr(self, name) for name in sorted(names)}
        return config
