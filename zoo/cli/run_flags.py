"""The flags of a training run, which `zoo train` and `zoo ablate` share."""

import functools
import json
from typing import Any

from absl import flags

from zoo.backends.startup import load_quietly
from zoo.cli.flags import define_preset_flags, define_reading_flags, define_search_flags, wording_options
from zoo.cli.own_code import import_own_code
from zoo.corpora.mix import Mix
from zoo.errors import ConfigError
from zoo.messages import console
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_keys
from zoo.settings.recipe import Recipe
from zoo.training.options import RunOptions

_RECIPE_FLAGS = ("steps", "batch_tokens", "beam_size", "length_penalty")


def define_run_flags(values: flags.FlagValues) -> None:
    text, texts, integer = (
        functools.partial(define, flag_values=values)
        for define in (flags.DEFINE_string, flags.DEFINE_multi_string, flags.DEFINE_integer)
    )
    define_preset_flags(values)
    texts("train", [], "A training corpus. May be repeated.")
    text("corpora", None, "In place of --train, a TOML file that lists corpora with their languages and weights.")
    text("dev", None, "A corpus that is scored at intervals.")
    text("dataset", None, "A named dataset, downloaded if need be. Without --train, by default the preset's.")
    define_reading_flags(values)
    integer("steps", None, "The number of updates. By default the preset's, or two epochs with --finetune.")
    integer("batch_tokens", None, "Real tokens on the longer side of one whole update, over all devices.")
    integer("seed", RunOptions.seed, "Seeds the weights, dropout and the order of the data.")
    texts("set", [], "KEY=VALUE, for any field of the backbone or the recipe. May be repeated.")
    define_search_flags(values)
    integer("devices", None, "How many GPUs; by default all. With no GPU, how many logical CPU devices.")
    text("micro_batch_tokens", "auto", "The most tokens that a device holds at once. auto goes by a GPU's memory.")
    text("precision", "auto", "float32, or mixed precision in bfloat16 or float16. auto is bfloat16 on a GPU with it.")
    text("batching", "auto", "packed, or the paper's like_length. auto packs if the step is compiled.")
    flags.DEFINE_bool("jit_compile", None, "Compiles the step; by default on a GPU, and always on JAX.", values)
    integer("checkpoint_steps", None, "Steps between recovery checkpoints; by default one every 10 minutes.")
    integer("eval_steps", None, "Steps between dev scores; by default a tenth of the run, from 100 to 5,000.")


def run_options(values: flags.FlagValues) -> RunOptions:
    overrides = dict(map(_assignment, values.set))
    overrides |= {name: values[name].value for name in _RECIPE_FLAGS if values[name].value is not None}
    check_keys(overrides, Architecture.names() + Recipe.names())
    given = {name: values[name].value for name in RunOptions.names() if name in values}
    if (tokens := values.micro_batch_tokens) == "auto" or tokens.isdecimal():
        given["micro_batch_tokens"] = None if tokens == "auto" else int(tokens)
    options = RunOptions.from_config(given | wording_options(values) | {"overrides": overrides})
    if options.corpora is not None:
        Mix.read(options.corpora)  # a mistake is named before the frameworks take their seconds to load
    return options


def start_frameworks(values: flags.FlagValues, *, join: bool) -> Any:
    """Gives the run's `Cluster`. The devices cannot change once a tensor exists, so they come before any other code."""
    load_quietly()
    from zoo.backends import backend

    cluster = backend.start_cluster(values.devices, join=join)
    console.quiet = not cluster.reports
    import_own_code(getattr(values, "import"))
    return cluster


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ConfigError(f"--set takes KEY=VALUE, as in --set=dropout=0.2, but got {text!r}.")
    words = {"true": True, "false": False, "none": None}
    try:
        return key, words[value.lower()] if value.lower() in words else json.loads(value)
    except ValueError:
        return key, float(value) if value.replace(".", "", 1).isdecimal() else value
