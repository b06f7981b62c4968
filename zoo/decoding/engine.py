"""What runs a model for decoding. Keras, an ensemble and CTranslate2 each have an engine."""

from typing import NamedTuple, Protocol

import numpy as np

from zoo.decoding.starts import Start
from zoo.sequences import Ids, Source
from zoo.settings.architecture import Architecture
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import Sampling


class Request(NamedTuple):
    """A source, the most tokens that its translation may have, and how that must begin."""

    source: Source
    limit: int
    start: Start


class Finished(NamedTuple):
    """A hypothesis. Its ids hold the end token, unless it reached the length limit first."""

    ids: list[int]
    log_prob: float
    score: float


class Engine(Protocol):
    """Sources and targets have their end tokens."""

    architecture: Architecture

    @property
    def length_limit(self) -> int | None:
        """The most tokens that it can read or write, if there is a most."""

    def check_lengths(self, source: int, target: int) -> None:
        """Refuses a pair over the limit, with the reason for it."""

    def search(self, requests: list[Request], recipe: Recipe, n_best: int) -> list[list[Finished]]:
        """Each request's `n_best` hypotheses, best first, by the recipe's search."""

    def sample(self, requests: list[Request], recipe: Recipe, sampling: Sampling) -> list[Finished]:
        """One draw for each request. Equal requests get draws of their own."""

    def log_probs(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        """The log-probability of each target's every token."""

    def alignment_weights(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        """For each target token but the last, the aligning heads' attention over the source."""
