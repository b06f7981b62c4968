"""A preset's config files. They may name only the zoo's classes, and those that the user's own program supplied."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zoo import storage, tokenizers
from zoo.errors import ConfigError, PresetError
from zoo.settings.architecture import Architecture
from zoo.settings.recipe import Recipe

TASK_FILE = "task.json"
SOURCE_TOKENIZER_FILE = "source_tokenizer.json"
# By a recipe's `task`.
TASKS = {
    "translation": "zoo>Translator",
    "text_to_text": "zoo>Translator",
    "transcription": "zoo>Transcriber",
    "parsing": "zoo>Parser",
    "language_modelling": "zoo>LanguageModel",
    "embedding": "zoo>TextEncoder",
}
_PREPROCESSORS = ("", "Tree", "LanguageModel", "Prompt", "Encoder", "Array", "Speech")
CLASSES = {
    TASK_FILE: tuple(dict.fromkeys(TASKS.values())),
    "config.json": ("zoo>TransformerBackbone", "zoo>DecoderBackbone", "zoo>EncoderBackbone"),
    "preprocessor.json": tuple(f"zoo>{kind}Preprocessor" for kind in _PREPROCESSORS),
    "tokenizer.json": tuple(f"zoo>{name}" for name in tokenizers.__all__),
    SOURCE_TOKENIZER_FILE: tuple(f"zoo>{name}" for name in tokenizers.__all__),
}
_ALLOWED = {name for names in CLASSES.values() for name in names}
_KERAS_KEYS = ("name", "trainable", "dtype", "config_file")


def read_settings(folder: Path) -> tuple[Architecture, Recipe]:
    """A preset's architecture and recipe, without building it."""
    task, backbone = read_config(folder, TASK_FILE)[1], read_config(folder, "config.json")[1]
    with blaming(folder / "config.json"):
        architecture = Architecture.from_config(backbone)
    with blaming(folder / TASK_FILE):
        return architecture, Recipe.from_config(task["recipe"])


def read_config(folder: Path, name: str) -> tuple[str, dict[str, Any]]:
    """The registered name of the class that a config file describes, and that class's own arguments."""
    path = inside(folder, name)
    saved = storage.read_json(path, PresetError)
    class_name: Any = saved.get("registered_name")
    # Such a name is only ever looked up among the user's own subclasses of our tasks.
    is_users_task = name == TASK_FILE and isinstance(class_name, str) and class_name not in _ALLOWED
    _check_names(list(saved.values()) if is_users_task else saved, path)
    if not (is_users_task or class_name in CLASSES[name]) or not isinstance(saved.get("config"), dict):
        raise PresetError(f"{path} should describe {' or '.join(CLASSES[name])}, not {class_name}.")
    return class_name, {key: value for key, value in saved["config"].items() if key not in _KERAS_KEYS}


def inside(folder: Path, name: str | os.PathLike[str]) -> Path:
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise PresetError(f"{path} links to a file outside the preset's folder.")
    if not path.is_file():
        raise PresetError(f"{path} is missing, so {folder} is not a whole preset.")
    return path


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
        if value.get("config_file", "tokenizer.json") not in (
            "tokenizer.json",
            SOURCE_TOKENIZER_FILE,
            "preprocessor.json",
        ):
            raise PresetError(f"{path} points to {value['config_file']!r}, outside the files of a preset's folder.")
        # The backbone checks this one as it builds it, whichever loader asks.
        value = [part for key, part in value.items() if key != "source_embedding" or "vocabulary_size" not in value]
    for item in value if isinstance(value, list) else ():
        _check_names(item, path)


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ConfigError, KeyError, TypeError, ValueError) as error:
        raise PresetError(f"{path} is not valid: {error}") from None
