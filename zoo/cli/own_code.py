"""Runs the user's own Python: the classes of `--import`, and the functions of `--metrics`."""

import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from zoo.errors import ConfigError


def import_own_code(names: Sequence[str]) -> None:
    """Each name is a file or a module. A layer in it that is not registered is known by its class's name."""
    import keras

    for name in names:
        module = import_file_or_module(name, "import")
        for value in vars(module).values():
            is_layer = isinstance(value, type) and issubclass(value, keras.layers.Layer)
            if is_layer and keras.saving.get_registered_name(value) == value.__name__:
                keras.saving.get_custom_objects()[value.__name__] = value


def import_file_or_module(name: str, flag: str) -> ModuleType:
    is_file = name.endswith(".py") or "/" in name or os.sep in name
    path = Path(name).expanduser().resolve()
    if is_file and not (path.is_file() and path.suffix == ".py"):
        raise ConfigError(f"--{flag}={name} is not a Python file.")
    # As with `python FILE` and `python -m MODULE`, its neighbours can be imported.
    sys.path.append(str(path.parent if is_file else Path.cwd()))
    try:
        return _run_file(path) if is_file else importlib.import_module(name)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f" at line {lines[-1]}" if lines else ""
        raise ConfigError(f"--{flag}={name} failed{where}: {type(error).__name__}: {error}") from None


def _run_file(path: Path) -> ModuleType:
    """Once. Its module takes the file's name, unless another module has that."""
    for name in (path.stem, str(path)):
        if name not in sys.modules:
            break
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
    spec: Any = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
