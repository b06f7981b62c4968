"""The paper's beam search (section 6.1), over a batch of sentences."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from zoo.decoding.engine import Finished


class Step(Protocol):
    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log-probabilities and ids of each prefix's `count` best next tokens, `(sentences, beams, count)`.

        Args:
            sentences: Which of the previous call's sentences are still searched.
            parents: `(sentences, beams)`: the beam of the previous call that each prefix extends.
            prefixes: `(sentences, beams, length)`: the tokens so far, none at first.
        """


class WholeStep(Step, Protocol):
    def log_probs(self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        """The same step, for every token: `(sentences, beams, vocabulary)`."""


def length_penalty(length: Any, alpha: float) -> Any:
    """The divisor that keeps short hypotheses from winning (Wu et al. 2016)."""
    return ((5.0 + length) / 6.0) ** alpha


def beam_search(
    step: Step, limits: Sequence[int], *, end_ids: Sequence[int], beam_size: int, alpha: float, n_best: int = 1
) -> list[list[Finished]]:
    """Each sentence's `n_best` hypotheses, best first. `limits` gives each sentence's most tokens."""
    finished: list[list[Finished]] = [[] for _ in limits]
    active = np.arange(len(limits))
    limit = np.asarray(limits)
    # With 2k candidates, k stay live even if every beam ends. A beam of one is greedy, and ends at its first chance.
    count = 1 if beam_size == 1 else 2 * beam_size

    kept, parents = active, np.zeros((len(active), 1), int)
    prefixes = np.zeros((len(active), 1, 0), "int32")
    live = np.zeros((len(active), 1))  # log-probabilities, (sentences, beams)
    while len(active):
        log_probs, tokens = step(kept, parents, prefixes, count)
        totals, tokens, parents = _best_candidates(live, log_probs, tokens, count)  # (sentences, candidates)
        rows = np.arange(len(active))[:, None]
        prefixes = np.concatenate([prefixes[rows, parents], tokens[..., None]], axis=-1)
        length = prefixes.shape[-1]

        ends = np.isin(tokens, end_ids) | (length >= limit[active, None])
        for row, column in zip(*np.nonzero(ends & np.isfinite(totals)), strict=True):
            total, best = float(totals[row, column]), finished[active[row]]
            best.append(Finished(prefixes[row, column].tolist(), total, total / length_penalty(length, alpha)))
            best.sort(key=lambda hypothesis: -hypothesis.score)
            del best[n_best:]

        totals = np.where(ends, -np.inf, totals)
        beams = np.argsort(-totals, axis=1, kind="stable")[:, :beam_size]
        live, parents, prefixes = totals[rows, beams], parents[rows, beams], prefixes[rows, beams]

        # Log-probability only falls, so the most that a live hypothesis can score is at the limit.
        bound = live[:, 0] / length_penalty(limit[active], alpha)
        to_beat = [finished[index][-1].score if len(finished[index]) == n_best else -np.inf for index in active]
        kept = np.flatnonzero(bound > to_beat)
        active, live, parents, prefixes = active[kept], live[kept], parents[kept], prefixes[kept]
    return finished


def _best_candidates(
    live: np.ndarray, log_probs: np.ndarray, tokens: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Over all of a sentence's beams, the best continuations: their totals, tokens and beams."""
    totals = (live[..., None] + log_probs).reshape(len(live), -1)
    best = np.argsort(-totals, axis=1, kind="stable")[:, :count]
    rows = np.arange(len(live))[:, None]
    return totals[rows, best], tokens.reshape(len(live), -1)[rows, best], best // log_probs.shape[-1]
