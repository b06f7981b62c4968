"""From a Hugging Face model folder to a `Translator`."""

import re
from pathlib import Path

from zoo.errors import ConfigError, PresetError
from zoo.importers.checkpoint import Checkpoint
from zoo.importers.registry import family_of
from zoo.models import Preprocessor, Translator
from zoo.settings.card import Card


def convert(folder: Path, origin: str) -> Translator:
    checkpoint = Checkpoint(folder)
    family = family_of(checkpoint.config, folder / "config.json")
    try:
        backbone, tokenizer, recipe = family.convert(checkpoint)
    except ConfigError as error:
        raise PresetError(f"{folder / 'config.json'} cannot be converted: {error}") from None
    card = Card(
        description=f"A {family.model_type} model.",
        trained=True,
        origin=f"converted from {origin}",
        licence=_licence(folder),
    )
    return Translator(backbone, Preprocessor(tokenizer), recipe=recipe, card=card)


def _licence(folder: Path) -> str | None:
    readme = folder / "README.md"
    found = readme.is_file() and re.search(r"^license: *(\S+)", readme.read_text("utf-8", "replace"), re.MULTILINE)
    return found[1] if found else None
