"""The preset folder: KerasHub's layout plus a card. Loading runs no code from it, and reads only inside it."""

import contextlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from zoo import storage
from zoo.decoding.directions import directed
from zoo.errors import ConfigError, PresetError, ZooWarning
from zoo.layers.large_tables import tables_to_be_filled
from zoo.layers.own_classes import STOCK_CLASSES, config_with_names, find_subclass
from zoo.models.backbones import backbone_for
from zoo.models.backbones.source_config import check_classes
from zoo.models.precision import check_fits_float16
from zoo.models.preprocessor import Preprocessor
from zoo.models.preset_configs import (
    CLASSES,
    SOURCE_TOKENIZER_FILE,
    TASK_FILE,
    blaming,
    inside,
    read_config,
    read_settings,
)
from zoo.models.preset_weights import TASK_WEIGHTS_FILE, WEIGHTS_FILE, load_backbone_weights, load_task_weights
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_keys
from zoo.settings.card import ASSETS, CARD_FILE, Card, check_asset
from zoo.settings.framing import Framing
from zoo.tokenizers.base import Tokenizer

_TOKENIZER_OPTIONS = ["learned", "separate_vocabularies", "added_tokens", "added_pieces", "control_tokens"]
_TOKENIZER_OPTIONS += ["pad_token_id", "start_token_id", "end_token_id", "source_language", "target_language"]
_TOKENIZER_OPTIONS += ["split_hyphens", "escape", "normalize_punctuation", "lowercase", "added_words", "added_merges"]


def check_destination(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise PresetError(f"{folder} is a file, and a preset is a folder.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise PresetError(f"{folder} holds the working directory; give the preset a folder of its own.")
    if not (folder / CARD_FILE).exists():
        for name in (*CLASSES, WEIGHTS_FILE, "metadata.json", "assets"):
            if (folder / name).exists():
                raise PresetError(f"{folder} is not a preset, and saving one there would overwrite its {name}.")


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A folder to write a preset into, which then takes the place of `folder`."""
    check_destination(folder := folder.expanduser())
    try:
        with storage.atomic_folder(folder, outdated=[TASK_WEIGHTS_FILE]) as partial:
            yield partial
    except OSError as error:
        raise PresetError(f"The preset cannot be saved to {folder}: {error.strerror or error}.") from error


def saved_task_class(folder: Path, base: type) -> Any:
    """The task's class: one of ours, or a subclass of `base` that the user's program has supplied."""
    Card.read(inside(folder, CARD_FILE).parent)  # a newer format is the first thing to say
    with _needed_by(folder):
        return find_subclass(read_config(folder, TASK_FILE)[0], base, "the task")


def load(
    folder: Path,
    task_class: Any,
    *,
    load_weights: bool = True,
    dtype: Any = None,
    prompt: str | None = None,
    task: str | None = None,
    source_prefix: str | None = None,
    source_language: str | None = None,
    target_language: str | None = None,
    **overrides: Any,
) -> Any:
    """The task in `folder`. Keywords override the backbone's config."""
    card = Card.read(folder)
    saved, recipe = read_settings(folder)
    class_name, task_config = read_config(folder, TASK_FILE)
    architecture = saved.replace(**overrides)
    with _needed_by(folder):
        check_classes(architecture.source_embedding)
        for option, name in saved.own_classes.items():
            if option not in overrides:
                find_subclass(name, STOCK_CLASSES[option], option)
    preprocessor = load_preprocessor(folder) if task_config.get("preprocessor") else None
    if preprocessor is not None:
        _check_table_sizes(preprocessor.tokenizer, architecture, folder)
        preprocessor = task_class.preprocessor_for(preprocessor, architecture, prompt)
        if source_prefix is not None:
            preprocessor.source_prefix = source_prefix
        preprocessor, recipe = directed(preprocessor, recipe, source_language, target_language)
        preprocessor.warn_without_prefix()
        task = task or preprocessor.task_of_prefix()
    if task is not None:
        recipe = (recipe if prompt is None else recipe.replace(task="translation")).for_task(task)
    card.warn_of_licence()

    with tables_to_be_filled() if load_weights and not architecture.quantization else contextlib.nullcontext():
        backbone = backbone_for(architecture, dtype)
    if load_weights:
        config = config_with_names(backbone.architecture)
        changed = [key for key in overrides if getattr(saved, key) != config.get(key)]
        load_backbone_weights(backbone, inside(folder, WEIGHTS_FILE), changed)
        check_fits_float16(backbone, preprocessor)
        if rewired := [key for key in changed if not key.endswith("dropout")]:
            message = f"The weights were not trained with this {', '.join(rewired)}, and may give noise until they are."
            warnings.warn(message, ZooWarning, stacklevel=2)
            card = card.replace(scores={})
    else:
        card = Card(description=card.description)

    parts = {"backbone": backbone, "preprocessor": preprocessor, "recipe": recipe, "card": card}
    if class_name in CLASSES[TASK_FILE]:
        return task_class(**parts)
    model = task_class.from_config(task_config | parts)  # a user's subclass may have arguments and weights of its own
    if load_weights and model.has_task_weights():
        load_task_weights(model, inside(folder, TASK_WEIGHTS_FILE))
    return model


@contextlib.contextmanager
def _needed_by(folder: Path) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise PresetError(f"{folder} cannot be loaded: {error}") from None


def _check_table_sizes(tokenizer: Any, architecture: Architecture, folder: Path) -> None:
    if not tokenizer.has_vocabulary:
        return
    for target, size in ((False, architecture.vocabulary_size), (True, architecture.target_vocabulary_size)):
        if (pieces := tokenizer.vocabulary_size(target=target)) > size:
            raise PresetError(f"{folder / ASSETS} has {pieces:,} pieces, but the token table has {size:,} rows.")


def load_preprocessor(folder: Path) -> Preprocessor:
    tokenizer = _load_tokenizer(folder, "tokenizer.json")
    class_name, options = read_config(folder, "preprocessor.json")
    preprocessor_class = keras.saving.get_registered_object(class_name)
    parts = (
        {"source_tokenizer": _load_tokenizer(folder, SOURCE_TOKENIZER_FILE)} if "source_tokenizer" in options else {}
    )
    with blaming(folder / "preprocessor.json"):
        framing = Framing.from_config(options.get("framing", {}))
        texts = {key: str(options[key]) for key in ("source_prefix", "prompt") if key in options}
        others = {"suppressed_ids": options["suppressed_ids"]} if "suppressed_ids" in options else {}
        return preprocessor_class(tokenizer, framing=framing, **texts, **parts, **others)


def _load_tokenizer(folder: Path, config_file: str) -> Tokenizer:
    class_name, options = read_config(folder, config_file)
    with blaming(folder / config_file):
        check_keys(options, _TOKENIZER_OPTIONS)
        tokenizer = keras.saving.get_registered_object(class_name)(**options, config_file=config_file)
    assets = ASSETS.with_name(Path(config_file).stem)
    for name in tokenizer.file_assets if options.get("learned", True) else ():
        inside(folder, assets / name)
        check_asset(folder, assets / name)
    tokenizer.load_assets(str(folder / assets))
    return tokenizer
