"""Several models as one: each next token has the mean of their probabilities."""

from collections.abc import Sequence

import numpy as np

from zoo.decoding.beam import WholeStep, best_of
from zoo.decoding.engine import Request
from zoo.decoding.keras_engine import KerasEngine
from zoo.decoding.step_engine import StepEngine
from zoo.sequences import Ids
from zoo.settings.recipe import Recipe


class EnsembleEngine(StepEngine):
    """The members share a vocabulary. Their token tables may have different numbers of spare rows."""

    def __init__(self, members: Sequence[KerasEngine]) -> None:
        self.members, self.preprocessor = members, members[0].preprocessor
        self.architecture = max((member.architecture for member in members), key=lambda shape: shape.parameters)
        self.length_limit = min((member.length_limit for member in members if member.length_limit), default=None)

    def check_lengths(self, source: int, target: int) -> None:
        for member in self.members:
            member.check_lengths(source, target)

    def bytes_for(self, source: int, limit: int, beams: int) -> int:
        return sum(member.bytes_for(source, limit, beams) for member in self.members)

    def step(self, requests: list[Request], recipe: Recipe) -> WholeStep:
        return _EnsembleStep([member.step(requests, recipe) for member in self.members])

    def log_probs(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        each = [member.log_probs(sources, targets) for member in self.members]
        return [_log_of_mean(of_pair) for of_pair in zip(*each, strict=True)]

    def alignment_weights(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        each = [member.alignment_weights(sources, targets) for member in self.members]
        return [np.mean(of_pair, axis=0) for of_pair in zip(*each, strict=True)]


class _EnsembleStep:
    def __init__(self, steps: Sequence[WholeStep]) -> None:
        self.steps = steps

    def log_probs(self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        each = [step.log_probs(sentences, parents, prefixes) for step in self.steps]
        size = min(log_probs.shape[-1] for log_probs in each)
        return _log_of_mean([log_probs[..., :size] for log_probs in each])

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return best_of(self.log_probs(sentences, parents, prefixes), count)


def _log_of_mean(log_probs: Sequence[np.ndarray]) -> np.ndarray:
    """`np.logaddexp` would take several times as long."""
    stacked = np.stack(log_probs)
    largest = np.maximum(stacked.max(axis=0), np.finfo(stacked.dtype).min)  # finite for a banned token too
    with np.errstate(divide="ignore"):
        return largest + np.log(np.exp(stacked - largest).mean(axis=0))
