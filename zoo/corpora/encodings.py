"""From bytes to text, by the standard codecs. What is ours is the choice of encoding, and an error with its line."""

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
    decoder = _Decoder(name, _stated_encoding(start, encoding))
    for block in itertools.chain([start], blocks, [b""]):
        if text := decoder.decode(block):
            yield text


def _stated_encoding(start: bytes, given: str | None) -> str:
    """A byte-order mark comes first, then `--encoding`, then what the file declares."""
    for encoding, marks in _MARKS.items():
        if start.startswith(marks):
            return encoding
    declared = _DECLARED.search(start)
    return given or (declared[1].decode() if declared else "utf-8")


class _Decoder:
    """An incremental decoder that counts lines. An empty block is the last."""

    def __init__(self, name: str, encoding: str) -> None:
        self.name, self.all_ascii = name, True
        self.line_feeds = self.returns = 0
        self._use(encoding)

    def _use(self, encoding: str) -> None:
        try:
            self.encoding, self.codec = encoding, codecs.getincrementaldecoder(encoding)()
        except LookupError:
            raise CorpusError(
                f"{self.name} declares the unknown encoding {encoding}; name it with --encoding."
            ) from None

    def decode(self, block: bytes) -> str:
        if self.all_ascii and (b"\0" in block or not block.isascii()):
            self.all_ascii = False
            # One flag serves all of a command's files, so it yields to a file that is plainly UTF-8.
            if _is_plainly_utf8(block):
                self._use("utf-8")
        try:
            text = self.codec.decode(block, final=not block)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(self.encoding, "replace")
            raise self._not_text(before, f"the byte 0x{error.object[error.start]:02X}", "cp1252") from None
        except UnicodeError:  # UTF-16 without a mark
            raise self._not_text("", "no byte-order mark", "utf-16-le") from None
        if not (self.line_feeds or self.returns) and "\0" in text.partition("\n")[0]:
            raise self._not_text("", "a NUL byte", "utf-16-le")
        self.line_feeds += text.count("\n")
        self.returns += text.count("\r")
        return text

    def _not_text(self, before: str, sign: str, example: str) -> CorpusError:
        line = (self.line_feeds + before.count("\n") or self.returns + before.count("\r")) + 1
        return CorpusError(
            f"{self.name}, line {line}: this is not {self.encoding.upper()} text ({sign}). If it is text, save it as "
            f"UTF-8 or name its encoding, as in --encoding={example}. "
            "An old .xls workbook, a PDF or a tar archive is not read."
        )


def _is_plainly_utf8(block: bytes) -> bool:
    try:
        return b"\0" not in block and not codecs.getincrementaldecoder("utf-8")().decode(block).isascii()
    except UnicodeDecodeError:
        return False
