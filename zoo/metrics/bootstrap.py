"""Intervals and paired tests (Koehn 2004). They draw the samples that sacreBLEU does, and so give its figures."""

import numpy as np

from zoo.metrics.base import Formula

SAMPLES, _SEED = 1000, 12345
SIGNATURE = f"bs:{SAMPLES}|seed:{_SEED}"


def resampled(counts: np.ndarray, formula: Formula) -> np.ndarray:
    """The score of each sample of the lines. Every system gets the same samples."""
    samples = np.random.default_rng(_SEED).choice(len(counts), size=(SAMPLES, len(counts)))
    return np.array([formula(np.bincount(lines, minlength=len(counts)) @ counts) for lines in samples])


def interval(scores: np.ndarray) -> list[float]:
    """The lowest and the highest of the middle 95%."""
    ordered, tail = np.sort(scores), SAMPLES // 40
    return [float(ordered[tail]), float(ordered[-1 - tail])]


def p_value(scores: np.ndarray, baseline_scores: np.ndarray, difference: float) -> float:
    """How often chance alone would part two systems by as much as `difference`."""
    gaps = np.abs(scores - baseline_scores)
    if not gaps.any():  # sacreBLEU would call a difference of zero significant
        return 1.0
    return float((np.sum(gaps - gaps.mean() > abs(difference)) + 1) / (SAMPLES + 1))
