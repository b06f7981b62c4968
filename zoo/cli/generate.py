"""usage: zoo generate --preset=NAME [--max_new_tokens=50] [--top_p=0.9] [--json] [FILE ...]

Continues each line of the files, or of standard input, with a language model, and writes the line with its
continuation. It takes the likeliest token each time, unless a flag asks for a beam or for sampling.
A continuation may hold line breaks; with --json each result is one line."""

import json
from collections.abc import Iterator

from absl import flags

from zoo.catalog.loading import from_preset
from zoo.cli.flags import define_import_flag
from zoo.cli.loading import require_task, trained_folder
from zoo.cli.streaming import Answer, define_stream_flags, stream
from zoo.errors import ConfigError
from zoo.settings.sampling import Sampling

_SAMPLING = ("temperature", "top_k", "top_p", "seed")


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("preset", None, "A language model's name, folder or hf://owner/repo.", flag_values=values)
    define_import_flag(values)
    define_stream_flags(values)
    flags.DEFINE_integer("max_new_tokens", None, "The most tokens to add; by default 50.", 1, flag_values=values)
    flags.DEFINE_integer("beam_size", None, "Searches with a beam of this width.", 1, flag_values=values)
    flags.DEFINE_float("temperature", None, "Samples; below 1 it favours the likely tokens.", flag_values=values)
    flags.DEFINE_integer("top_k", None, "Samples from so many of the likeliest tokens.", flag_values=values)
    flags.DEFINE_float("top_p", None, "Samples from the fewest tokens that hold this share.", flag_values=values)
    flags.DEFINE_integer("seed", None, "Samples, and makes that repeatable.", flag_values=values)
    flags.DEFINE_bool("json", False, "Writes each prompt, text and log_prob as one JSON object.", flag_values=values)


def run(values: flags.FlagValues, *files: str) -> None:
    sampling = {name: getattr(values, name) for name in _SAMPLING if getattr(values, name) is not None}
    Sampling(**sampling)  # a wrong value is named before the model takes its seconds to load
    if sampling and values.beam_size:
        raise ConfigError(f"--{next(iter(sampling))} is for sampling, which has no beam; leave --beam_size out.")

    def load() -> Answer:
        model = from_preset(trained_folder(values.preset, values))
        require_task(model, values.preset, "language_modelling")
        write, options = (model.sample, sampling) if sampling else (model.search, {"beam_size": values.beam_size or 1})

        def answer(prompts: list[str]) -> Iterator[str]:
            found = write(prompts, max_new_tokens=values.max_new_tokens, **options)
            for prompt, (best,) in zip(prompts, found, strict=True):
                result = {"prompt": prompt, "text": best.text, "log_prob": best.log_prob}
                yield json.dumps(result, ensure_ascii=False) if values.json else prompt + best.text

        return answer

    stream(values, files, load)
