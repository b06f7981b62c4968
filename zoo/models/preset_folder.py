"""The preset folder: KerasHub's layout plus a card. Loading builds only listed classes, and reads only inside."""

import contextlib
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from zoo import storage
from zoo.errors import ConfigError, PresetError, ZooWarning
from zoo.models.backbone import TransformerBackbone
from zoo.models.preprocessor import Preprocessor
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_keys
from zoo.settings.card import ASSETS, CARD_FILE, Card, check_asset
from zoo.settings.recipe import Recipe

WEIGHTS_FILE = "model.weights.h5"
_CLASSES = {
    "task.json": ("zoo>Translator", "zoo>Parser"),
    "config.json": ("zoo>TransformerBackbone",),
    "preprocessor.json": ("zoo>Preprocessor", "zoo>TreePreprocessor"),
    "tokenizer.json": ("zoo>SubwordTokenizer", "zoo>MarianTokenizer", "zoo>T5Tokenizer", "zoo>TreeTokenizer"),
}
_ALLOWED = {name for names in _CLASSES.values() for name in names}
_KERAS_KEYS = ("name", "trainable", "dtype", "config_file")


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A folder to write a preset into, which then takes the place of `folder`."""
    folder = folder.expanduser()
    if folder.exists() and not folder.is_dir():
        raise PresetError(f"{folder} is a file, and a preset is a folder.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise PresetError(f"{folder} holds the working directory; give the preset a folder of its own.")
    if not (folder / CARD_FILE).exists():
        for name in (*_CLASSES, WEIGHTS_FILE, "metadata.json", "assets"):
            if (folder / name).exists():
                raise PresetError(f"{folder} is not a preset, and saving one there would overwrite its {name}.")
    try:
        with storage.atomic_folder(folder) as partial:
            yield partial
    except OSError as error:
        raise PresetError(f"The preset cannot be saved to {folder}: {error.strerror or error}.") from error


def read_settings(folder: Path) -> tuple[Architecture, Recipe]:
    """A preset's architecture and recipe, without building it."""
    task, backbone = _read(folder, "task.json")[1], _read(folder, "config.json")[1]
    with _blaming(folder / "config.json"):
        architecture = Architecture.from_config(backbone)
    with _blaming(folder / "task.json"):
        return architecture, Recipe.from_config(task["recipe"])


def load(
    folder: Path, *, load_weights: bool = True, dtype: Any = None, source_prefix: str | None = None, **overrides: Any
) -> Any:
    """The task in `folder`. Keywords override the backbone's config."""
    check_keys(overrides, Architecture.names())
    if not folder.is_dir():
        raise PresetError(f"{folder} is not a folder. To load a preset by its name, use zoo.from_preset.")
    card = Card.read(_inside(folder, CARD_FILE).parent)
    architecture, recipe = read_settings(folder)
    task_class, task = _read(folder, "task.json")
    preprocessor = load_preprocessor(folder) if task.get("preprocessor") else None
    if preprocessor is not None and source_prefix is not None:
        preprocessor.source_prefix = source_prefix

    saved, architecture = architecture, architecture.replace(**overrides)
    if preprocessor is not None and preprocessor.tokenizer.has_vocabulary:
        sizes = (architecture.vocabulary_size, architecture.target_vocabulary_size)
        for target, size in enumerate(sizes):
            if (pieces := preprocessor.tokenizer.vocabulary_size(target=bool(target))) > size:
                raise PresetError(f"{folder / ASSETS} has {pieces:,} pieces, but the token table has {size:,} rows.")

    backbone = TransformerBackbone(**architecture.get_config(), dtype=dtype)
    if load_weights:
        changed = [key for key in overrides if getattr(saved, key) != getattr(architecture, key)]
        _load_weights(backbone, _inside(folder, WEIGHTS_FILE), changed, architecture.parameters == saved.parameters)
        if rewired := [key for key in changed if not key.endswith("dropout")]:
            message = f"The weights were not trained with this {', '.join(rewired)}, and may give noise until they are."
            warnings.warn(message, ZooWarning, stacklevel=2)
            card = card.replace(scores={})
    else:
        card = Card(description=card.description)
    return task_class(backbone, preprocessor, recipe=recipe, card=card)


def load_preprocessor(folder: Path) -> Preprocessor:
    tokenizer_class, options = _read(folder, "tokenizer.json")
    with _blaming(folder / "tokenizer.json"):
        check_keys(options, ["learned", "separate_vocabularies"])
        tokenizer = tokenizer_class(**options)
    for name in tokenizer.file_assets if options.get("learned", True) else ():
        _inside(folder, ASSETS / name)
        check_asset(folder, name)
    tokenizer.load_assets(str(folder / ASSETS))
    preprocessor_class, options = _read(folder, "preprocessor.json")
    return preprocessor_class(tokenizer, source_prefix=str(options.get("source_prefix", "")))


def _load_weights(backbone: TransformerBackbone, path: Path, changed: list[str], same_size: bool) -> None:
    mismatch = PresetError(
        f"The weights in {path} do not fit with {', '.join(changed)} changed. Pass load_weights=False for fresh ones."
    )
    if not same_size:  # Keras would load part of the weights without a word
        raise mismatch
    try:
        backbone.load_weights(path)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise mismatch if changed else PresetError(f"{path} is damaged, or is not this preset's: {cause}") from error


def _inside(folder: Path, name: str | os.PathLike[str]) -> Path:
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise PresetError(f"{path} links to a file outside the preset's folder.")
    if not path.is_file():
        raise PresetError(f"{path} is missing, so {folder} is not a whole preset.")
    return path


def _read(folder: Path, name: str) -> tuple[Any, dict[str, Any]]:
    """The class that a config file names, and its own arguments."""
    path = _inside(folder, name)
    saved = storage.read_json(path, PresetError)
    _check_names(saved, path)
    if saved.get("registered_name") not in _CLASSES[name] or not isinstance(saved.get("config"), dict):
        raise PresetError(f"{path} should describe {' or '.join(_CLASSES[name])}, not {saved.get('registered_name')}.")
    options = {key: value for key, value in saved["config"].items() if key not in _KERAS_KEYS}
    return keras.saving.get_registered_object(saved["registered_name"]), options


def _check_names(value: Any, path: Path) -> None:
    """Refuses other classes and paths at any depth: we would ignore them, but KerasHub's loader would not."""
    if isinstance(value, dict):
        if "class_name" in value:
            named = (str(value.get("module")).split(".")[0], value["class_name"], value.get("registered_name"))
            ours = named[0] == "zoo" and named[2] == f"zoo>{named[1]}" and named[2] in _ALLOWED
            if not ours and named != ("keras", "DTypePolicy", None):
                raise PresetError(
                    f"{path} names the class {value.get('module')}.{named[1]} ({named[2]}), "
                    "which a preset may not build."
                )
        if value.get("config_file", "tokenizer.json") not in ("tokenizer.json", "preprocessor.json"):
            raise PresetError(f"{path} points to {value['config_file']!r}, outside the files of a preset's folder.")
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        _check_names(item, path)


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ConfigError, KeyError, TypeError, ValueError) as error:
        raise PresetError(f"{path} is not valid: {error}") from None
