"""From a Hugging Face model folder to a `Translator`."""

import re
from pathlib import Path

from zoo.errors import ConfigError, PresetError
from zoo.importers import marian, t5
from zoo.importers.checkpoint import Checkpoint
from zoo.importers.hub import family
from zoo.models import Preprocessor, Translator
from zoo.settings.card import Card

_CONVERTERS = {"marian": marian.convert, "t5": t5.convert}


def convert(folder: Path, origin: str) -> Translator:
    checkpoint = Checkpoint(folder)
    name = family(checkpoint.config, folder / "config.json")
    try:
        backbone, tokenizer, recipe = _CONVERTERS[name](checkpoint)
    except ConfigError as error:
        raise PresetError(f"{folder / 'config.json'} cannot be converted: {error}") from None
    card = Card(
        description=f"A {name} model.", trained=True, origin=f"converted from {origin}", licence=_licence(folder)
    )
    return Translator(backbone, Preprocessor(tokenizer), recipe=recipe, card=card)


def _licence(folder: Path) -> str | None:
    readme = folder / "README.md"
    found = readme.is_file() and re.search(r"^license: *(\S+)", readme.read_text("utf-8", "replace"), re.MULTILINE)
    return found[1] if found else None
