"""A user's terms, and where a text has them."""

import functools
import os
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import regex

from zoo.corpora.files import existing_file
from zoo.corpora.term_base import Entry, read_term_base
from zoo.errors import CorpusError
from zoo.text.stretches import words_and_marks

_LONGEST_TERM = 200
# "can" is not in "can't", though "user" is in "user's".
_CONTRACTION = regex.compile(r"['’](?![sS]\b)\p{L}")
_RESPELT = str.maketrans("’‐‑", "'--")


class Term(NamedTuple):
    """A stretch of a source, and what it must be in the translation."""

    start: int
    end: int
    target: str


class Glossary:
    """A term matches whole words. Its small letters match capitals too, but its capitals match only capitals."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries: dict[tuple[str, ...], dict[str, Entry]] = {}
        self._beginnings: set[tuple[str, ...]] = set()
        for entry in entries:
            self._add(entry)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def _add(self, entry: Entry) -> None:
        source, target = (" ".join(unicodedata.normalize("NFC", side).split()) for side in entry[:2])
        if not (0 < len(source) <= _LONGEST_TERM and 0 < len(target) <= _LONGEST_TERM):
            raise CorpusError(
                f"{entry.where}: a term and its translation must each have 1 to {_LONGEST_TERM} characters, "
                f"but are {source[:40]!r} and {target[:40]!r}."
            )
        words = _words(source)
        key = tuple(map(str.lower, words))
        entry = entry._replace(source=source, target=target)
        other = self._entries.setdefault(key, {}).setdefault("".join(words), entry)
        if other.target != target:
            raise CorpusError(f"{entry.where}: {source!r} is {target!r}, but {other.target!r} in {other.where}.")
        self._beginnings.update(key[:count] for count in range(1, len(key) + 1))

    def find(self, text: str) -> list[Term]:
        """In order. Where two overlap, the longer counts."""
        if not self:
            return []
        places, words = words_and_marks(text), _words(text)
        found = []
        for first in range(len(words)):
            last = first
            while last < len(words) and (key := tuple(map(str.lower, words[first : last + 1]))) in self._beginnings:
                target = self._target(key, "".join(words[first : last + 1]))
                if target and not _CONTRACTION.match(text, places[last][1]):
                    found.append(Term(places[first][0], places[last][1], target))
                last += 1
        is_taken, kept = [False] * len(text), []
        for term in sorted(found, key=lambda term: term.start - term.end):
            if not any(is_taken[term.start : term.end]):
                is_taken[term.start : term.end] = [True] * (term.end - term.start)
                kept.append(term)
        return sorted(kept)

    def _target(self, key: tuple[str, ...], written: str) -> str | None:
        entries = self._entries.get(key, {})
        fitting = [
            spelling
            for spelling in entries
            if all(a == b or a.islower() for a, b in zip(spelling, written, strict=False))
        ]
        return entries[max(fitting, key=lambda spelling: sum(map(str.isupper, spelling)))].target if fitting else None


GlossaryLike = Mapping[str, str] | str | os.PathLike[str] | Glossary


def _words(text: str) -> list[str]:
    words = (text[start:end].replace("&amp;", "&") for start, end in words_and_marks(text))
    return [unicodedata.normalize("NFC", word).translate(_RESPELT) for word in words]


def as_glossary(glossary: GlossaryLike | None, source_language: str, target_language: str) -> Glossary:
    """The last few are kept, so that a large one is indexed once however often it is given."""
    if glossary is None:
        return Glossary()
    if isinstance(glossary, Glossary):
        return glossary
    if isinstance(glossary, Mapping):
        if not {*map(type, glossary), *map(type, glossary.values())} <= {str}:
            for source, target in glossary.items():
                if not (isinstance(source, str) and isinstance(target, str)):
                    raise CorpusError(f"A glossary maps text to text, but has {source!r:.40}: {target!r:.40}.")
        return _of_pairs(tuple(glossary), tuple(glossary.values()))
    if not isinstance(glossary, str | os.PathLike):
        raise CorpusError(f"glossary must be a dict or a file's path, but is of type {type(glossary).__name__}.")
    path = existing_file(glossary)
    state = path.stat()
    return _of_file(path, (state.st_ino, state.st_size, state.st_mtime_ns), (source_language, target_language))


@functools.lru_cache(maxsize=4)
def _of_pairs(sources: tuple[str, ...], targets: tuple[str, ...]) -> Glossary:
    pairs = enumerate(zip(sources, targets, strict=True), start=1)
    return Glossary(Entry(source, target, f"the glossary's entry {number}") for number, (source, target) in pairs)


@functools.lru_cache(maxsize=4)
def _of_file(path: Path, state: tuple[int, ...], languages: tuple[str, str]) -> Glossary:
    return Glossary(read_term_base(path, languages))
