"""A user's own function as a metric."""

import functools
import inspect
from collections.abc import Callable, Sequence

import numpy as np

from zoo.errors import ConfigError
from zoo.metrics.base import Measure, Metric, References, Score

# `(hypotheses, references)`, and `sources` if it names them. It gives a number for each line, or one for all.
OwnFunction = Callable[..., float | Sequence[float] | np.ndarray]


def metric_of(function: OwnFunction, name: str | None = None) -> Metric:
    name = name or str(getattr(function, "__name__", type(function).__name__))
    lower_is_better = bool(getattr(function, "lower_is_better", False))
    return Metric(name, functools.partial(_against, function, name), lower_is_better=lower_is_better)


def _against(function: OwnFunction, name: str, references: References) -> Measure:
    parameters, extras = inspect.signature(function), {}
    if "sources" in parameters.parameters and references.sources is not None:
        extras["sources"] = references.sources
    try:
        parameters.bind([], [], **extras)
    except TypeError:
        if "sources" in parameters.parameters and not extras:
            raise ConfigError(
                f"The metric {name} needs the sources. Give --test=SOURCE,TARGET, or in Python sources=."
            ) from None
        raise ConfigError(
            f"The metric {name} must take (hypotheses, references) or (hypotheses, references, sources), "
            f"but takes {parameters}."
        ) from None

    def measure(hypotheses: Sequence[str]) -> dict[str, Score]:
        try:  # on copies, as other metrics read the same lists
            result = function(list(hypotheses), list(references.first), **{k: list(v) for k, v in extras.items()})
        except Exception as error:
            raise ConfigError(f"The metric {name} failed: {type(error).__name__}: {error}") from error
        return {name: _as_score(result, name, len(hypotheses))}

    return measure


def _as_score(result: object, name: str, lines: int) -> Score:
    try:
        values = np.asarray(result, "float64")
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.shape not in ((), (lines,)) or not np.isfinite(values).all():
        raise ConfigError(
            f"The metric {name} must give a finite number for each of the {lines:,} lines, or one for all, "
            f"but gave {result!r:.80}."
        )
    return Score.mean_of(values) if values.ndim else Score(float(values))
