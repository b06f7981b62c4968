"""What every export checks before it writes."""

import warnings
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.errors import ConfigError, PresetError, ZooWarning
from zoo.models.finite import check_finite
from zoo.tokenizers.base import Tokenizer

NOTES_FILE = "zoo.json"


def check_has_both_stacks(model: Any, library: str) -> None:
    if model.backbone.architecture.source_embedding:
        raise ConfigError(f"{library} cannot express a source_embedding.")
    if (stack := model.backbone.architecture.stacks) != "both":
        raise ConfigError(
            f"An export for {library} needs an encoder and a decoder, and this model has only the {stack}."
        )


def check_exportable(model: Any, folder: Path, library: str) -> None:
    """The folder must be new, empty, or an earlier export for the same library."""
    check_has_both_stacks(model, library)
    if patched := model.backbone.patched_layers():
        raise ConfigError(f"{library} cannot express the changes made by hand to {', '.join(patched)}.")
    if model.backbone.quantization:
        raise ConfigError(f"An export for {library} starts from the preset as it was before quantize.")
    model.engine()  # refuses a model without a vocabulary or weights
    check_finite(model)
    if (folder / NOTES_FILE).is_file():
        earlier = storage.read_json(folder / NOTES_FILE, PresetError).get("format", "ctranslate2")
        is_free = earlier == library.lower()
    else:
        is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_free:
        raise PresetError(
            f"{folder} is neither empty nor an earlier export for {library}; give this one its own folder."
        )


def check_no_added_words(tokenizer: Tokenizer, library: str) -> None:
    """For an export with a tokenizer of its own."""
    if words := tokenizer.added_words:
        raise ConfigError(
            f"The tokenizer of an export for {library} cannot express the tokens of add_tokens, such as {words[0]!r}. "
            "Export for ctranslate2 or onnx, and take the ids from the zoo's tokenizer."
        )


def warn_of_added_words(tokenizer: Tokenizer) -> None:
    """For an export that has the tokenizer's files beside it."""
    if words := tokenizer.added_words:
        message = (
            f"The exported model has the tokens of add_tokens, such as {words[0]!r}, but the tokenizer's files beside "
            "it lack them. Take the ids from the zoo's tokenizer."
        )
        warnings.warn(message, ZooWarning, stacklevel=3)


def notes_of(model: Any) -> dict[str, Any]:
    """What a program needs to know that uses an export without the zoo."""
    preprocessor = model.preprocessor
    return {
        "source_prefix": preprocessor.whole_prefix(),
        "origin": model.card.origin,
        "tokenizer": preprocessor.tokenizer.get_config(),
        "framing": preprocessor.framing.get_config(),
        "licence": model.card.licence,
        "beam_size": model.recipe.beam_size,
        "length_penalty": model.recipe.length_penalty,
    }
