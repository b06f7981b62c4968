"""How a model is trained and how it decodes."""

import dataclasses
from typing import Literal

from zoo.errors import ConfigError
from zoo.settings.base import Settings

MAX_BEAM_SIZE = 10_000
# A long sentence's length to a much higher power is more than a float holds.
MAX_LENGTH_PENALTY = 50
_KINDS = {
    "translation": "a translator",
    "parsing": "a parser",
    "language_modelling": "a language model",
    "embedding": "an encoder",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe(Settings):
    """Languages, training and decoding settings; by default those of the paper's base model.

    A recipe is part of a task's config, so every way of saving keeps it. docs/training.md
    describes each field.

    Example:
        >>> Recipe(beam_size=8).replace(length_penalty=1.0).beam_size
        8
    """

    task: Literal["translation", "parsing", "language_modelling", "embedding"] = "translation"
    source_language: str = "en"
    target_language: str = "de"
    dataset: str | None = None
    vocabulary_algorithm: Literal["bpe", "unigram"] = "bpe"
    feed_words: bool = False
    pooling: Literal["mean", "first", "max"] = "mean"

    optimizer: Literal["adam", "muon"] = "adam"
    steps: int = 100_000
    batch_tokens: int = 25_000
    max_length: int = 256
    warmup_steps: int = 4000
    learning_rate_scale: float = 1.0
    cooldown: float = 0.0
    adam_beta_1: float = 0.9
    adam_beta_2: float = 0.98
    adam_epsilon: float = 1e-9
    global_clipnorm: float | None = None
    label_smoothing: float = 0.1
    average_last: int = 5
    average_every: float = 1500

    finetune_learning_rate: float = 1e-4
    lora_learning_rate: float = 1e-3
    finetune_batch_tokens: int = 1000
    finetune_epochs: int = 2

    beam_size: int = 4
    length_penalty: float = 0.6
    extra_length: int = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("steps", "batch_tokens", "max_length", "warmup_steps", "learning_rate_scale")
        self._require_positive("adam_epsilon", "global_clipnorm", "average_last", "average_every", "beam_size")
        self._require_positive(
            "finetune_learning_rate", "lora_learning_rate", "finetune_batch_tokens", "finetune_epochs"
        )
        self._require_not_negative("length_penalty", "extra_length")
        self._require_fraction("cooldown", "adam_beta_1", "adam_beta_2", "label_smoothing")
        if self.feed_words and self.task != "parsing":
            raise ConfigError("feed_words applies only to task='parsing'.")
        if self.beam_size > MAX_BEAM_SIZE:
            raise ConfigError(f"beam_size must be at most {MAX_BEAM_SIZE}, but is {self.beam_size}.")
        if self.length_penalty > MAX_LENGTH_PENALTY:
            raise ConfigError(f"length_penalty must be at most {MAX_LENGTH_PENALTY}, but is {self.length_penalty:g}.")

    @property
    def kind(self) -> str:
        """What a message calls a model of this task."""
        return _KINDS[self.task]

    def with_steps(self, steps: int) -> "Recipe":
        """The recipe for a run of `steps`; a shorter run spaces its snapshots in proportion."""
        return self.replace(steps=steps, average_every=self.average_every * min(1.0, steps / self.steps))

    def for_search(self, beam_size: int | None, length_penalty: float | None, n_best: int = 1) -> "Recipe":
        """The recipe with one call's decoding options, checked."""
        if beam_size is None and length_penalty is None and n_best == 1:
            return self
        recipe = self.replace(
            beam_size=max(self.beam_size, n_best) if beam_size is None else beam_size,
            length_penalty=self.length_penalty if length_penalty is None else length_penalty,
        )
        if not 1 <= n_best <= recipe.beam_size:
            raise ConfigError(f"n_best must be from 1 to beam_size ({recipe.beam_size}), but is {n_best}.")
        return recipe
