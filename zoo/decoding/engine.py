"""What runs a model for decoding. Keras, its samplers and CTranslate2 each have an engine."""

from typing import NamedTuple, Protocol

from zoo.sequences import Ids
from zoo.settings.architecture import Architecture
from zoo.settings.recipe import Recipe


class Finished(NamedTuple):
    """A hypothesis. Its ids hold the end token, unless it reached the length limit first."""

    ids: list[int]
    log_prob: float
    score: float


class Engine(Protocol):
    architecture: Architecture

    @property
    def length_limit(self) -> int | None:
        """The most tokens that it can read or write, if there is a most."""

    def check_length(self, length: int) -> None:
        """Refuses a source over the limit, with the reason for it."""

    def search(
        self, sources: Ids, limits: list[int], recipe: Recipe, n_best: int, start: list[int]
    ) -> list[list[Finished]]:
        """Each source's `n_best` hypotheses, best first, by the recipe's search and within that source's limit.

        Each begins with the ids of `start`, such as a language's tag.
        """

    def log_probs(self, sources: Ids, targets: Ids) -> list[float]:
        """Each target's summed log-probability. Both sides have their end tokens."""
