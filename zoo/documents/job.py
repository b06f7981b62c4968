"""One document's translator, languages and report."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from zoo.documents.parts import Markup, Part, Passage, Prose, Untranslatable, prose_in
from zoo.documents.translators import Translates, languages_of, results_of
from zoo.errors import CorpusError, ZooWarning
from zoo.languages import declared_language, language_code, matching_language, standard_tag
from zoo.text.pipeline import Result
from zoo.text.segment import Code, Segment

Side = Literal["source", "target"]


class Job:
    """What a format is given. It notes the languages that its file declares, and then has its parts filled."""

    def __init__(self, model: Translates, name: str, options: Mapping[str, Any]) -> None:
        self.model, self.name = model, name
        self.options = {key: value for key, value in options.items() if value is not None}
        self._offered = dict(zip(("source", "target"), languages_of(model), strict=True))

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
        writer = self._translate(parts)
        text = writer.written(parts)
        self._report(writer)
        return text

    def fill_each(self, passages: Sequence[Passage]) -> list[str | None]:
        """None for each that stays untranslated."""
        writer = self._translate(passages)
        texts = list(map(writer.translation, passages))
        self._report(writer)
        return texts

    def _translate(self, parts: Sequence[Part]) -> "_Writer":
        segments = {prose: _without_parts(prose.segment) for prose in prose_in(parts)}
        distinct = [segment for segment in dict.fromkeys(segments.values()) if any(map(str.isalpha, segment.written()))]
        results = dict(zip(distinct, results_of(self.model, distinct, self.options) if distinct else [], strict=True))
        return _Writer({prose: results.get(segment, Result(segment.text)) for prose, segment in segments.items()})

    def _report(self, writer: "_Writer") -> None:
        if faults := list(dict.fromkeys(writer.faults)):
            lines = [f"In {self.name}, these stay untranslated ({len(faults):,}):", *faults]
            warnings.warn("\n  ".join(lines), ZooWarning, stacklevel=3)
        elif not any(prose.segment.has_words for prose in writer.results):
            warnings.warn(f"{self.name} has no text that needs a translation.", ZooWarning, stacklevel=3)


def _without_parts(segment: Segment) -> Segment:
    """As the pipeline needs it, which may be in another process."""
    codes = tuple(Code(code.text, code.role, code.name, code.keeps_order, code.shown) for code in segment.codes)
    return Segment(segment.text, codes, segment.escapes, segment.grammar)


class _Writer:
    def __init__(self, results: Mapping[Prose, Result]) -> None:
        self.results, self._changes = results, 0
        self.faults: list[str] = []

    def written(self, parts: Iterable[Part]) -> str:
        texts = []
        for part in parts:
            if isinstance(part, Untranslatable):
                raise part
            if isinstance(part, Passage):
                part = self.translation(part) or part.original
            texts.append(self._prose(part) if isinstance(part, Prose) else part)
        return "".join(texts)

    def translation(self, passage: Passage) -> str | None:
        changes = self._changes
        try:
            text = self.written(passage.parts)
            return passage.finish(text) if self._changes > changes else passage.original
        except Untranslatable as fault:
            self._changes = changes
            self.faults.append(f"{passage.place}: it {fault}")
            return None

    def _prose(self, prose: Prose) -> str:
        text, fault = self.results[prose]
        if fault:
            raise Untranslatable(fault)
        if text != prose.segment.text:
            self._changes += 1
        texts = []
        for piece in prose.segment.with_text(prose.finish(prose.segment.with_text(text).escaped())).pieces():
            if isinstance(piece, Markup):
                texts.append(self.written(piece.parts))
            elif isinstance(piece, Code):
                texts.append((prose.escape_code or prose.escape)(piece.text))
            else:
                texts.append(prose.escape(piece))
        return "".join(texts)
