"""usage: zoo translate --preset=NAME [FILE ...]

Translates a document, known by its extension, or other files or standard input line by line. Each line gives one,
but for --n_best without --json, which gives up to n: `line from 0 ||| text ||| log-probability ||| score`.
A PO, XLIFF or JSON catalogue at --output is filled in. With --output, the same command goes on after a stop."""

import contextlib
import functools
import itertools
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from zoo.cli.flags import (
    define_engine_flags,
    define_language_flags,
    define_preset_flags,
    define_search_flags,
    define_steering_flags,
    search_options,
    steering_options,
)
from zoo.cli.loading import engine_options, load_translator, translation_settings, with_ensemble
from zoo.cli.resuming import ChunkedTranslator, unfinished_file
from zoo.cli.streaming import Answer, define_stream_flags, input_paths, output_path, stream
from zoo.corpora.lines import read_lines
from zoo.corpora.outputs import is_stream
from zoo.documents.destination import Destination, destination
from zoo.documents.files import translation_of
from zoo.documents.reading import EXTENSIONS, format_of, read_file, read_stream, refuse_unread_format
from zoo.errors import ConfigError


def define_flags(values: flags.FlagValues) -> None:
    define_preset_flags(values)
    define_language_flags(values)
    define_stream_flags(values)
    about = "The input's format, if not that of its extension. `text` is taken line by line."
    flags.DEFINE_enum("format", None, list(EXTENSIONS), about, flag_values=values)
    splitting = "Translates a line's sentences one by one; --nosplit_sentences takes each line as one."
    flags.DEFINE_bool("split_sentences", True, splitting, flag_values=values)
    define_search_flags(values)
    define_steering_flags(values)
    flags.DEFINE_integer("n_best", None, "Gives up to so many translations of each line.", flag_values=values)
    about = "Prints one JSON object for each line, with its scores, confidence, alignment and any n_best."
    flags.DEFINE_bool("json", False, about, flag_values=values)
    define_engine_flags(values)


def run(values: flags.FlagValues, *files: str) -> None:
    options = {"split_sentences": values.split_sentences, **search_options(values), **steering_options(values)}
    also_read = [options["glossary"]] if values.glossary else []
    output = output_path(values)
    unfinished = unfinished_file(output) if output and not is_stream(output) else None

    if (kind := _format(values, files)) != "text":
        _translate_document(values, files, kind, options, also_read, unfinished)
    elif values.json or values.n_best is not None:
        stream(values, files, lambda: _ranked_answer(values, options), also_read)
        return
    else:
        _check_output_is_for_lines(values, output)
        stream(values, files, lambda: _plain_answer(values, files, options, unfinished), also_read)
    if unfinished:
        unfinished.unlink(missing_ok=True)


def _plain_answer(
    values: flags.FlagValues, files: Sequence[str], options: dict[str, Any], unfinished: Path | None
) -> Answer:
    if unfinished is None:  # the lines themselves show the progress, and none is lost
        return functools.partial(_translator(values).translate, **options)
    paths = [path for path in input_paths(values, files) if path and path.is_file()]
    total = sum(1 for path in paths for _ in read_lines(path, values.encoding))
    return functools.partial(_chunked_translator(values, unfinished, total).translate, **options)


def _ranked_answer(values: flags.FlagValues, options: dict[str, Any]) -> Answer:
    model = _translator(values)
    n_best, numbers = 1 if values.n_best is None else values.n_best, itertools.count()

    def answer(lines: list[str]) -> Iterator[str]:
        for found in model.alternatives(lines, n_best, **options):
            yield from [_as_json(found)] if values.json else _as_list(next(numbers), found)

    return answer


def _chunked_translator(values: flags.FlagValues, unfinished: Path | None, total: int = 0) -> ChunkedTranslator:
    model = _translator(values)
    settings = translation_settings(values, model.preprocessor.source_prefix) if unfinished else {}
    return ChunkedTranslator(model, settings, unfinished, total)


def _translator(values: flags.FlagValues) -> Any:
    return with_ensemble(values, lambda preset: load_translator(values, preset, **engine_options(values)))


def _format(values: flags.FlagValues, files: Sequence[str]) -> str:
    names = [*values.input, *files]
    for name in names if not values.format else ():
        refuse_unread_format(name)
    kind = (
        values.format or next((known for known in map(format_of, names) if known not in (None, "text")), None) or "text"
    )
    if kind != "text" and len(names) > 1:
        raise ConfigError(f"A document ({kind}) is translated by itself. To take files as lines, give --format=text.")
    if kind != "text" and (values.json or values.n_best is not None):
        raise ConfigError(f"A document ({kind}) has no place for --json or --n_best. For lines, give --format=text.")
    return kind


def _check_output_is_for_lines(values: flags.FlagValues, output: Path | None) -> None:
    if output and not values.format and (named := format_of(output)) not in (None, "text"):
        raise ConfigError(
            f"The input is taken as plain lines, but {output} is named as {named}. "
            f"Give --format={named} if the input is that, or --format=text to write lines."
        )


def _translate_document(
    values: flags.FlagValues,
    files: Sequence[str],
    kind: str,
    options: dict[str, Any],
    also_read: Sequence[Path],
    unfinished: Path | None,
) -> None:
    (path,) = input_paths(values, files)
    document = read_file(path) if path else read_stream(sys.stdin.buffer, "standard input")
    output, standard = output_path(values, [*also_read, path]), contextlib.nullcontext(Destination(sys.stdout.buffer))
    options = options | {"source_language": values.source_language}
    with destination(output, kind, overwrite=values.overwrite) if output else standard as (file, existing):
        model = _chunked_translator(values, unfinished)
        file.write(translation_of(document, kind, values.encoding, model, options, existing))


def _as_json(found: list[Any]) -> str:
    n_best = [{key: value for key, value in one._asdict().items() if key != "source"} for one in found]
    return json.dumps(found[0]._asdict() | {"n_best": n_best}, ensure_ascii=False)


def _as_list(number: int, found: list[Any]) -> list[str]:
    """The layout of Moses and Marian."""
    return [f"{number} ||| {one.text} ||| {one.log_prob:.4f} ||| {one.score:.4f}" for one in found]
