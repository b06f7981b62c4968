"""Tells our layers from users' own, whose Python a recording or a compiler may not be able to follow."""

from typing import Any

from zoo.backends import keras_internals

_OURS = ("zoo.", "keras.")


def runs_users_code(layer: Any) -> bool:
    attributes = vars(layer)
    is_patched = "call" in attributes or "attend" in attributes or keras_internals.has_torch_hooks(layer)
    return is_patched or not type(layer).__module__.startswith(_OURS)
