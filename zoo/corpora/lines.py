"""The one reader of lines of text."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from zoo.corpora.files import read_text
from zoo.errors import CorpusError

MAX_LINE_LENGTH = 1_000_000
# So much text with carriage returns and no line feed is a file whose lines end with them.
_ENOUGH_TO_TELL = 1 << 16
_LONE_RETURN = re.compile(r"\r++(?!\n)")
# Other programs end a line or a string at these, which would shift one side of a corpus.
_BREAKS = re.compile("[\x00\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file, in NFC and without their endings."""
    return itertools.chain.from_iterable(line_arrivals(read_text(path, encoding), str(path)))


def line_arrivals(pieces: Iterable[str], name: str) -> Iterator[list[str]]:
    """The lines that each piece of text completes."""
    count, rest, ending = 0, "", "\n"
    for piece in itertools.chain(pieces, [None]):
        rest += piece or ""
        if not count and (piece is None or "\n" in rest or len(rest) > _ENOUGH_TO_TELL):
            # Only where line feeds are absent or rare is a carriage return a line's end.
            ending = "\r" if len(_LONE_RETURN.findall(rest)) > 3 * rest.count("\n") else "\n"
        if ending == "\r":
            rest = rest.replace("\r\n", "\r").replace("\n", "\r")
        *lines, rest = rest.split(ending)
        if piece is None and rest.strip("\ufeff\x1a"):  # DOS ends a file with Ctrl-Z
            lines.append(rest)
        for number, line in enumerate([*lines, rest], start=count + 1):
            if len(line) > MAX_LINE_LENGTH:
                raise CorpusError(f"{name}, line {number}: a line may have {MAX_LINE_LENGTH:,} characters at most.")
        count += len(lines)
        if lines:
            # Files that were joined have a byte-order mark in the middle too.
            yield [one_line(line.rstrip("\r").removeprefix("\ufeff")) for line in lines]


def one_line(text: str) -> str:
    """The text in NFC, with a space for anything that could end a line."""
    return unicodedata.normalize("NFC", _BREAKS.sub(" ", text))
