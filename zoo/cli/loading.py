"""Loads the model that a command's flags name."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from absl import flags

from zoo import storage
from zoo.backends.startup import load_quietly
from zoo.catalog.conversions import Languages
from zoo.catalog.loading import from_preset
from zoo.catalog.locating import advice, locate
from zoo.cli.flags import search_options, wording_options
from zoo.cli.own_code import import_own_code
from zoo.corpora.files import existing_file
from zoo.errors import ConfigError, UntrainedError, ZooWarning
from zoo.languages import language_code
from zoo.settings.checksums import checksum
from zoo.settings.recipe import Recipe

_SETTINGS = ("source_language", "target_language", "beam_size", "length_penalty", "mbr", "quantize", "prompt")
_USES = {
    "translation": "use `zoo translate`",
    "text_to_text": "use `zoo translate`",
    "transcription": "use `zoo transcribe`",
    "parsing": "use `zoo parse`",
    "language_modelling": "use `zoo generate`, or give --prompt to make it a translator",
    "embedding": "it writes no text, but `zoo inspect` and `zoo attention` take it",
}


def trained_folder(preset: str | None, values: flags.FlagValues, languages: Languages = (None, None)) -> Path:
    """The folder of a preset that has weights. This loads the frameworks, and the user's own classes."""
    if not preset:
        raise ConfigError("--preset is missing; `zoo presets` lists the names.")
    load_quietly()
    import_own_code(getattr(values, "import"))
    found = locate(preset, languages)
    if not isinstance(found, Path):
        raise UntrainedError(advice(preset))
    return found


def load_model(values: flags.FlagValues, preset: str | None = None, **options: Any) -> Any:
    """The model of `--preset`, or another, with the flags' prefix and languages."""
    source, target = values.source_language, values.target_language
    folder = trained_folder(values.preset if preset is None else preset, values, (source, target))
    return from_preset(folder, **wording_options(values), source_language=source, target_language=target, **options)


def load_translator(values: flags.FlagValues, preset: str, **options: Any) -> Any:
    model = load_model(values, preset, **options)
    require_task(model, preset, "translation", "text_to_text")
    return model


def require_task(model: Any, preset: str, *tasks: str) -> None:
    if model.recipe.task != "transcription" and model.preprocessor and not model.preprocessor.reads_text:
        raise ConfigError(f"The sources of {preset} are arrays, so it is used from Python.")
    if model.recipe.task not in tasks:
        raise ConfigError(f"{preset} is {model.recipe.kind}; {_USES[model.recipe.task]}.")


def with_ensemble(values: flags.FlagValues, load: Callable[[str], Any], preset: str | None = None) -> Any:
    """The model of `--preset`, or another, together with those of `--ensemble`."""
    if values.ensemble and values.engine == "ctranslate2":
        raise ConfigError("CTranslate2 runs no ensemble; leave --engine or --ensemble out.")
    members = [load(name) for name in (preset or values.preset, *values.ensemble)]
    if not values.ensemble:
        return members[0]
    from zoo.models import Ensemble

    return Ensemble(members)


def translation_settings(values: flags.FlagValues, source_prefix: str) -> dict[str, object]:
    """All that shapes the translations, so that work which was stopped goes on only with the same."""
    from zoo.models.preset_weights import WEIGHTS_FILE

    languages = values.source_language, values.target_language
    folders = [trained_folder(preset, values, languages) for preset in (values.preset, *values.ensemble)]
    return {name: values[name].value for name in _SETTINGS} | {
        "the teacher's weights": [checksum(folder / WEIGHTS_FILE) for folder in folders],
        "the teacher's prefix": source_prefix,
        "the glossary (SHA-256)": values.glossary and storage.fingerprint(existing_file(values.glossary)),
    }


def engine_options(values: flags.FlagValues) -> dict[str, Any]:
    """Checked, with the search's, before a model takes its seconds to load."""
    for name in ("quantize", "device"):
        if values[name].value and values.engine != "ctranslate2":
            raise ConfigError(f"--{name} needs --engine=ctranslate2.")
    if "beam_size" in values:
        Recipe().for_search(**search_options(values))
    return {"engine": values.engine, "quantize": values.quantize, "device": values.device}


def load_to_score(preset: str, values: flags.FlagValues, languages: Languages, **wording: Any) -> Any:
    """Here the languages are the test set's, and only a multilingual model is set to them."""
    options = engine_options(values)
    model = from_preset(trained_folder(preset, values, languages), **wording, **options)
    from zoo.decoding.directions import directed_if_multilingual

    model.preprocessor, model.recipe = directed_if_multilingual(model.preprocessor, model.recipe, *languages)
    own = model.recipe.source_language, model.recipe.target_language
    if own[0] != own[1] and tuple(code and language_code(code) for code in languages) == own[::-1]:
        # Not refused, as a model that was trained in Python may have kept the default recipe's languages.
        message = f"{preset} translates {own[0]} to {own[1]}, but is scored on {own[1]} to {own[0]}."
        warnings.warn(message, ZooWarning, stacklevel=2)
    return model
