"""A run's scores on its held-out sets."""

import statistics
import warnings
from collections.abc import Mapping, Sequence

from zoo.errors import ZooWarning
from zoo.evaluation.scoring import evaluate
from zoo.messages import say
from zoo.metrics.base import Metric
from zoo.metrics.names import decimals_of, label_of
from zoo.models.task import Task
from zoo.training.corpora import HeldOut
from zoo.training.record import Record

# By the name of a set, its scores. The first is the one that decides which model is better.
Scores = dict[str, dict[str, float]]


def held_out_scores(model: Task, sets: Mapping[str, HeldOut], metrics: Sequence[Metric], **search: int) -> Scores:
    return {name: evaluate(model, one.corpus, metrics, **one.options, **search) for name, one in sets.items()}


def dev_mean(scores: Scores) -> Scores:
    """Under `dev`, if there is any dev set. A mix has one for each direction, such as `dev en-de`."""
    dev = [of_set for name, of_set in scores.items() if name != "general"]
    return {"dev": {key: statistics.fmean(of_set[key] for of_set in dev) for key in dev[0]}} if dev else {}


def log_entry(scores: Scores) -> dict[str, float]:
    """With keys such as `dev_bleu`, `dev_bleu_en-de` and `general_perplexity`."""
    entry: dict[str, float] = {}
    for name, of_set in scores.items():
        corpus, _, direction = name.partition(" ")
        entry |= {"_".join(filter(None, (corpus, key, direction))): value for key, value in of_set.items()}
    return entry


def announce(step: int, scores: Scores, record: Record) -> None:
    """A line for each set, with the change in its first score if step 0 was scored."""
    start = next((entry for entry in record.entries if entry["step"] == 0 < step), {})
    for name, of_set in scores.items():
        key, parts = next(iter(of_set)), [f"step {step:,}  {name} perplexity {of_set['perplexity']:.2f}"]
        if key != "perplexity":
            parts.append(f"greedy {label_of(key)} {of_set[key]:.{decimals_of(key)}f}")
        if (before := start.get(f"{name}_{key}")) is not None:
            parts.append(f"({of_set[key] - before:+.{decimals_of(key)}f} since step 0)")
        say("  ".join(parts))


def warn_if_no_gain(record: Record, *, lower_is_better: bool) -> None:
    """If even the best checkpoint is worse on dev than the weights that the run began with."""
    best = next((entry for entry in reversed(record.entries) if "best" in entry), None)
    if best is None or (before := record.entries[0].get(best["best"])) is None:
        return
    after = best[best["best"]]
    if after > before if lower_is_better else after < before:
        message = (
            "Every checkpoint scored worse on dev than the model did at step 0. Check that the corpus's sides are the "
            "right way round, or lower the learning rate."
        )
        warnings.warn(message, ZooWarning, stacklevel=2)
