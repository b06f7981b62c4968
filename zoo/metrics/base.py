"""What a metric is given, and what it gives back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

Formula = Callable[[np.ndarray], float]


class References(NamedTuple):
    """The right answers of a test set.

    Each of the `versions` has an answer for every line, but in any after the first an empty line is no answer.
    `tokenize` names one of sacreBLEU's tokenisers, in place of the language's.
    """

    versions: Sequence[Sequence[str]]
    language: str = "und"
    sources: Sequence[str] | None = None
    tokenize: str | None = None

    @property
    def first(self) -> Sequence[str]:
        return self.versions[0]

    def by_line(self) -> list[list[str]]:
        return [[first, *filter(None, others)] for first, *others in zip(*self.versions, strict=True)]

    @property
    def signature(self) -> str:
        counts = set(map(len, self.by_line()))
        return f"nrefs:{counts.pop() if len(counts) == 1 else 'var'}"


class Score(NamedTuple):
    """One score of one system.

    `counts` has a row for each line, and `formula` turns the sum of any rows into their score. Intervals and tests
    resample those rows. A score of the whole set alone has none. `line_formula` is for one row, where that differs.
    """

    value: float | None
    signature: str = ""
    counts: np.ndarray | None = None
    formula: Formula = float
    line_formula: Formula | None = None

    @classmethod
    def from_counts(
        cls, counts: Sequence[Sequence[float]], formula: Formula, signature: str, line_formula: Formula | None = None
    ) -> Self:
        rows = np.array(counts, "float64")
        return cls(float(formula(rows.sum(axis=0))), signature, rows, formula, line_formula)

    @classmethod
    def mean_of(cls, values: Sequence[float] | np.ndarray, signature: str = "") -> Self:
        return cls.from_counts([(value, 1) for value in values], lambda sums: sums[0] / sums[1], signature)

    def of_each_line(self) -> list[float] | None:
        formula = self.line_formula or self.formula
        return None if self.counts is None else [float(formula(row)) for row in self.counts]


# From a system's lines to its scores, by their keys. The first score is the metric's main one.
Measure = Callable[[Sequence[str]], dict[str, Score]]


class Metric:
    """`against` does the work that all systems share, and refuses references that do not suit the metric."""

    def __init__(self, name: str, against: Callable[[References], Measure], *, lower_is_better: bool = False) -> None:
        self.name, self.against, self.lower_is_better = name, against, lower_is_better
