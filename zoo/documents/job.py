"""One document's translator and languages."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from zoo.documents.markers import MarkedLine
from zoo.documents.parts import Part, segments_in, written
from zoo.errors import CorpusError, ZooWarning
from zoo.languages import declared_language, language_code, matching_language, standard_tag

Side = Literal["source", "target"]


class Job:
    """What a format is given. It notes the languages that its file declares, and then has its parts filled."""

    def __init__(self, model: Any, name: str, options: Mapping[str, Any]) -> None:
        self.model, self.name = model, name
        self.options = {key: value for key, value in options.items() if value is not None}
        self._offered = dict(zip(("source", "target"), _languages_of(model), strict=True))

    def for_file(self, name: str) -> "Job":
        """The job for another file. A language that either file declares holds for both."""
        other = Job(self.model, name, {})
        other.options = self.options
        return other

    def language(self, side: Side) -> str | None:
        """None while it is open."""
        possible = self._possible(side)
        return language_code(possible[0]) if len(possible) == 1 else None

    @property
    def target_tag(self) -> str | None:
        """The target language as a file states it, with any region or script that was asked for."""
        possible = self._possible("target")
        return standard_tag(self.options.get("target_language") or possible[0]) if len(possible) == 1 else None

    def _possible(self, side: Side) -> list[str]:
        given = self.options.get(f"{side}_language")
        return [matching_language(given, self._offered[side]) or given] if given else self._offered[side]

    def declare(self, side: Side, language: str | None, line: int) -> None:
        """The file's language chooses among a model's several, and is refused if it is none of them.

        What is no language, such as a template's blank, is passed over.
        """
        possible = self._possible(side)
        if not possible or not (language := declared_language(language)):
            return
        if not matching_language(language, possible):
            verb = "asks for" if side == "target" else "says that it is in"
            direction = "into" if side == "target" else "from"
            raise self.error(line, f"it {verb} {language}, but the translation is {direction} {', '.join(possible)}")
        if len(possible) > 1:
            self.options[f"{side}_language"] = language

    def error(self, line: int, fault: str) -> CorpusError:
        return CorpusError(f"{self.name}, line {line}: {fault}.")

    def fill(self, parts: Sequence[Part]) -> str:
        return self.fill_each([parts])[0]

    def fill_each(self, texts: Sequence[Sequence[Part]]) -> list[str]:
        """Translates every segment in one call, and gives each text as it is to be written."""
        marked = {segment: MarkedLine(segment) for parts in texts for segment in segments_in(parts)}
        lines = {segment: line for segment, line in marked.items() if line.has_words}
        distinct = list(dict.fromkeys(line.text for line in lines.values()))
        if not distinct:
            warnings.warn(f"{self.name} has no text that needs a translation.", ZooWarning, stacklevel=2)
            return [written(parts, {}) for parts in texts]
        translations = dict(zip(distinct, self.model.translate(distinct, **self.options), strict=True))
        changes = {
            segment: line.pieces_of(translation)
            for segment, line in lines.items()
            if (translation := translations[line.text]).strip() not in ("", line.text)
        }
        return [written(parts, changes) for parts in texts]


def _languages_of(model: Any) -> tuple[list[str], list[str]]:
    """A translator of the user's own need not have any."""
    if hasattr(model, "languages"):
        return model.languages
    if hasattr(model, "recipe"):
        return [model.recipe.source_language], [model.recipe.target_language]
    return [], []
