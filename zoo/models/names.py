"""Lets every class's `from_preset` take a preset's name, KerasHub's own classes too.

The catalog builds models, so it stands above them. This module alone looks up to it, and only once it is called.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras

from zoo.backends import keras_internals
from zoo.errors import UntrainedError
from zoo.tokenizers.base import Tokenizer

if TYPE_CHECKING:
    from zoo.catalog.definitions import Definition

ENTRIES: dict[str, dict[str, Any]] = {}


def locate(
    preset: str | os.PathLike[str], languages: tuple[str | None, str | None] = (None, None)
) -> "Path | Definition":
    from zoo.catalog import locating

    return locating.locate(preset, languages)


def advice(name: str) -> str:
    from zoo.catalog import locating

    return locating.advice(name)


def register(backbones: Mapping[str, type]) -> None:
    """Lists the built-in presets with KerasHub, each under the backbone for its `stacks`."""
    from zoo.catalog import definitions

    for name, definition in definitions.built_in().items():
        architecture, recipe = definition.settings()
        about = {"description": definition.description, "params": architecture.parameters, "task": recipe.task}
        ENTRIES[name] = _Entry(name, about)
        keras_internals.register_presets({name: ENTRIES[name]}, backbones[architecture.stacks])
    # KerasHub's `Tokenizer.from_preset` wants a class that names the backbone, and then builds the saved one.
    for backbone in backbones.values():
        finder = type(f"{backbone.__name__}Tokenizer", (Tokenizer,), {"backbone_cls": backbone})
        keras.saving.register_keras_serializable(package="zoo")(finder)


class _Entry(dict[str, Any]):
    """KerasHub reads a preset's files from its `kaggle_handle`, which may be a folder. Ours is found on demand."""

    def __init__(self, name: str, metadata: dict[str, Any]) -> None:
        super().__init__(metadata=metadata)
        self.name = name

    def __missing__(self, key: str) -> str:
        if key != "kaggle_handle":
            raise KeyError(key)
        if not isinstance(found := locate(self.name), Path):
            raise UntrainedError(advice(self.name))
        return str(found)
