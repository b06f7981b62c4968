"""Minimum Bayes risk: of several translations, the best is the one most like the others, by chrF."""

import collections
from collections.abc import Sequence

import numpy as np

_LONGEST_NGRAM, _BETA = 6, 2


def by_consensus(texts: Sequence[str]) -> list[int]:
    """The place of each distinct text, best first. A text that is there twice counts twice as a reference."""
    counts = collections.Counter(texts)
    distinct = list(counts)
    agreement = pairwise_chrf(distinct) @ list(counts.values())
    return [texts.index(distinct[place]) for place in np.argsort(-agreement, kind="stable")]


def pairwise_chrf(texts: Sequence[str]) -> np.ndarray:
    """sacreBLEU's chrF of each text (rows) against each (columns), with every text's n-grams counted once."""
    letters = ["".join(text.split()) for text in texts]
    precision, orders = np.zeros((2, len(texts), len(texts)))
    for order in range(1, _LONGEST_NGRAM + 1):
        counts = _ngram_counts(letters, order)
        shared = np.array([np.minimum(of_text, counts).sum(axis=1) for of_text in counts])
        totals = counts.sum(axis=1)
        precision += shared / np.maximum(totals, 1)[:, None]
        orders += np.outer(totals, totals) > 0
    precision /= np.maximum(orders, 1)
    recall = precision.T
    return 100 * (1 + _BETA**2) * precision * recall / np.maximum(_BETA**2 * precision + recall, 1e-12)


def _ngram_counts(texts: Sequence[str], order: int) -> np.ndarray:
    columns: dict[str, int] = {}
    rows = [
        [columns.setdefault(text[place : place + order], len(columns)) for place in range(len(text) - order + 1)]
        for text in texts
    ]
    return np.array([np.bincount(np.array(row, int), minlength=len(columns)) for row in rows])
