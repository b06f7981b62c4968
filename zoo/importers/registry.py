"""The families of models that can be converted."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from zoo.backends.startup import import_keras
from zoo.errors import PresetError


class Family(NamedTuple):
    """How to import one kind of model.

    Args:
        model_type: What a Hugging Face config calls it.
        tokenizer_files: Names the files that it needs beside the weights. It is given those fetched so far.
        convert: From a `Checkpoint` to a backbone, a tokenizer and a recipe.
    """

    model_type: str
    tokenizer_files: Callable[[dict[str, Path]], Iterator[str]]
    convert: Callable[[Any], tuple[Any, Any, Any]]


_FAMILIES: dict[str, Family] = {}


def register(family: Family) -> None:
    _FAMILIES[family.model_type] = family


def family_of(config: dict[str, Any], where: object) -> Family:
    """The family that a model's config names. This loads the frameworks."""
    import_keras()
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("families"))]):
        importlib.import_module(f"zoo.importers.families.{module.name}")
    name = config.get("model_type")
    if not isinstance(name, str) or name not in _FAMILIES:
        known = " and ".join(sorted(_FAMILIES, reverse=True))
        raise PresetError(f"{where} has model_type {name!r}; only {known} can be converted.")
    return _FAMILIES[name]
