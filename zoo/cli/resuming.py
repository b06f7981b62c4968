"""Translates a long input in chunks, with a progress bar, and keeps each chunk so that the same command goes on."""

import contextlib
import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeVar

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from zoo.documents.translators import results_of
from zoo.errors import CorpusError
from zoo.messages import console, say
from zoo.text.pipeline import Result
from zoo.text.segment import Segment

Text = TypeVar("Text", str, Segment)
_CHUNK_CHARACTERS = 16_000
_SECONDS_BETWEEN_LINES = 10


class Translates(Protocol):
    @property
    def languages(self) -> tuple[list[str], list[str]]: ...

    def translate(self, texts: list[str], /, **options: Any) -> list[str]: ...


def unfinished_file(output: Path) -> Path:
    output = output.resolve()
    return output.with_name(output.name + ".unfinished")


class ChunkedTranslator:
    """A model's `translate`, chunk by chunk.

    Args:
        settings: All that shapes a translation, apart from the texts and the options of `translate`.
        unfinished: The file in which chunks are kept, if any. The caller deletes it once the output is whole.
        total: How many texts all calls will bring. Without it, the bar counts those of the calls so far.
    """

    def __init__(
        self, model: Translates, settings: Mapping[str, object], unfinished: Path | None, total: int = 0
    ) -> None:
        self._model, self._settings, self._unfinished = model, settings, unfinished
        self._total, self._done, self._has_resumed = total, 0, False
        columns = TextColumn("Translating"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("")
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    @property
    def languages(self) -> tuple[list[str], list[str]]:
        return self._model.languages

    def translate(self, texts: list[str], /, **options: Any) -> list[str]:
        return self._in_chunks(lambda chunk: self._model.translate(chunk, **options), texts, options)

    def translate_segments(self, segments: list[Segment], **options: Any) -> list[Result]:
        results = self._in_chunks(lambda chunk: results_of(self._model, chunk, options), segments, options)
        return [Result(*result) for result in results]

    def _in_chunks(self, translate: Callable[[list[Text]], list[Any]], texts: list[Text], options: object) -> list[Any]:
        self._total = max(self._total, self._done + len(texts))
        self._bar.update(self._task, total=self._total)
        translations: dict[Text, Any] = {}
        with self._bar if console.is_terminal else contextlib.nullcontext():
            for chunk in _chunks(texts):
                translations.update(zip(chunk, self._translate_chunk(translate, chunk, options), strict=True))
                self._advance(len(chunk))
        return [translations[text] for text in texts]

    def _translate_chunk(
        self, translate: Callable[[list[Text]], list[Any]], chunk: list[Text], options: object
    ) -> list[Any]:
        if self._unfinished is None:
            return translate(chunk)
        key = hashlib.sha256(json.dumps([self._settings, options, chunk], default=str).encode()).hexdigest()
        with _database(self._unfinished) as database:
            saved = database.execute("SELECT translations FROM chunks WHERE key = ?", [key]).fetchone()
        if saved:
            if not self._has_resumed:
                say(f"Going on from {self._unfinished}.")
            self._has_resumed = True
            return json.loads(saved[0])
        translations = translate(chunk)
        with _database(self._unfinished) as database:
            database.execute("INSERT OR REPLACE INTO chunks VALUES (?, ?)", [key, json.dumps(translations)])
        return translations

    def _advance(self, count: int) -> None:
        self._done += count
        self._bar.update(self._task, completed=self._done)
        if not console.is_terminal and time.monotonic() >= self._next_line:
            say(f"Translated {self._done:,}/{self._total:,}.")
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES


def _chunks(texts: list[Text]) -> Iterator[list[Text]]:
    """Of texts with like lengths, so that the search's batches need no more padding than in one call."""
    chunk, size = [], 0
    for text in sorted(texts, key=len):
        chunk.append(text)
        size += len(text)
        if size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


@contextlib.contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    """SQLite writes a chunk whole or not at all, however the process ends."""
    path.touch(mode=0o600)  # the text may be private
    try:
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS chunks (key TEXT PRIMARY KEY, translations TEXT)")
            yield database
    except sqlite3.Error as error:
        raise CorpusError(
            f"{path} cannot keep the work so far: {error}. Delete it, or choose another output."
        ) from None
