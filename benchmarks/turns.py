"""A job's side of taking turns. It needs only Python's own library, as a peer may live in another environment."""

import os
import time

# If set, a job works in this many turns, and waits for a line before each.
TURNS = "BENCHMARK_TURNS"


def count():
    return int(os.environ.get(TURNS, 0))


def wait():
    input(f"{TURNS}\n")


class EpochClock:
    """Times each of an epoch's `steps` from the end of the one before, so that all a loop does between them counts."""

    def __init__(self, steps):
        self.steps, self.seconds, self.tokens = steps, [], []
        self._turns_taken = 0

    def before_step(self):
        done = len(self.seconds)
        if done == 0:
            self._last, self.began = time.perf_counter(), time.time()
        while self._turns_taken < count() and self._turns_taken * self.steps <= done * count():
            self._wait()

    def after_step(self, *tokens):
        """Steps that ran without a pause between them share their time."""
        now = time.perf_counter()
        self.seconds += [(now - self._last) / len(tokens)] * len(tokens)
        self.tokens += tokens
        self._last = now

    def result(self):
        while count() and self._turns_taken <= count():
            self._wait()
        return {"step_seconds": self.seconds, "step_tokens": self.tokens, "began": self.began}

    def _wait(self):
        began = time.perf_counter()
        wait()
        self._last += time.perf_counter() - began
        self._turns_taken += 1
