"""What a model expects before a sentence, beside its source prefix."""

import dataclasses

from zoo.settings.base import Settings

LANGUAGE = "language"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Framing(Settings):
    """Each side may begin with a token, such as BART's `<s>`, or with `LANGUAGE`: the tag of that side's language.

    A model with tags but no such side, as Marian's and MADLAD are, has the target's tag written before the source.
    `offered_prefixes` are those of the tasks that a T5 was trained on. `source_languages` are those that
    one of our own multilingual models reads.
    """

    source_start: str | None = None
    target_start: str | None = None
    source_language: str | None = None
    target_language: str | None = None
    offered_prefixes: list[str] = dataclasses.field(default_factory=list)
    source_languages: list[str] = dataclasses.field(default_factory=list)
