"""A teacher's translations of a text, as a corpus. The work can be killed at any moment, and goes on where it was."""

import contextlib
import datetime
import itertools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import filelock

from zoo import storage
from zoo.corpora.lines import one_line, read_lines
from zoo.corpora.outputs import has_content, refuse_to_replace
from zoo.corpora.reading import Pair
from zoo.corpora.writing import write_pairs
from zoo.errors import ConfigError, CorpusError, TrainingError
from zoo.messages import say

_CHUNK = 1000
_INPUT, _RESULT = "the input (SHA-256)", "the corpus (SHA-256)"


def distill(
    translate: Callable[[list[str]], list[str]],
    text: Path,
    output: Path,
    *,
    reverse: bool,
    encoding: str | None,
    settings: dict[str, object],
    overwrite: bool = False,
) -> None:
    """Writes a row of TSV for each line. `settings` are all else that shapes them, and must stay until the end."""
    unfinished, notes = (output.with_name(output.name + suffix) for suffix in (".unfinished", ".json"))
    settings = settings | {"reverse": reverse, "encoding": encoding, _INPUT: storage.fingerprint(text)}
    total = sum(1 for _ in read_lines(text, encoding))  # a file that cannot be read is refused before any work
    if not total:
        raise CorpusError(f"{text} is empty.")
    with _locked(output):
        saved = storage.read_json(notes, TrainingError) if notes.exists() else {}
        changed = [key for key in settings if saved.get(key) != settings[key]]
        if not changed and output.is_file() and saved.get(_RESULT) == storage.fingerprint(output):
            unfinished.unlink(missing_ok=True)
            say(f"{output} is whole already.")
            return
        if not overwrite:
            _check_nothing_is_lost(output, unfinished, notes, saved, changed)
        elif changed:
            unfinished.unlink(missing_ok=True)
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
                file.write("".join(map(_row, zip(*sides, strict=True))).encode())
                file.flush()
                os.fsync(file.fileno())
                done += len(chunk)
                rate = (done - before) / (time.monotonic() - began)
                left = datetime.timedelta(seconds=round((total - done) / rate))
                say(f"line {done:,}/{total:,}  {rate:,.1f} lines/s  {left} left")
        if not overwrite:
            refuse_to_replace(output)  # it may have come since the start
        # The notes know the corpus before it is in place, so that no kill leaves one that seems someone else's.
        whole = output.with_name(f".{output.name}{storage.PARTIAL}")
        write_pairs([whole], _pairs_in(unfinished))
        storage.write_json(notes, settings | {_RESULT: storage.fingerprint(whole)})
        whole.replace(output)
        unfinished.unlink()


def _check_nothing_is_lost(
    output: Path, unfinished: Path, notes: Path, saved: dict[str, object], changed: list[str]
) -> None:
    if has_content(output) and _RESULT in saved:
        cause = f"was made with other settings: {', '.join(changed)}" if changed else "was edited after it was made"
        raise ConfigError(f"{output} {cause}. Choose another output, or give --overwrite to replace it.")
    refuse_to_replace(output)
    if _INPUT not in saved:
        refuse_to_replace(notes)
    if changed and has_content(unfinished):
        raise TrainingError(
            f"{unfinished} was begun otherwise, in {', '.join(changed)}. Use the same settings to go on with it, "
            "or give --overwrite to start afresh."
        )


def _row(pair: Pair) -> str:
    """Of the unfinished file, in which nothing is quoted."""
    return "\t".join(one_line(side).replace("\t", " ") for side in pair) + "\n"


def _pairs_in(unfinished: Path) -> Iterator[Pair]:
    with unfinished.open("rb") as file:
        for line in file:
            source, _, target = line.decode().removesuffix("\n").partition("\t")
            yield source, target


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
