"""From what a user calls a preset to the folder that holds it."""

import os
from pathlib import Path

from zoo.catalog import conversions, definitions
from zoo.catalog.definitions import Definition
from zoo.errors import PresetError
from zoo.importers import hub
from zoo.settings.base import nearest
from zoo.settings.card import CARD_FILE

PresetName = str | os.PathLike[str]
_TRAINED = {"parsing": "transformer_tiny_parser", "language_modelling": "smollm2_135m"}


def definition_of(preset: PresetName) -> Definition | None:
    """Only a string can be a name; a `Path` is always a folder."""
    return definitions.built_in().get(preset) if isinstance(preset, str) else None


def locate(preset: PresetName, languages: conversions.Languages = (None, None)) -> Path | Definition:
    """The preset's folder, or its definition if it has no weights yet. Other families' models are converted once."""
    definition = definition_of(preset)
    if definition and definition.shipped:
        return definitions.FOLDER / definition.name
    if isinstance(preset, str) and preset in definitions.saved():
        return definitions.saved()[preset]
    if definition:
        return conversions.from_definition(definition) if definition.source else definition
    if isinstance(preset, str) and preset.startswith(hub.PREFIX):
        return conversions.from_hub(preset)
    folder = Path(preset).expanduser()
    if os.fspath(preset) and conversions.is_foreign(folder):
        return conversions.from_path(folder, languages)
    if not os.fspath(preset) or not folder.is_dir():
        names = [*definitions.built_in(), *definitions.saved()]
        hint = "" if os.sep in os.fspath(preset) else " " + nearest(os.fspath(preset), names)
        raise PresetError(f"{os.fspath(preset)!r} is neither a preset's name nor a folder.{hint}")
    if (folder / "preset" / CARD_FILE).exists() and not (folder / CARD_FILE).exists():
        raise PresetError(f"{folder} is no preset, but holds one: give {folder / 'preset'}.")
    return folder


def short_name(preset: str) -> str:
    """A name for folders that are made from the preset. A run's preset takes the run's name."""
    path = Path(preset) if preset.startswith(hub.PREFIX) else Path(preset).resolve()
    return f"{path.parent.name}-{path.name}" if path.name in ("preset", "best") else path.name


def advice(name: str) -> str:
    """How to get weights for a preset that has none, and a preset for the same job whose scores we have measured."""
    recipe = definitions.built_in()[name].settings()[1]
    trained = _TRAINED.get(recipe.task, f"t5_base_en{recipe.target_language}")
    return (
        f"{name} has no trained weights: train it with `zoo train --preset={name} --save_as={name}`. "
        f"For a trained model, use {trained}."
    )
