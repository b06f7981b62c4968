"""`--metrics`, which `zoo eval` and `zoo train` share."""

from absl import flags

from zoo.backends.startup import load_quietly
from zoo.cli.own_code import import_file_or_module
from zoo.errors import ConfigError
from zoo.metrics.base import Metric
from zoo.metrics.bertscore import DEFAULT_ENCODER, BertScore
from zoo.metrics.names import MetricLike, as_metrics
from zoo.metrics.own_functions import metric_of
from zoo.settings.base import nearest


def define_metric_flags(values: flags.FlagValues, purpose: str) -> None:
    about = (
        f"{purpose} Any of bleu, chrf, chrf++, ter, paper_bleu, exact_match, rouge, wer and bertscore, "
        "or your own as FILE.py:FUNCTION. Default: those of the model's task."
    )
    flags.DEFINE_list("metrics", [], about, flag_values=values)
    about = f"BERTScore's encoder, as a preset. Default: {DEFAULT_ENCODER}."
    flags.DEFINE_string("bertscore_encoder", None, about, flag_values=values)
    about = "The encoder's block that BERTScore reads, from 1. Default: three quarters of the way up."
    flags.DEFINE_integer("bertscore_layer", None, about, flag_values=values)


def chosen_metrics(values: flags.FlagValues) -> list[Metric]:
    """Empty without `--metrics`. This runs the user's files, and loads BERTScore's encoder."""
    for name in ("bertscore_encoder", "bertscore_layer"):
        if values[name].value is not None and "bertscore" not in map(str.lower, values.metrics):
            raise ConfigError(f"--{name} needs bertscore among the --metrics.")
    return as_metrics([_metric(name, values) for name in values.metrics])


def _metric(name: str, values: flags.FlagValues) -> MetricLike:
    if name.lower() == "bertscore":
        load_quietly()
        return BertScore(values.bertscore_encoder, values.bertscore_layer)
    if name.endswith(".py"):
        raise ConfigError(f"--metrics={name} names no function; write it as {name}:FUNCTION.")
    file, colon, function = name.rpartition(":")
    if not colon:
        return name
    members = vars(import_file_or_module(file, "metrics"))
    functions = {key: value for key, value in members.items() if callable(value) and not key.startswith("_")}
    if function not in functions:
        raise ConfigError(f"{file} has no function {function!r}. {nearest(function, functions) if functions else ''}")
    return metric_of(functions[function], function)
