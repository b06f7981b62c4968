"""Describes every preset, without loading a framework."""

import warnings
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.catalog import definitions
from zoo.errors import PresetError, ZooWarning
from zoo.settings.card import Card


def list_presets() -> dict[str, dict[str, Any]]:
    """For each name: its `description`, its size in `parameters`, its `weights` and its `scores`.

    `weights` is `"shipped"`, `"pretrained"` (fetched on first use), `"saved"` (by `--save_as`) or
    `"none"`. `scores` were measured on those weights; `published` holds the paper's own results.

    Example:
        >>> list_presets()["transformer_base_ende"]["parameters"]
        63082496
    """
    presets = {}
    for name, definition in definitions.built_in().items():
        presets[name] = {
            "description": definition.description,
            "parameters": definition.settings()[0].parameters,
            "weights": "pretrained" if definition.source else "none",
            "scores": dict(definition.scores),
            "published": dict(definition.published),
        }
        if definition.shipped:
            presets[name] |= _describe(definitions.FOLDER / name) | {"weights": "shipped"}
    for name, folder in definitions.saved().items():
        try:
            presets[name] = presets.get(name, {"published": {}}) | _describe(folder) | {"weights": "saved"}
        except PresetError as error:
            warnings.warn(f"The saved preset {name} is left out: {error}", ZooWarning, stacklevel=2)
    return presets


def _describe(folder: Path) -> dict[str, Any]:
    card, metadata = Card.read(folder), storage.read_json(folder / "metadata.json", PresetError)
    return {"description": card.description, "parameters": metadata.get("parameter_count", 0), "scores": card.scores}
