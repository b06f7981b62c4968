"""What can translate a document: one of our models, or any object whose `translate` takes a list of strings."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Protocol

from zoo.languages import language_code
from zoo.text.alignment import TokenAlignment
from zoo.text.model import Draft
from zoo.text.pipeline import Result, translate_segments
from zoo.text.segment import Segment


class Translates(Protocol):
    def translate(self, texts: list[str], /, **options: Any) -> list[str]: ...


def languages_of(model: Translates) -> tuple[list[str], list[str]]:
    """A translator of the user's own need not have any."""
    if hasattr(model, "recipe") and not hasattr(model, "languages"):
        return [model.recipe.source_language], [model.recipe.target_language]
    return getattr(model, "languages", ([], []))


def results_of(model: Translates, segments: list[Segment], options: Mapping[str, Any]) -> list[Result]:
    if hasattr(model, "translate_segments"):
        return model.translate_segments(segments, **options)
    sides = zip(("source_language", "target_language"), languages_of(model), strict=True)
    source, target = (language_code(options.get(side) or next(iter(offered), "en")) for side, offered in sides)
    adapted = _UsersTranslator(model, options, source, target)
    return translate_segments(segments, adapted, split_sentences=options.get("split_sentences", True))


@dataclasses.dataclass
class _UsersTranslator:
    """The user's translator as a `SentenceModel`, which reads all and shows nothing of its insides."""

    model: Translates
    options: Mapping[str, Any]
    source_language: str
    target: str
    longest_source: int = 250

    def target_language(self, line: str) -> str:
        return self.target

    def knows(self, character: str) -> bool:
        return True

    writes = knows

    def leading_tag(self, line: str) -> str:
        return ""

    def count_tokens(self, lines: list[str]) -> list[int]:
        return [max(len(line.split()), len(line) // 10) for line in lines]

    def drafts(self, lines: list[str]) -> list[Draft]:
        return [Draft(text, False) for text in self.model.translate(lines, **self.options)] if lines else []

    def log_probs(self, lines: list[str], translations: list[str]) -> list[float]:
        return [0.0] * len(lines)

    def alignments(self, lines: list[str], translations: list[str]) -> list[TokenAlignment]:
        return list(map(TokenAlignment.by_spelling, lines, translations))
