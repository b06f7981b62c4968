"""Whisper's timed text, in which each stretch stands between two tokens for its times."""

from typing import NamedTuple

import numpy as np

from zoo.decoding.beam import WholeStep, best_of

TICK = 0.02  # seconds from one time token to the next
_LATEST_FIRST_TIME = 50  # ticks


class Timed(NamedTuple):
    """A stretch's ids. It has no `end` if the model broke off inside it."""

    start: float
    end: float | None
    ids: list[int]


class TimedStep:
    """Lets through only times that come in pairs and run forward.

    Args:
        given: How many tokens come before the first time.
        first_time_id: That of 0.00. All later ids are times too.
        last_ticks: Each row's length.
    """

    def __init__(self, step: WholeStep, given: int, first_time_id: int, end_id: int, last_ticks: np.ndarray) -> None:
        self.step, self.given, self.first_time_id, self.end_id = step, given, first_time_id, end_id
        self.last_ticks = last_ticks

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        self.last_ticks = self.last_ticks[sentences]
        log_probs = self.step.log_probs(sentences, parents, prefixes)
        if prefixes.shape[-1] >= self.given:
            for row, beam in np.ndindex(parents.shape):
                self._ban(log_probs[row, beam], prefixes[row, beam, self.given :], self.last_ticks[row])
        return best_of(log_probs, count)

    def _ban(self, log_probs: np.ndarray, written: np.ndarray, last_tick: int) -> None:
        others, times = log_probs[: self.first_time_id], log_probs[self.first_time_id :]
        ticks = written[written >= self.first_time_id] - self.first_time_id
        times[last_tick + 1 :] = -np.inf
        if not len(ticks):
            others[:] = times[_LATEST_FIRST_TIME + 1 :] = -np.inf
            return
        is_open = len(ticks) % 2 == 1
        times[: ticks[-1] + is_open] = -np.inf
        if not is_open:  # next comes another stretch, or the end
            others[np.arange(len(others)) != self.end_id] = -np.inf
        elif written[-1] >= self.first_time_id:  # a stretch has text
            times[:] = -np.inf
        # Neighbouring times share their probability, so it is their sum that must beat the other tokens.
        if np.logaddexp.reduce(times) > others.max():
            others[:] = -np.inf


def stretches_of(ids: list[int], first_time_id: int) -> list[Timed]:
    """`ids` begin with the first time."""
    places = [place for place, token in enumerate(ids) if token >= first_time_id]
    stretches = []
    for number in range(0, len(places), 2):
        opening, closing = places[number], places[number + 1] if number + 1 < len(places) else None
        end = None if closing is None else (ids[closing] - first_time_id) * TICK
        stretches.append(Timed((ids[opening] - first_time_id) * TICK, end, ids[opening + 1 : closing]))
    return stretches
