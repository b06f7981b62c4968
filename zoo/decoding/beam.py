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


def best_of(log_probs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """What a `Step` gives, from what a `WholeStep` does."""
    count = min(count, log_probs.shape[-1])
    best = np.argpartition(log_probs, -count, axis=-1)[..., -count:].astype("int32")
    return np.take_along_axis(log_probs, best, axis=-1), best


def length_penalty(length: Any, alpha: float) -> Any:
    """The divisor that keeps short hypotheses from winning (Wu et al. 2016)."""
    return ((5.0 + length) / 6.0) ** alpha


def beam_search(
    step: Step,
    limits: Sequence[int],
    *,
    end_ids: Sequence[int],
    beam_size: int,
    alpha: float,
    n_best: int = 1,
    rule: str = "paper",
    force_end: bool = False,
) -> list[list[Finished]]:
    """Each sentence's `n_best` hypotheses, best first. `limits` gives each sentence's most tokens.

    The paper's `rule` goes on until no live hypothesis can win. The two others are transformers': they divide by the
    plain length to the power `alpha`, and stop sooner. With `force_end`, the last token before a limit is the end.
    """
    is_papers = rule == "paper"
    most_kept = n_best if is_papers else beam_size

    def penalty(length: Any) -> Any:
        return length_penalty(length, alpha) if is_papers else length**alpha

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
        if force_end:
            is_last = (prefixes.shape[-1] + 1 >= limit[active])[:, None, None]
            only_one = np.where(np.arange(tokens.shape[-1]) == 0, 0.0, -np.inf)
            log_probs, tokens = np.where(is_last, only_one, log_probs), np.where(is_last, end_ids[0], tokens)
        totals, tokens, parents = _best_candidates(live, log_probs, tokens, count)  # (sentences, candidates)
        rows = np.arange(len(active))[:, None]
        prefixes = np.concatenate([prefixes[rows, parents], tokens[..., None]], axis=-1)
        length = prefixes.shape[-1]

        ends = np.isin(tokens, end_ids) | (length >= limit[active, None])
        may_finish = (ends & np.isfinite(totals))[:, : count if is_papers else beam_size]
        for row, column in zip(*np.nonzero(may_finish), strict=True):
            total, best = float(totals[row, column]), finished[active[row]]
            best.append(Finished(prefixes[row, column].tolist(), total, total / penalty(length)))
            best.sort(key=lambda hypothesis: -hypothesis.score)
            del best[most_kept:]

        totals = np.where(ends, -np.inf, totals)
        beams = np.argsort(-totals, axis=1, kind="stable")[:, :beam_size]
        live, parents, prefixes = totals[rows, beams], parents[rows, beams], prefixes[rows, beams]

        # Log-probability only falls, so the most that a live hypothesis can score is at the limit.
        bound = live[:, 0] / penalty(limit[active] if is_papers else length)
        to_beat = np.array([finished[i][-1].score if len(finished[i]) == most_kept else -np.inf for i in active])
        if rule == "first_finished":
            to_beat[np.isfinite(to_beat)] = np.inf
        kept = np.flatnonzero(bound > to_beat)
        active, live, parents, prefixes = active[kept], live[kept], parents[kept], prefixes[kept]
    return [hypotheses[:n_best] for hypotheses in finished]


def _best_candidates(
    live: np.ndarray, log_probs: np.ndarray, tokens: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Over all of a sentence's beams, the best continuations: their totals, tokens and beams."""
    totals = (live[..., None] + log_probs).reshape(len(live), -1)
    best = np.argsort(-totals, axis=1, kind="stable")[:, :count]
    rows = np.arange(len(live))[:, None]
    return totals[rows, best], tokens.reshape(len(live), -1)[rows, best], best // log_probs.shape[-1]
