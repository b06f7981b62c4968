"""A teacher's translations of a text, as a corpus. The work can be killed at any moment, and goes on where it was."""

import contextlib
import datetime
import itertools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import filelock

from zoo import storage
from zoo.corpora.lines import read_lines
from zoo.corpora.writing import tsv_line
from zoo.errors import CorpusError, TrainingError
from zoo.messages import say

_CHUNK = 1000
_RESULT = "the corpus (SHA-256)"


def distill(
    translate: Callable[[list[str]], list[str]],
    text: Path,
    output: Path,
    *,
    reverse: bool,
    encoding: str | None,
    settings: dict[str, Any],
) -> None:
    """Writes a row of TSV for each line. `settings` are all else that shapes them, and must stay until the end."""
    unfinished, notes = (output.with_name(output.name + suffix) for suffix in (".unfinished", ".json"))
    settings = settings | {"reverse": reverse, "encoding": encoding, "the input (SHA-256)": storage.fingerprint(text)}
    total = sum(1 for _ in read_lines(text, encoding))  # a file that cannot be read is refused before any work
    if not total:
        raise CorpusError(f"{text} is empty.")
    with _locked(output):
        saved = storage.read_json(notes, TrainingError) if notes.exists() else {}
        changed = [key for key in settings if saved.get(key) != settings[key]]
        if changed and unfinished.exists() and unfinished.stat().st_size:
            raise TrainingError(
                f"{unfinished} was begun otherwise, in {', '.join(changed)}. Use the same settings to go on with it, "
                "or delete it."
            )
        if not changed and output.is_file() and saved.get(_RESULT) == storage.fingerprint(output):
            say(f"{output} is whole already.")
            return
        with unfinished.open("a+b") as file:
            storage.write_json(notes, settings)
            done = _keep_whole_lines(file)
            if done:
                say(f"Going on after line {done:,}.")
            lines, began, before = itertools.islice(read_lines(text, encoding), done, None), time.monotonic(), done
            # Chunks begin where they would have without a stop.
            while chunk := list(itertools.islice(lines, _CHUNK - done % _CHUNK)):
                translations = translate([line.replace("\t", " ") for line in chunk])
                sides = (translations, chunk) if reverse else (chunk, translations)
                file.write("".join(map(tsv_line, zip(*sides, strict=True))).encode())
                file.flush()
                os.fsync(file.fileno())
                done += len(chunk)
                rate = (done - before) / (time.monotonic() - began)
                left = datetime.timedelta(seconds=round((total - done) / rate))
                say(f"line {done:,}/{total:,}  {rate:,.1f} lines/s  {left} left")
        storage.write_json(notes, settings | {_RESULT: storage.fingerprint(unfinished)})
        unfinished.replace(output)


@contextlib.contextmanager
def _locked(output: Path) -> Iterator[None]:
    output.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(output.with_name(f".{output.name}.lock")).acquire(timeout=0)
    except filelock.Timeout:
        raise TrainingError(f"{output} is busy: another command is writing it.") from None
    with lock:
        yield


def _keep_whole_lines(file: IO[bytes]) -> int:
    """Cuts off what a kill left of a last line, and counts the rest."""
    file.seek(0)
    count = size = 0
    for line in file:
        if line.endswith(b"\n"):
            count, size = count + 1, size + len(line)
    file.truncate(size)
    return count
