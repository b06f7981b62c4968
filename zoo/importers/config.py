"""A checkpoint's settings. One that we cannot honour is refused by name."""

from collections.abc import Iterable, Mapping
from typing import Any

from zoo.errors import PresetError

ACTIVATIONS = {"relu": "relu", "swish": "swish", "silu": "swish", "gelu": "gelu"}
ACTIVATIONS |= dict.fromkeys(("gelu_new", "gelu_pytorch_tanh", "gelu_fast", "gelu_accurate"), "gelu_tanh")


class Config:
    def __init__(self, values: Mapping[str, Any], where: object) -> None:
        self.values, self.where = values, where

    def setting(self, key: str, default: Any = ...) -> Any:
        value = self.values.get(key)
        if value is None and default is ...:
            raise PresetError(f"{self.where} lacks {key}.")
        return default if value is None else value

    def choice(self, key: str, default: Any, supported: Iterable[Any]) -> Any:
        value, supported = self.setting(key, default), list(supported)
        if value not in supported:
            listed = ", ".join(map(repr, supported))
            raise PresetError(f"{self.where} has {key}={value!r}, which cannot be converted; supported: {listed}.")
        return value

    def require(self, **values: Any) -> None:
        """Each of these settings has this value, or is absent."""
        for key, value in values.items():
            self.choice(key, value, [value])
