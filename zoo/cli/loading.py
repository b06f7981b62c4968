"""Loads the model that a command's flags name."""

from pathlib import Path
from typing import Any

from absl import flags

from zoo.backends.startup import load_quietly
from zoo.catalog.locating import advice, locate
from zoo.cli.flags import search_options
from zoo.cli.own_code import import_own_code
from zoo.errors import ConfigError, UntrainedError
from zoo.settings.recipe import Recipe


def trained_folder(preset: str | None, values: flags.FlagValues) -> Path:
    """The folder of a preset that has weights. This loads the frameworks, and the user's own classes."""
    if not preset:
        raise ConfigError("--preset is missing; `zoo presets` lists the names.")
    load_quietly()
    import_own_code(getattr(values, "import"))
    found = locate(preset)
    if not isinstance(found, Path):
        raise UntrainedError(advice(preset))
    return found


def load_translator(preset: str | None, values: flags.FlagValues, source_prefix: str | None = None) -> Any:
    """A `Translator`, or its stand-in on CTranslate2."""
    if values.quantize and values.engine != "ctranslate2":
        raise ConfigError("--quantize needs --engine=ctranslate2.")
    Recipe().for_search(**search_options(values))
    folder = trained_folder(preset, values)
    from zoo.exporters.ctranslate2_engine import CTranslate2Translator
    from zoo.models import Translator

    on_keras = values.engine == "keras"
    model = Translator.from_preset(folder) if on_keras else CTranslate2Translator(folder, quantize=values.quantize)
    if source_prefix is not None:
        model.preprocessor.source_prefix = source_prefix
    return model
