"""What the handling of text asks of a model."""

from typing import NamedTuple, Protocol

from zoo.text.alignment import TokenAlignment


class Draft(NamedTuple):
    """What a search made of one sentence. `lost_terms` are the glossary's that found no place in it."""

    text: str
    reached_limit: bool
    log_prob: float = 0.0
    score: float = 0.0
    lost_terms: tuple[str, ...] = ()


class SentenceModel(Protocol):
    """What translates single sentences, as they are."""

    @property
    def source_language(self) -> str: ...

    def target_language(self, line: str) -> str: ...

    @property
    def longest_source(self) -> int:
        """The most tokens that a sentence should have."""

    def knows(self, character: str) -> bool: ...

    def writes(self, character: str) -> bool:
        """Whether it can spell the character in a translation."""

    def leading_tag(self, line: str) -> str:
        """The tag at the line's start that picks a target language, if the model takes such tags."""

    def count_tokens(self, lines: list[str]) -> list[int]: ...

    def drafts(self, lines: list[str]) -> list[Draft]: ...

    def log_probs(self, lines: list[str], translations: list[str]) -> list[float]: ...

    def alignments(self, lines: list[str], translations: list[str]) -> list[TokenAlignment]: ...
