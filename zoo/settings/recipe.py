"""How a model is trained and how it decodes."""

import dataclasses
from typing import Literal

from zoo.errors import ConfigError
from zoo.settings.base import Settings

MAX_BEAM_SIZE = 10_000
# A long sentence's length to a much higher power is more than a float holds.
MAX_LENGTH_PENALTY = 50
LIMITS = ("min_output_length", "max_output_length", "force_end", "no_repeat_ngram_size", "beam_rule")
_KINDS = {
    "translation": "a translator",
    "text_to_text": "a text-to-text model",
    "transcription": "a speech model",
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

    task: Literal["translation", "text_to_text", "transcription", "parsing", "language_modelling", "embedding"] = (
        "translation"
    )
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
    truncate_sources: bool = False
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
    min_output_length: int = 0
    max_output_length: int | None = None
    force_end: bool = False
    no_repeat_ngram_size: int = 0
    beam_rule: Literal["paper", "current_best", "first_finished"] = "paper"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("steps", "batch_tokens", "max_length", "warmup_steps", "learning_rate_scale")
        self._require_positive("adam_epsilon", "global_clipnorm", "average_last", "average_every", "beam_size")
        self._require_positive(
            "finetune_learning_rate", "lora_learning_rate", "finetune_batch_tokens", "finetune_epochs"
        )
        self._require_not_negative("length_penalty", "extra_length", "min_output_length", "no_repeat_ngram_size")
        if self.max_output_length is not None and self.max_output_length < max(2, self.min_output_length):
            raise ConfigError(
                f"The output's max_length counts its start token, so it must be at least 2, and at least its "
                f"min_length ({self.min_output_length}); it is {self.max_output_length}."
            )
        if self.truncate_sources and self.task != "text_to_text":
            raise ConfigError("truncate_sources applies only to task='text_to_text': a translation needs all of it.")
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

    def for_task(self, task: str | None) -> "Recipe":
        """A translator's recipe as that of plain text to text, or the reverse. The former has one language."""
        if task in (None, self.task):
            return self
        if {task, self.task} != {"translation", "text_to_text"}:
            raise ConfigError(f"The weights of {self.kind} cannot take task={task!r}.")
        if task == "text_to_text":
            return self.replace(task=task, target_language=self.source_language)
        search = {name: getattr(Recipe, name) for name in LIMITS}
        return self.replace(task=task, truncate_sources=False, **search)

    def with_limits(self, min_length: int | None, max_length: int | None, no_repeat_ngram_size: int | None) -> "Recipe":
        """The recipe with one call's limits on the output. A limit that is given wins over the recipe's other one."""
        changes = {"min_output_length": min_length, "max_output_length": max_length}
        changes = {name: value for name, value in changes.items() if value is not None}
        if isinstance(max_length, int) and min_length is None:
            changes["min_output_length"] = max(0, min(self.min_output_length, max_length))
        if isinstance(min_length, int) and max_length is None and min_length > (self.max_output_length or min_length):
            changes["max_output_length"] = None
        if no_repeat_ngram_size is not None:
            changes["no_repeat_ngram_size"] = no_repeat_ngram_size
        return self.replace(**changes) if changes else self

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
