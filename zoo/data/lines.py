"""The one reader of lines of text."""

import codecs
import gzip
import itertools
import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from zoo.errors import CorpusError

_BLOCK = 1 << 16
# Other programs end a line or a string at these, which would shift one side of a corpus.
_STRAY_BREAKS = re.compile("[\x00\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file of UTF-8 or UTF-16 text, plain or gzipped, in NFC and without their endings."""
    return itertools.chain.from_iterable(read_arrivals(path))


def read_arrivals(path: Path) -> Iterator[list[str]]:
    try:
        with path.open("rb") as file:
            stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            yield from decode_arrivals(stream, str(path))
    except (OSError, EOFError, zlib.error) as error:
        raise CorpusError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def decode_arrivals(stream: IO[bytes], name: str) -> Iterator[list[str]]:
    """The whole lines that each read brings, so that a reader of a pipe never waits for more than it needs."""
    read = getattr(stream, "read1", stream.read)
    block = read(_BLOCK)
    utf16 = block[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding = "utf-16" if utf16 else "utf-8-sig"
    decoder = codecs.getincrementaldecoder(encoding)()
    count, rest = 0, ""
    while True:
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            line = count + error.object[: error.start].count(b"\n") + 1
            raise CorpusError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
        if not count and "\0" in text.partition("\n")[0]:
            raise CorpusError(f"{name}, line 1: a NUL byte, so this is not UTF-8 text. Save the file as UTF-8.")
        *lines, rest = (rest + text).split("\n")
        if not block and rest:
            # Only in a file with no line feed at all is a carriage return a line's end.
            lines = [rest] if count else rest.removesuffix("\r").split("\r")
        count += len(lines)
        if lines:
            yield [_clean(line) for line in lines]
        if not block:
            return
        block = read(_BLOCK)


def _clean(line: str) -> str:
    return unicodedata.normalize("NFC", _STRAY_BREAKS.sub(" ", line.rstrip("\r")))
