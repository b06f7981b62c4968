"""The families of models that can be converted."""

import importlib
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from zoo.backends.startup import import_keras
from zoo.errors import PresetError


class Converted(NamedTuple):
    """`licence` is the family's, for a checkpoint that names none."""

    backbone: Any
    preprocessor: Any
    recipe: Any
    licence: str | None = None


class Family(NamedTuple):
    """How to import one kind of model from a Hugging Face folder.

    Args:
        model_type: What its config calls it.
        files: Those that it may need beside the weights and the configs.
        convert: From a `Checkpoint` to the model's parts.
    """

    model_type: str
    files: tuple[str, ...]
    convert: Callable[[Any], Converted]


# An export of a model that the zoo trained has another family's model_type, and is known by our vocabulary's ids.
OWN_EXPORT = "zoo"
_OWN_IDS = {"pad_token_id": 0, "decoder_start_token_id": 2, "eos_token_id": 3}
_FAMILIES: dict[str, Family] = {}


def register(family: Family) -> None:
    _FAMILIES[family.model_type] = family


def family_of(config: dict[str, Any], where: object) -> Family:
    """The family that a model's config names. This loads the frameworks."""
    import_keras()
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("families"))]):
        importlib.import_module(f"zoo.importers.families.{module.name}")
    name = OWN_EXPORT if _OWN_IDS.items() <= config.items() else config.get("model_type")
    if not isinstance(name, str) or name not in _FAMILIES:
        known = ", ".join(sorted(_FAMILIES.keys() - {OWN_EXPORT}))
        raise PresetError(f"{where} has model_type {name!r}; only {known} can be converted.")
    return _FAMILIES[name]
