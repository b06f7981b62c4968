"""What a user asks of a run."""

import dataclasses
from typing import Any, Literal

from zoo.corpora.reading import Reading
from zoo.errors import ConfigError
from zoo.settings.base import Settings, check_choice


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunOptions(Settings):
    """The flags of `zoo train`, which describes each. `overrides` are fields of the backbone or the recipe."""

    preset: str | None = None
    source_prefix: str | None = None
    prompt: str | None = None
    train: list[str] = dataclasses.field(default_factory=list)
    corpora: str | None = None
    dev: str | None = None
    general: str | None = None
    dataset: str | None = None
    languages: list[str] | None = None
    columns: list[str] | None = None
    encoding: str | None = None
    output_dir: str | None = None
    save_as: str | None = None
    overwrite: bool = False
    overrides: dict[str, Any] = dataclasses.field(default_factory=dict)
    finetune: bool = False
    warm_start: bool = False
    lora_rank: int | None = None
    freeze: list[str] = dataclasses.field(default_factory=list)
    lora_alpha: float | None = None
    extend_vocabulary: bool = False
    seed: int = 0
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    batching: Literal["auto", "packed", "like_length"] = "auto"
    devices: int | None = None
    micro_batch_tokens: int | None = None
    jit_compile: bool | None = None
    max_minutes: float | None = None
    checkpoint_steps: int | None = None
    eval_steps: int | None = None
    patience: int | None = None
    metrics: list[str] = dataclasses.field(default_factory=list)
    bertscore_encoder: str | None = None
    bertscore_layer: int | None = None
    tensorboard: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("lora_rank", "lora_alpha", "devices", "micro_batch_tokens", "max_minutes")
        self._require_positive("checkpoint_steps", "eval_steps", "patience")
        if not 0 <= self.seed < 2**31:
            raise ConfigError(f"seed must be from 0 to {2**31 - 1}, but is {self.seed}.")
        if self.train and self.dataset:
            raise ConfigError("Give --train or --dataset, not both.")
        for name in ("train", "dataset", "languages", "columns", "encoding") if self.corpora else ():
            if getattr(self, name):
                raise ConfigError(f"--corpora names the data and how to read it; leave --{name} out.")
        if self.extend_vocabulary and self.lora_rank:
            raise ConfigError(
                "--lora_rank leaves the token table as it is, so --extend_vocabulary's rows would not learn."
            )
        if self.extend_vocabulary and self.freeze:
            raise ConfigError("--freeze holds a token table as it is, so --extend_vocabulary's rows would not learn.")
        for part in self.freeze:
            check_choice("Each part in --freeze", part, ("encoder", "decoder", "embeddings"))
        self.reading()
        if self.finetune and self.warm_start:
            raise ConfigError("Give --finetune, for a gentle rate, or --warm_start, for the recipe's own; not both.")
        if self.lora_rank and not self.finetune:
            raise ConfigError("--lora_rank applies only with --finetune.")
        if self.lora_alpha and not self.lora_rank:
            raise ConfigError("--lora_alpha applies only with --lora_rank.")
        for name in ("general", "freeze", "extend_vocabulary"):
            if getattr(self, name) and not self.keeps_weights:
                raise ConfigError(f"--{name} applies only with --finetune or --warm_start.")

    @property
    def keeps_weights(self) -> bool:
        return self.finetune or self.warm_start

    @property
    def wording(self) -> dict[str, Any]:
        """The options of `from_preset` that put text around a source."""
        return {"source_prefix": self.source_prefix, "prompt": self.prompt}

    def reading(self) -> Reading:
        return Reading.of(languages=self.languages, columns=self.columns, encoding=self.encoding)

    @property
    def dtype(self) -> str:
        return "float32" if self.precision == "float32" else f"mixed_{self.precision}"
