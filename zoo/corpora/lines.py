"""The one reader of lines of text."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from zoo.corpora.files import read_text
from zoo.errors import CorpusError

MAX_LINE_LENGTH = 1_000_000
# Other programs end a line or a string at these, which would shift one side of a corpus.
_BREAKS = re.compile("[\x00\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file, in NFC and without their endings."""
    return itertools.chain.from_iterable(line_arrivals(read_text(path, encoding), str(path)))


def line_arrivals(pieces: Iterable[str], name: str) -> Iterator[list[str]]:
    """The lines that each piece of text completes. A line ends at a line feed."""
    count, rest, last = 0, "", ""
    for piece in itertools.chain(pieces, [None]):
        *lines, rest = (rest + (piece or "")).split("\n")
        if piece is None and rest.strip("\ufeff\x1a"):  # DOS ends a file with Ctrl-Z
            lines.append(rest)
        for number, line in enumerate([*lines, rest], start=count + 1):
            if len(line) > MAX_LINE_LENGTH:
                _refuse_returns_as_endings(line, name)
                raise CorpusError(f"{name}, line {number}: a line may have {MAX_LINE_LENGTH:,} characters at most.")
        count += len(lines)
        last = lines[-1] if lines else last
        if piece is None and count == 1:
            _refuse_returns_as_endings(last, name)
        if lines:
            # Files that were joined have a byte-order mark in the middle too.
            yield [one_line(line.rstrip("\r").removeprefix("\ufeff")) for line in lines]


def _refuse_returns_as_endings(line: str, name: str) -> None:
    """Such a file would be read as one long sentence."""
    if "\r" in line.strip():
        raise CorpusError(f"{name} ends its lines with CR alone, as old Macs did. Save it with LF or CRLF.")


def one_line(text: str) -> str:
    """The text in NFC, with a space for anything that could end a line."""
    return unicodedata.normalize("NFC", _BREAKS.sub(" ", text))
