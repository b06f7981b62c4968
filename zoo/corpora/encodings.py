"""From bytes to text, by the standard codecs. The encoding is the one that is stated, and is never guessed."""

import codecs
import itertools
import re
from collections.abc import Iterator
from typing import Any

from zoo.errors import ConfigError, CorpusError

_BLOCK = 1 << 16
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
# In an XML declaration, a page's head, or a PO file's header.
_DECLARED = re.compile(
    rb"""(?: \A<\?xml[^>]*encoding= | \A\s*(?=<(?:[!?]|html|head|meta)).{0,2000}?<meta\s[^>]*charset=
           | \n"Content-Type:\ text/plain;\ charset= )["']?((?:iso|windows|cp|shift|euc|gb|big|koi)[\w-]*)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, UnicodeError):
        raise ConfigError(f"--encoding={encoding} is not a known encoding; one that is, is cp1252.") from None


def decode_stream(stream: Any, name: str, encoding: str | None = None) -> Iterator[str]:
    """The text that each read brings, so that a reader of a pipe never waits for more than it needs."""
    check_encoding(encoding)
    blocks = iter(lambda: stream.read1(_BLOCK), b"")
    start = next(blocks, b"")
    while len(start) < len(codecs.BOM_UTF32) and b"\n" not in start and (more := next(blocks, b"")):
        start += more
    encoding, line = _stated_encoding(start, encoding), 1
    try:
        for text in codecs.iterdecode(itertools.chain([start], blocks), encoding):
            if line == 1 and "\0" in text.partition("\n")[0]:  # UTF-16 without a mark is also valid UTF-8
                raise _not_text(name, line, encoding, "a NUL byte", "utf-16-le")
            line += text.count("\n")
            yield text
    except LookupError:
        raise CorpusError(f"{name} declares the unknown encoding {encoding}; name it with --encoding.") from None
    except UnicodeError as error:
        if not isinstance(error, UnicodeDecodeError) or "BOM" in error.reason:
            raise _not_text(name, line, encoding, "no byte-order mark", "utf-16-le") from None
        line += error.object[: error.start].decode(encoding, "replace").count("\n")
        raise _not_text(name, line, encoding, f"the byte 0x{error.object[error.start]:02X}", "cp1252") from None


def _stated_encoding(start: bytes, given: str | None) -> str:
    """A byte-order mark comes first, then `--encoding`, then what the file declares."""
    for encoding, marks in _MARKS.items():
        if start.startswith(marks):
            return encoding
    declared = _DECLARED.search(start)
    return given or (declared[1].decode() if declared else "utf-8")


def _not_text(name: str, line: int, encoding: str, sign: str, example: str) -> CorpusError:
    return CorpusError(
        f"{name}, line {line}: this is not {encoding.upper()} text ({sign}). If it is text, save it as "
        f"UTF-8 or name its encoding, as in --encoding={example}. "
        "An old .xls workbook, a PDF or a tar archive is not read."
    )
