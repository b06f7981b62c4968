"""The Transformer of "Attention Is All You Need" as a Keras 3 model zoo.

Importing this package loads no framework: the public modules load on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zoo.catalog.listing import list_presets
    from zoo.catalog.loading import from_preset

__version__ = "0.1.0"
__all__ = ["__version__", "from_preset", "list_presets"]

_MODULES = "callbacks data documents errors layers metrics models optimization tokenizers trees".split()
_FUNCTIONS = {"from_preset": "zoo.catalog.loading", "list_presets": "zoo.catalog.listing"}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"zoo.{name}")
    if name in _FUNCTIONS:
        return getattr(importlib.import_module(_FUNCTIONS[name]), name)
    raise AttributeError(f"module 'zoo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
