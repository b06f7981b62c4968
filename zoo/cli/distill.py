"""usage: zoo distill --teacher=NAME --input=TEXT --output=PAIRS.tsv [--reverse]

Has a teacher translate a text file into a corpus, one row for each line. The same command goes on after a stop."""

import functools

from absl import flags

from zoo.cli.flags import (
    define_encoding_flag,
    define_engine_flags,
    define_language_flags,
    define_overwrite_flag,
    define_preset_flags,
    define_search_flags,
    define_steering_flags,
    search_options,
    steering_options,
)
from zoo.cli.loading import engine_options, load_translator, translation_settings, with_ensemble
from zoo.corpora.encodings import check_encoding
from zoo.corpora.files import existing_file
from zoo.corpora.writing import output_files
from zoo.errors import ConfigError, CorpusError
from zoo.training.distilling import distill


def define_flags(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, default=None, flag_values=values)
    define_preset_flags(values)
    flags.DEFINE_alias("teacher", "preset", flag_values=values)
    text("input", help="A text file in the teacher's source language, with one sentence a line.")
    text("output", help="The .tsv file to write.")
    define_overwrite_flag(values)
    about = "Back-translates: the teacher's text becomes the source, and the input the target."
    flags.DEFINE_bool("reverse", False, about, flag_values=values)
    define_encoding_flag(values)
    define_language_flags(values)
    define_search_flags(values)
    define_steering_flags(values)
    define_engine_flags(values)


def run(values: flags.FlagValues) -> None:
    if missing := [name for name in ("teacher", "input", "output") if not values[name].value]:
        raise ConfigError(f"--{missing[0]} is missing.")
    check_encoding(values.encoding)
    if not (text := existing_file(values.input)).is_file():
        raise CorpusError(f"{text} is a pipe or a device, and distilling needs a file that it can read again.")
    if not values.output.lower().endswith(".tsv") or "," in values.output:
        raise ConfigError(f"--output must be one .tsv file, but is {values.output!r}.")
    options = search_options(values) | steering_options(values)
    (output,) = output_files(values.output, [text, options.get("glossary", text)])
    model = with_ensemble(values, lambda preset: load_translator(values, preset, **engine_options(values)))
    settings = translation_settings(values, model.preprocessor.source_prefix)
    translate = functools.partial(model.translate, split_sentences=False, **options)
    distill(
        translate,
        text,
        output,
        reverse=values.reverse,
        encoding=values.encoding,
        settings=settings,
        overwrite=values.overwrite,
    )
    print(output)
