"""Optional dependencies."""

import importlib
from types import ModuleType

from zoo.errors import MissingExtraError


def install_command(extra: str) -> str:
    return f'`pip install ".[{extra}]"` in a clone of transformer-zoo'


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Imports `module`, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(f"{purpose} needs the `{extra}` extra: run {install_command(extra)}.") from error
