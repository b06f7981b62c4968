"""Flags and output that several commands have."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from absl import flags
from rich import box
from rich.console import Console
from rich.table import Table

from zoo.backends.startup import load_quietly
from zoo.catalog.locating import advice, locate
from zoo.data.reading import Reading
from zoo.errors import ConfigError, UntrainedError
from zoo.settings.recipe import Recipe


def define_preset_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("preset", None, "A preset's name, a folder, or hf://owner/repo.", flag_values=values)
    prefix = "Replaces the preset's text before every source, such as T5's task or a Marian model's '>>deu<< '."
    flags.DEFINE_string("source_prefix", None, prefix, flag_values=values)


def define_search_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_integer(
        "beam_size", None, "The beam's width; 1 is greedy. By default the preset's.", flag_values=values
    )
    flags.DEFINE_float("length_penalty", None, "The penalty's α. By default the preset's.", flag_values=values)


def search_options(values: flags.FlagValues) -> dict[str, Any]:
    return {"beam_size": values.beam_size, "length_penalty": values.length_penalty}


def define_encoding_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_string("encoding", None, "For text that is not UTF-8 or UTF-16, such as cp1252.", flag_values=values)


def define_reading_flags(values: flags.FlagValues) -> None:
    define_encoding_flag(values)
    languages = "The source and target languages, as in en,de, which choose a file's sides. By default any preset's."
    flags.DEFINE_list("languages", None, languages, flag_values=values)
    columns = "The source and target columns of a table or keys of JSON Lines, by name or by number from 1."
    flags.DEFINE_list("columns", None, columns, flag_values=values)


def reading_options(values: flags.FlagValues) -> Reading:
    return Reading.of(languages=values.languages, columns=values.columns, encoding=values.encoding)


def define_quantize_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_enum(
        "quantize", None, ["int8"], "Stores CTranslate2's weights in 8 bits, not float32.", flag_values=values
    )


def define_engine_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_enum("engine", "keras", ["keras", "ctranslate2"], "What runs the model.", flag_values=values)
    define_quantize_flag(values)


def trained_folder(preset: str | None) -> Path:
    """The folder of a preset that has weights. This loads the frameworks."""
    if not preset:
        raise ConfigError("--preset is missing; `zoo presets` lists the names.")
    load_quietly()
    found = locate(preset)
    if not isinstance(found, Path):
        raise UntrainedError(advice(preset))
    return found


def load_engine(preset: str | None, values: flags.FlagValues, source_prefix: str | None = None) -> Any:
    """A `Translator`, or its stand-in on CTranslate2."""
    if values.quantize and values.engine != "ctranslate2":
        raise ConfigError("--quantize needs --engine=ctranslate2.")
    Recipe().for_search(**search_options(values))
    folder = trained_folder(preset)
    from zoo.exporters.ctranslate2_engine import Engine
    from zoo.models import Translator

    on_keras = values.engine == "keras"
    engine = Translator.from_preset(folder) if on_keras else Engine(folder, quantize=values.quantize)
    if source_prefix is not None:
        engine.preprocessor.source_prefix = source_prefix
    return engine


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 240  # so that each row is one line for grep
    console.print(table)
