"""Flags that several commands have."""

from typing import Any

from absl import flags

from zoo.corpora.files import existing_file
from zoo.corpora.reading import Reading


def define_import_flag(values: flags.FlagValues) -> None:
    about = "A Python file or module that defines your own classes, and is run first. May be repeated."
    flags.DEFINE_multi_string("import", [], about, flag_values=values)


def define_preset_flags(values: flags.FlagValues, *, several: bool = False) -> None:
    about = "A preset's name, a folder, a fairseq archive or hf://owner/repo."
    if several:
        flags.DEFINE_multi_string("preset", [], f"{about} May be repeated.", flag_values=values)
    else:
        flags.DEFINE_string("preset", None, about, flag_values=values)
    prefix = "Replaces the preset's text before every source, such as T5's task or a Marian model's '>>deu<< '."
    flags.DEFINE_string("source_prefix", None, prefix, flag_values=values)
    prompt = "Makes a translator of a language model, as with 'English: {source}\\nGerman:'. \\n is a line break."
    flags.DEFINE_string("prompt", None, prompt, flag_values=values)
    define_import_flag(values)


def wording_options(values: flags.FlagValues) -> dict[str, Any]:
    """What goes around each source."""
    return {"source_prefix": values.source_prefix, "prompt": values.prompt and values.prompt.replace("\\n", "\n")}


def define_language_flags(values: flags.FlagValues) -> None:
    for side in ("source", "target"):
        about = f"The {side} language of a multilingual model, as a code or a name."
        flags.DEFINE_string(f"{side}_language", None, about, flag_values=values)


def define_search_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_integer(
        "beam_size", None, "The beam's width; 1 is greedy. By default the preset's.", flag_values=values
    )
    flags.DEFINE_float("length_penalty", None, "The penalty's α. By default the preset's.", flag_values=values)


def search_options(values: flags.FlagValues) -> dict[str, Any]:
    return {"beam_size": values.beam_size, "length_penalty": values.length_penalty}


def define_glossary_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_string("glossary", None, "A TSV, CSV or TBX file of terms to use.", flag_values=values)


def define_steering_flags(values: flags.FlagValues) -> None:
    define_glossary_flag(values)
    about = "A further preset with the same vocabulary, to search with. May be repeated."
    flags.DEFINE_multi_string("ensemble", [], about, flag_values=values)
    flags.DEFINE_integer("mbr", None, "Takes the consensus of so many samples, by chrF.", flag_values=values)


def steering_options(values: flags.FlagValues) -> dict[str, Any]:
    """Those that are given."""
    options = {"glossary": None if values.glossary is None else existing_file(values.glossary), "mbr": values.mbr}
    return {name: value for name, value in options.items() if value is not None}


def define_encoding_flag(values: flags.FlagValues) -> None:
    about = "The encoding of every file that has no byte-order mark, such as cp1252. Default: UTF-8."
    flags.DEFINE_string("encoding", None, about, flag_values=values)


def define_overwrite_flag(values: flags.FlagValues) -> None:
    text = (
        "Lets --output replace a document, a corpus or a transcript. Even without it, translate, parse, generate and "
        "eval replace a file of plain lines."
    )
    flags.DEFINE_bool("overwrite", False, text, flag_values=values)


def define_reading_flags(values: flags.FlagValues) -> None:
    define_encoding_flag(values)
    languages = "The source and target languages, as in en,de, which choose a file's sides. By default the preset's."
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
    about = "Where CTranslate2 runs: cpu, cuda or cuda:N. By default on a GPU if it can."
    flags.DEFINE_string("device", None, about, flag_values=values)
