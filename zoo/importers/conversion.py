"""From another toolkit's files to a model of ours."""

import re
from collections.abc import Callable
from pathlib import Path

from zoo.errors import ConfigError, PresetError
from zoo.importers import fairseq
from zoo.importers.checkpoint import Checkpoint
from zoo.importers.fairseq_files import FairseqFiles
from zoo.importers.generation import with_generation_settings
from zoo.importers.registry import Converted, family_of
from zoo.layers.large_tables import tables_to_be_filled
from zoo.models.task import Task, task_class
from zoo.settings.card import Card


def from_hugging_face(folder: Path, origin: str) -> Task:
    checkpoint = Checkpoint(folder)
    family = family_of(dict(checkpoint.config.values), folder / "config.json")
    model = _model(lambda: family.convert(checkpoint), family.model_type, folder, origin)
    try:
        limit = model.backbone.architecture.length_limit
        model.recipe = with_generation_settings(model.recipe, checkpoint.generation_config, limit)
    except ConfigError as error:
        raise PresetError(f"{checkpoint.generation_config.where} cannot be converted: {error}") from None
    # transformers has no place for a prefix, so our export leaves it in a file of its own.
    model.preprocessor.source_prefix = str(checkpoint.json("zoo.json").get("source_prefix", ""))
    return model


def from_fairseq(files: FairseqFiles, origin: str, languages: tuple[str | None, str | None]) -> Task:
    return _model(lambda: fairseq.convert(files, languages), "fairseq", files.model.parent, origin)


def _model(convert: Callable[[], Converted], kind: str, folder: Path, origin: str) -> Task:
    try:
        with tables_to_be_filled():
            backbone, preprocessor, recipe, licence = convert()
    except ConfigError as error:
        raise PresetError(f"{origin} cannot be converted: {error}") from None
    licence = _licence(folder) or licence
    card = Card(description=f"A {kind} model.", trained=True, origin=f"converted from {origin}", licence=licence)
    return task_class(recipe)(backbone, preprocessor, recipe=recipe, card=card)


def _licence(folder: Path) -> str | None:
    """From the model card's front matter, where it may also be a list."""
    readme = folder / "README.md"
    pattern = r"""^license:\s*(?:- *|\[)?["']?([\w.+-]+)"""
    found = readme.is_file() and re.search(pattern, readme.read_text("utf-8", "replace"), re.MULTILINE)
    return found[1] if found else None
