"""What all of the zoo's layers share."""

import inspect
from typing import Any

import keras

from zoo.backends import Tensor

Shape = tuple[int | None, ...]


def as_rows(x: Tensor) -> tuple[Tensor, tuple[Any, ...]]:
    """`x` with one row for each token, so that a projection is one matmul; and the shape that the rows came from.

    A decoding step spends more time on operations than on arithmetic, so sizes are read from `x` only if need be.
    """
    known = tuple(x.shape[:-1])
    leading = (
        keras.ops.shape(x)[:-1] if known.count(None) > 1 else tuple(-1 if size is None else size for size in known)
    )
    return keras.ops.reshape(x, (-1, x.shape[-1])), leading


class Layer(keras.layers.Layer):
    """A layer that keeps its input's shape and mask, and each argument in an attribute of the same name."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def compute_output_shape(self, inputs_shape: Shape) -> Any:
        return inputs_shape

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        for cls in type(self).__mro__[: type(self).__mro__.index(Layer)]:
            if cls.__module__.startswith("zoo.") and "__init__" in vars(cls):
                names = set(inspect.signature(vars(cls)["__init__"]).parameters) - {"self", "kwargs"}
                config |= {name: getattr(self, name) for name in sorted(names)}
        return config
