"""How translations are drawn at random."""

import dataclasses

from zoo.errors import ConfigError
from zoo.settings.base import Settings

MOST_SAMPLES = 100_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sampling(Settings):
    """Log-probabilities are divided by `temperature`. Of the distribution that results, a token may be drawn if

    - fewer than `top_k` tokens are likelier,
    - the likelier ones have less than `top_p` of the probability,
    - and it has at least `epsilon` of it, or is the likeliest.
    """

    temperature: float = 1.0
    top_k: int | None = None
    top_p: float | None = None
    epsilon: float | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("temperature", "top_k", "top_p")
        if self.top_p is not None and self.top_p > 1:
            raise ConfigError(f"top_p must be at most 1, but is {self.top_p}.")
        if self.epsilon is not None:
            self._require_fraction("epsilon")
        if self.seed is not None:
            self._require_not_negative("seed")
