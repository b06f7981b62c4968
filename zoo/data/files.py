"""From a file's name to its text, whatever its compression and encoding."""

import bz2
import codecs
import contextlib
import gzip
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from zoo.errors import ConfigError, CorpusError

_BLOCK = 1 << 16
_COMPRESSIONS = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open, rb"\xfd7zXZ\x00": lzma.open}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
# Files that come beside the data in an archive.
_EXTRAS = re.compile(r"(^|/)(\.|__MACOSX/|_about|readme|licen[cs]e)", re.IGNORECASE)
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_XML_ENCODING = re.compile(
    rb"""<\?xml[^>]*encoding=["']((?:iso|windows|cp|shift|euc|gb|big|koi)[\w-]*)""", re.IGNORECASE
)
_NOT_TEXT = {
    rb"\xd0\xcf\x11\xe0": "an Office document; save it as CSV",
    rb"PAR1": "a Parquet file; save it as JSON Lines",
    rb"%PDF-": "a PDF; save it as text",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    rb"(?s).{257}ustar(\x0000|  \x00)": "a tar archive; unpack it first",
}


def existing_file(name: str | os.PathLike[str], *, or_folder: bool = False) -> Path:
    path = Path(os.path.expanduser(name))
    if not os.fspath(name) or not os.path.exists(path):
        raise CorpusError(f"{name or 'A file without a name'} does not exist.")
    if path.is_dir() and not or_folder:
        raise CorpusError(f"{path} is a folder, not a file.")
    return path


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, UnicodeError):
        raise ConfigError(f"--encoding={encoding} is not a known encoding; one that is, is cp1252.") from None


def read_text(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's text, in pieces."""
    try:
        with contextlib.ExitStack() as stack:
            stream: Any = stack.enter_context(path.open("rb"))
            start = stream.peek(10)
            if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(archive, path)))
            for magic, unpack in _COMPRESSIONS.items():
                if re.match(magic, start):
                    stream = stack.enter_context(unpack(stream))  # type: ignore[operator]
            yield from decode_stream(stream, str(path), encoding)
    except _DAMAGE as error:
        raise CorpusError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise CorpusError(f"{path} is a workbook or a document; save it as CSV or as text.")
    names = [name for name in names if not _EXTRAS.search(name)] or names
    if len(names) != 1:
        listed = "".join(f", {PurePosixPath(name).name}" for name in names[:5])
        raise CorpusError(f"{path} holds {len(names)} files{listed}. Unpack it, and name the one or two to read.")
    return names[0]


def decode_stream(stream: IO[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """The text that each read brings, so that a reader of a pipe never waits for more than it needs."""
    check_encoding(encoding)
    read = getattr(stream, "read1", stream.read)
    block = read(_BLOCK)
    while 0 < len(block) < 4 and b"\n" not in block and (more := read(_BLOCK)):  # enough for a byte-order mark
        block += more
    for magic, kind in _NOT_TEXT.items():
        if re.match(magic, block):
            raise CorpusError(f"{name} is {kind}.")
    encoding, plain = _encoding_of(block, encoding), True
    try:
        decoder = codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise CorpusError(f"{name} declares the unknown encoding {encoding}; name it with --encoding.") from None
    feeds = returns = 0

    def not_text(before: str, sign: str, example: str) -> CorpusError:
        line = (feeds + before.count("\n") or returns + before.count("\r")) + 1
        return CorpusError(
            f"{name}, line {line}: this is not {str(encoding).upper()} text ({sign}). "
            f"Save the file as UTF-8, or name its encoding, as in --encoding={example}."
        )

    while True:
        if plain and not (block.isascii() and b"\0" not in block):
            plain = False
            # One flag serves all of a command's files, so it yields to a file that is plainly UTF-8.
            if _is_utf8(block):
                encoding, decoder = "utf-8", codecs.getincrementaldecoder("utf-8")()
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(encoding, "replace")
            raise not_text(before, f"the byte 0x{error.object[error.start]:02X}", "cp1252") from None
        except UnicodeError:  # UTF-16 without a mark
            raise not_text("", "no byte-order mark", "utf-16-le") from None
        if not (feeds or returns) and "\0" in text.partition("\n")[0]:
            raise not_text("", "a NUL byte", "utf-16-le")
        feeds, returns = feeds + text.count("\n"), returns + text.count("\r")
        if text:
            yield text
        if not block:
            return
        block = read(_BLOCK)


def _is_utf8(block: bytes) -> bool:
    try:
        return b"\0" not in block and not codecs.getincrementaldecoder("utf-8")().decode(block).isascii()
    except UnicodeDecodeError:
        return False


def _encoding_of(start: bytes, given: str | None) -> str:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    declared = _XML_ENCODING.match(start)
    return given or (declared[1].decode() if declared else "utf-8")
