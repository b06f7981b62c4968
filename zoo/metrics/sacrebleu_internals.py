"""The two private methods of sacreBLEU that the zoo relies on. A test says if either has moved.

sacreBLEU's own bootstrap uses them. No public method gives each line's counts for chrF.
"""

from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics.base import Metric


def counts_of_each_line(metric: Metric, hypotheses: Sequence[str]) -> list[list[float]]:
    """Against the references that the metric was made with."""
    return metric._extract_corpus_statistics(hypotheses, None)


def score_of(metric: Metric, counts: np.ndarray) -> float:
    return metric._compute_score_from_stats(counts.tolist()).score
