"""usage: zoo translate --preset=NAME [FILE ...]

Translates the files, or standard input, line by line. Each line of input gives one of output."""

import functools

from absl import flags

from zoo.cli.flags import (
    define_engine_flags,
    define_language_flags,
    define_preset_flags,
    define_search_flags,
    search_options,
)
from zoo.cli.loading import engine_options, load_model
from zoo.cli.streaming import Answer, define_stream_flags, stream
from zoo.errors import ConfigError


def define_flags(values: flags.FlagValues) -> None:
    define_preset_flags(values)
    define_language_flags(values)
    define_stream_flags(values)
    splitting = "Translates a line's sentences one by one; --nosplit_sentences takes each line as one."
    flags.DEFINE_bool("split_sentences", True, splitting, flag_values=values)
    define_search_flags(values)
    define_engine_flags(values)


def run(values: flags.FlagValues, *files: str) -> None:
    def load() -> Answer:
        model = load_model(values, **engine_options(values))
        if model.recipe.task == "parsing":
            raise ConfigError(f"{values.preset} is a parser; use `zoo parse`.")
        return functools.partial(model.translate, split_sentences=values.split_sentences, **search_options(values))

    stream(values, files, load)
