"""usage: zoo train [--preset=NAME] [--train=CORPUS] [--dev=CORPUS] ...

Trains a preset from fresh weights, or with --finetune or --warm_start from its own, into OUTPUT_DIR/preset.
The same command goes on with a run that stopped. With no flags it learns number words;
with data but no --preset it trains transformer_tiny_ende.
A CORPUS is one file of pairs, SOURCE,TARGET, a treebank for a parser, or a file of text for a language model."""

import functools

from absl import flags

from zoo.cli.metric_flags import chosen_metrics, define_metric_flags
from zoo.cli.run_flags import define_run_flags, run_options, start_frameworks
from zoo.cli.tables import print_table
from zoo.metrics.names import decimals_of


def define_flags(values: flags.FlagValues) -> None:
    text, number, integer, switch = (
        functools.partial(define, flag_values=values)
        for define in (flags.DEFINE_string, flags.DEFINE_float, flags.DEFINE_integer, flags.DEFINE_bool)
    )
    define_run_flags(values)
    text("output_dir", None, "The run's folder; by default runs/PRESET.")
    text("save_as", None, "Also stores the result under this name in ZOO_HOME.")
    switch("overwrite", False, "Lets --save_as replace a model that another run saved.")
    number("max_minutes", None, "Ends this start after so long, with a finished preset.")
    integer("patience", None, "Stops after this many dev scores without a better one, and keeps the best.")
    define_metric_flags(values, "What the dev and general sets are scored by. The first picks the best checkpoint.")
    switch("finetune", False, "Starts from the preset's own weights and vocabulary, at a gentle rate.")
    switch("warm_start", False, "The same, but with the recipe's own optimizer, schedule, batches and steps.")
    integer("lora_rank", None, "With --finetune, trains only LoRA adapters of this rank, and merges them at the end.")
    number("lora_alpha", None, "Scales the adapters by this over their rank. By default it is the rank.")
    flags.DEFINE_list("freeze", [], "Trains without changing these: encoder, decoder, embeddings.", flag_values=values)
    switch("extend_vocabulary", False, "First adds the letters, tags and pieces that a trained preset lacks.")
    text("general", None, "A corpus that shows what a trained preset forgets. It is scored from step 0.")
    switch("tensorboard", False, "Also writes TensorBoard events to OUTPUT_DIR/tensorboard.")
    switch("dry_run", False, "Prints the resolved settings and the cost, and trains nothing.")


def run(values: flags.FlagValues) -> None:
    options = run_options(values)
    cluster = start_frameworks(values, join=not values.dry_run)
    from zoo.training import dry_run
    from zoo.training.plan import resolve
    from zoo.training.run import train

    plan, metrics = resolve(options), chosen_metrics(values)
    if values.dry_run:
        print_table(("setting", "value"), ((key, str(value)) for key, value in dry_run.describe(plan, cluster).items()))
    elif result := train(plan, cluster, metrics):
        rows = []
        for corpus, scores in result.scores.items():
            for name, after in scores.items():
                before = [result.before[corpus][name]] if result.before else []
                decimals = decimals_of(name)
                change = [f"{after - value:+.{decimals}f}" for value in before]
                rows.append((corpus, name, *(f"{value:.{decimals}f}" for value in (*before, after)), *change))
        if rows:
            print_table(("corpus", "score", *(("before", "after", "change") if result.before else ("value",))), rows)
        print(result.preset)
