"""Scores systems by several metrics, and reports as `zoo eval --json` does."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from zoo.errors import ConfigError, CorpusError
from zoo.languages import language_code
from zoo.metrics import bootstrap
from zoo.metrics.base import Metric, References, Score
from zoo.metrics.names import TASK_METRICS, MetricLike, as_metrics

# JSON: scores by their keys, and the details under keys of their own.
Report = dict[str, Any]


class Scored:
    """One system's scores."""

    def __init__(self, scores: dict[str, Score]) -> None:
        self.scores = scores

    def values(self) -> dict[str, float | None]:
        return {key: score.value for key, score in self.scores.items()}

    def segments(self) -> dict[str, list[float]]:
        return {key: lines for key, score in self.scores.items() if (lines := score.of_each_line())}

    @functools.cached_property
    def _samples(self) -> dict[str, np.ndarray]:
        scores = self.scores.items()
        return {key: bootstrap.resampled(one.counts, one.formula) for key, one in scores if one.counts is not None}

    def report(self) -> Report:
        signatures = {key: score.signature for key, score in self.scores.items() if score.signature}
        details: Report = {"signature": signatures["bleu"]} if "bleu" in signatures else {}
        details["signatures"] = signatures | {"intervals": bootstrap.SIGNATURE}
        details["intervals"] = {key: bootstrap.interval(samples) for key, samples in self._samples.items()}
        return self.values() | details

    def compared_with(self, baseline: "Scored") -> Report:
        comparison = {}
        for key, score in self.scores.items():
            if score.value is None or (before := baseline.scores[key].value) is None:
                continue
            difference, p_value = score.value - before, None
            if key in self._samples:
                p_value = bootstrap.p_value(self._samples[key], baseline._samples[key], difference)
            references, _, settings = score.signature.partition("|")
            signature = "|".join(filter(None, [references, bootstrap.SIGNATURE, settings]))
            comparison[key] = {"baseline": before, "difference": difference, "p_value": p_value, "signature": signature}
        return comparison


class Scorer:
    """Metrics that are set up for one test set."""

    def __init__(self, references: References, metrics: Sequence[Metric]) -> None:
        self._lines = len(references.first)
        self._measures = [metric.against(references) for metric in metrics]

    def __call__(self, hypotheses: Sequence[str]) -> Scored:
        _check_count(hypotheses, "hypotheses", self._lines)  # sacreBLEU would score the shorter list without a word
        return Scored({key: score for measure in self._measures for key, score in measure(hypotheses).items()})


def score(
    hypotheses: Iterable[str],
    references: Iterable[str] | Iterable[Iterable[str]],
    metrics: Sequence[MetricLike] = TASK_METRICS["translation"],
    *,
    language: str = "und",
    tokenize: str | None = None,
    sources: Iterable[str] | None = None,
    baseline: Iterable[str] | None = None,
    segments: bool = False,
) -> Report:
    """A system's scores, with their `signatures` and 95% `intervals`, under the keys of `eval.py --json`.

    Args:
        hypotheses: The system's output, with one string for each line.
        references: The right answer for each line. For several answers, a list of such lists.
        metrics: Names, such as `"bleu"`, `"chrf++"`, `"ter"`, `"rouge"`, `"wer"` and `"bertscore"`; a `BertScore`;
            or your own functions of `(hypotheses, references)`.
        language: That of the references. BLEU and TER need it for Chinese and Japanese.
        tokenize: One of sacreBLEU's tokenisers, in place of the language's.
        sources: For a function of yours that takes `sources`.
        baseline: Another system's output. The result then has each score's difference and p-value, under `baseline`.
        segments: Also gives each line's scores, under `segments`.

    Example:
        >>> score(["It is too late."], ["It is late."], metrics=["chrf++", "ter"])["ter"]
        33.33333333333333
    """
    if isinstance(metrics, str) or not isinstance(metrics, Sequence) or not metrics:
        raise ConfigError(f'metrics takes a list, as in ["bleu", "ter"], but is {metrics!r}.')
    lines, versions = _texts(hypotheses, "hypotheses"), _versions(references)
    if 1 < len(versions) == len(lines) != len(versions[0]):
        raise CorpusError("references has a list for each line. Give a list for each version: list(zip(*references)).")
    others = {"sources": sources, "baseline": baseline}
    given = {name: _texts(texts, name) for name, texts in others.items() if texts is not None}
    for name, texts in {"hypotheses": lines, **given}.items():
        _check_count(texts, "baseline hypotheses" if name == "baseline" else name, len(versions[0]))

    scorer = Scorer(References(versions, language_code(language), given.get("sources"), tokenize), as_metrics(metrics))
    scored = scorer(lines)
    report = scored.report()
    if baseline is not None:
        report["baseline"] = scored.compared_with(scorer(given["baseline"]))
    if segments:
        report["segments"] = scored.segments()
    return report


def _listed(values: object, name: str) -> list[object]:
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise CorpusError(f"{name} must be a list of strings, but is of type {type(values).__name__}.")
    return list(values)


def _texts(values: object, name: str) -> list[str]:
    texts = _listed(values, name)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise CorpusError(f"{name}[{index}] must be a string, but is {text!r:.60}.")
    return list(map(str, texts))


def _versions(references: object) -> list[list[str]]:
    given = _listed(references, "references")
    if not given or isinstance(given[0], str):
        return [_texts(given, "references")]
    versions = [_texts(version, f"references[{index}]") for index, version in enumerate(given)]
    if len(set(map(len, versions))) > 1:
        raise CorpusError(
            f"The lists of references have {', '.join(str(len(version)) for version in versions[:5])} lines. "
            "Each must have one for every hypothesis, which may be empty in any list after the first."
        )
    return versions


def _check_count(texts: Sequence[str], name: str, references: int) -> None:
    if len(texts) != references or not texts:
        raise CorpusError(f"There are {len(texts)} {name} for {references} references; each needs one.")
