"""usage: zoo train [--preset=NAME] [--train=CORPUS] [--dev=CORPUS] ...

Trains a preset from fresh weights, or with --finetune from its own, into OUTPUT_DIR/preset.
The same command goes on with a run that stopped. With no flags it learns number words;
with data but no --preset it trains transformer_tiny_ende.
A CORPUS is one file of tab-separated pairs, or SOURCE,TARGET."""

import functools
import json
from typing import Any

from absl import flags

from zoo.backends.startup import load_quietly
from zoo.cli.shared import define_preset_flags, define_search_flags, print_table
from zoo.errors import ConfigError
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_keys
from zoo.settings.recipe import Recipe
from zoo.training.options import RunOptions

_RECIPE_FLAGS = ("steps", "batch_tokens", "beam_size", "length_penalty")


def define_flags(values: flags.FlagValues) -> None:
    text, texts, integer, switch = (
        functools.partial(define, flag_values=values)
        for define in (flags.DEFINE_string, flags.DEFINE_multi_string, flags.DEFINE_integer, flags.DEFINE_bool)
    )
    define_preset_flags(values)
    texts("train", [], "A training corpus. May be repeated.")
    text("dev", None, "A corpus that is scored at intervals.")
    text("dataset", None, "A named dataset, downloaded if need be. Without --train, by default the preset's.")
    text("output_dir", None, "The run's folder; by default runs/PRESET.")
    text("save_as", None, "Also stores the result under this name in ZOO_HOME.")
    integer("steps", None, "The number of updates. By default the preset's, or two epochs with --finetune.")
    flags.DEFINE_float(
        "max_minutes", None, "Ends this start after so long, with a finished preset.", flag_values=values
    )
    integer("batch_tokens", None, "Real tokens on the longer side of one whole update, over all devices.")
    integer("seed", RunOptions.seed, "Seeds the weights, dropout and the order of the data.")
    texts("set", [], "KEY=VALUE, for any field of the backbone or the recipe. May be repeated.")
    define_search_flags(values)
    switch("finetune", False, "Starts from the preset's own weights and vocabulary, at a gentle rate.")
    integer("lora_rank", None, "With --finetune, trains only LoRA adapters of this rank, and merges them at the end.")
    text("general", None, "With --finetune, a corpus that shows what was forgotten.")
    integer("devices", None, "How many GPUs; by default all. With no GPU, how many logical CPU devices.")
    integer("micro_batch_tokens", RunOptions.micro_batch_tokens, "The most tokens that a device holds at once.")
    text("precision", RunOptions.precision, "float32, or mixed precision in bfloat16 or float16.")
    integer("checkpoint_steps", None, "Steps between recovery checkpoints; by default one every 10 minutes.")
    integer("eval_steps", None, "Steps between dev scores; by default a tenth of the run, from 100 to 5,000.")
    integer("patience", None, "Stops after this many dev scores without a better one, and keeps the best.")
    switch("tensorboard", False, "Also writes TensorBoard events to OUTPUT_DIR/tensorboard.")
    switch("dry_run", False, "Prints the resolved settings and the cost, and trains nothing.")


def run(values: flags.FlagValues) -> None:
    overrides = dict(map(_assignment, values.set))
    overrides |= {name: values[name].value for name in _RECIPE_FLAGS if values[name].value is not None}
    check_keys(overrides, Architecture.names() + Recipe.names())
    given = {name: values[name].value for name in RunOptions.names() if name in values}
    options = RunOptions.from_config(given | {"overrides": overrides})

    load_quietly()
    from zoo.backends.cluster import start_cluster
    from zoo.training import dry_run
    from zoo.training.plan import resolve
    from zoo.training.run import train

    # Devices come first: resolving may convert a model, and they cannot change once a tensor exists.
    cluster = start_cluster(options.devices, join=not values.dry_run)
    plan = resolve(options)
    if values.dry_run:
        print_table(("setting", "value"), ((key, str(value)) for key, value in dry_run.describe(plan, cluster).items()))
    elif result := train(plan, cluster):
        rows = []
        for corpus, scores in result.scores.items():
            for name, after in scores.items():
                before = [result.before[corpus][name]] if result.before else []
                change = [f"{after - value:+.2f}" for value in before]
                rows.append((corpus, name, *(f"{value:.2f}" for value in (*before, after)), *change))
        if rows:
            print_table(("corpus", "score", *(("before", "after", "change") if result.before else ("value",))), rows)
        print(result.preset)


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ConfigError(f"--set takes KEY=VALUE, as in --set=dropout=0.2, but got {text!r}.")
    words = {"true": True, "false": False, "none": None}
    try:
        return key, words[value.lower()] if value.lower() in words else json.loads(value)
    except ValueError:
        return key, float(value) if value.replace(".", "", 1).isdecimal() else value
