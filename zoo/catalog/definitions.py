"""The built-in presets: short JSON files, each a change to the one that it extends."""

import dataclasses
import functools
import re
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.errors import PresetError
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_keys
from zoo.settings.card import CARD_FILE
from zoo.settings.recipe import Recipe

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the presets inside the package; a checkout has them beside it.
FOLDER = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "presets"
_KEYS = (
    "extends",
    "description",
    "backbone",
    "recipe",
    "published",
    "source",
    "source_prefix",
    "licence",
    "scores",
    "alignment_heads",
)
_NAME = re.compile(r"\w[\w.-]*")


@dataclasses.dataclass(frozen=True)
class Definition:
    """A built-in preset. A pretrained one has a `source` to convert, and a shipped one a folder of weights."""

    name: str
    description: str
    backbone: dict[str, Any]
    recipe: dict[str, Any]
    published: dict[str, Any] = dataclasses.field(default_factory=dict)
    scores: dict[str, Any] = dataclasses.field(default_factory=dict)
    source: str | None = None
    source_prefix: str = ""
    licence: str | None = None
    alignment_heads: list[list[int]] | None = None

    @property
    def shipped(self) -> bool:
        return (FOLDER / self.name).is_dir()

    def settings(self) -> tuple[Architecture, Recipe]:
        return Architecture.from_config(self.backbone), Recipe.from_config(self.recipe)


def _read(name: str) -> Definition:
    data = storage.read_json(FOLDER / f"{name}.json", PresetError)
    check_keys(data, _KEYS)
    parent = _read(data.pop("extends")) if "extends" in data else None
    for part in ("backbone", "recipe"):
        data[part] = (getattr(parent, part) if parent else {}) | data.get(part, {})
    return Definition(name, **data)


@functools.cache
def built_in() -> dict[str, Definition]:
    return {path.stem: _read(path.stem) for path in sorted(FOLDER.glob("*.json"))}


def saved() -> dict[str, Path]:
    """The presets that `--save_as` has stored."""
    cards = sorted((storage.home() / "presets").glob(f"*/{CARD_FILE}"))
    return {card.parent.name: card.parent for card in cards if _NAME.fullmatch(card.parent.name)}


def folder_to_save_as(name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise PresetError(f"--save_as takes a name of letters, digits, '_', '-' and '.', not {name!r}.")
    if (definition := built_in().get(name)) and (definition.shipped or definition.source):
        raise PresetError(f"{name} is the name of a preset that has weights already; choose another for --save_as.")
    return storage.home() / "presets" / name
