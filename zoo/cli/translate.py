"""usage: zoo translate --preset=NAME [FILE ...]

Translates the files, or standard input, line by line. Each line of input gives one of output,
but for --n_best without --json, which gives up to n: `line from 0 ||| text ||| log-probability ||| score`."""

import functools
import itertools
import json
from collections.abc import Iterator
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
from zoo.cli.loading import engine_options, load_model, with_ensemble
from zoo.cli.streaming import Answer, define_stream_flags, stream
from zoo.errors import ConfigError


def define_flags(values: flags.FlagValues) -> None:
    define_preset_flags(values)
    define_language_flags(values)
    define_stream_flags(values)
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

    def load() -> Answer:
        model = with_ensemble(values, lambda preset: load_model(values, preset, **engine_options(values)))
        if model.recipe.task == "parsing":
            raise ConfigError(f"{values.preset} is a parser; use `zoo parse`.")
        if not values.json and values.n_best is None:
            return functools.partial(model.translate, **options)
        n_best, numbers = 1 if values.n_best is None else values.n_best, itertools.count()

        def answer(lines: list[str]) -> Iterator[str]:
            for found in model.alternatives(lines, n_best, **options):
                yield from [_as_json(found)] if values.json else _as_list(next(numbers), found)

        return answer

    stream(values, files, load, also_read=[options["glossary"]] if values.glossary else [])


def _as_json(found: list[Any]) -> str:
    n_best = [{key: value for key, value in one._asdict().items() if key != "source"} for one in found]
    return json.dumps(found[0]._asdict() | {"n_best": n_best}, ensure_ascii=False)


def _as_list(number: int, found: list[Any]) -> list[str]:
    """The layout of Moses and Marian."""
    return [f"{number} ||| {one.text} ||| {one.log_prob:.4f} ||| {one.score:.4f}" for one in found]
