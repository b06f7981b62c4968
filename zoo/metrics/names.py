"""The metrics by name, those that each task gets by default, and how their scores are shown."""

from collections.abc import Sequence

from zoo.errors import ConfigError
from zoo.metrics import translation
from zoo.metrics.base import Metric
from zoo.metrics.bertscore import BertScore
from zoo.metrics.brackets import brackets
from zoo.metrics.own_functions import OwnFunction, metric_of
from zoo.metrics.rouge import rouge
from zoo.metrics.wer import wer
from zoo.settings.base import nearest

# `zoo eval` gives all of a task's metrics. A run follows the first two, and the very first picks its best checkpoint.
TASK_METRICS = {
    "translation": ("bleu", "chrf", "paper_bleu", "exact_match"),
    "text_to_text": ("rouge",),
    "transcription": ("wer", "chrf"),
    "parsing": ("brackets",),
    "language_modelling": (),  # perplexity, which every model gets, is its only score
}

_BUILT_IN = [
    Metric("bleu", translation.bleu),
    Metric("chrf", translation.chrf),
    Metric("chrf++", translation.chrf_plus_plus),
    Metric("ter", translation.ter, lower_is_better=True),
    Metric("paper_bleu", translation.paper_bleu),
    Metric("exact_match", translation.exact_match),
    Metric("rouge", rouge),
    Metric("wer", wer, lower_is_better=True),
    Metric("brackets", brackets),
]
NAMES = [*(metric.name for metric in _BUILT_IN), "bertscore"]

_LABELS = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "chrf++": "chrF++",
    "ter": "TER",
    "paper_bleu": "paper's BLEU",
    "exact_match": "exact match",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "rougeLsum": "ROUGE-Lsum",
    "wer": "WER",
    "bertscore": "BERTScore",
    "bertscore_precision": "BERTScore precision",
    "bertscore_recall": "BERTScore recall",
    "f1": "bracket F1",
    "precision": "precision",
    "recall": "recall",
    "perplexity": "perplexity",
    "terms": "glossary terms",
    "term_use": "terms used",
}
# The keys of a report that hold no metric's score.
_RESERVED = ("name", "signature", "signatures", "intervals", "baseline", "segments", "perplexity", "terms", "term_use")

MetricLike = str | Metric | OwnFunction


def as_metrics(given: Sequence[MetricLike]) -> list[Metric]:
    metrics = [_as_metric(one) for one in given]
    names = [metric.name for metric in metrics]
    for name in names:
        if names.count(name) > 1:
            raise ConfigError(f"Two of the metrics are named {name}; give each once, under a name of its own.")
        if name in _RESERVED or (name in _LABELS and name not in NAMES):
            raise ConfigError(f"The scores have a key {name} already, so give your metric another name.")
    return metrics


def _as_metric(given: MetricLike) -> Metric:
    if isinstance(given, Metric):
        return given
    if callable(given):
        return metric_of(given)
    if not isinstance(given, str) or given.lower() not in NAMES:
        raise ConfigError(f"There is no metric {given!r}. {nearest(str(given), NAMES)}")
    return next((metric for metric in _BUILT_IN if metric.name == given.lower()), None) or BertScore()


def label_of(key: str) -> str:
    return _LABELS.get(key, key)


def decimals_of(key: str) -> int:
    """BERTScore goes up to 1, as most neural metrics of a user's do."""
    return 2 if key in _LABELS and not key.startswith("bertscore") else 4
