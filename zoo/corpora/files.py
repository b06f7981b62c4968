"""From a file's name to its text, whatever its compression and encoding."""

import contextlib
import itertools
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from xopen import xopen

from zoo.corpora.encodings import decode_stream
from zoo.errors import CorpusError, ZooError

_ENOUGH_TO_TELL = 4096
# Files that come beside the data in an archive.
_EXTRAS = re.compile(r"(^|/)(\.|__MACOSX/|_about|readme|licen[cs]e)", re.IGNORECASE)


def existing_file(name: str | os.PathLike[str], *, or_folder: bool = False) -> Path:
    path = Path(os.path.expanduser(name))
    if not os.fspath(name) or not os.path.exists(path):
        raise CorpusError(f"{name or 'A file without a name'} does not exist.")
    if path.is_dir() and not or_folder:
        raise CorpusError(f"{path} is a folder, not a file.")
    return path


def read_text(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's text, in pieces."""
    with unpacked(path) as stream:
        yield from decode_stream(stream, str(path), encoding)


def peek_text(path: Path, encoding: str | None) -> tuple[str, Iterator[str]]:
    """Enough of the text's start to tell its format, with no space before it; and all of the text, in pieces."""
    pieces, start = read_text(path, encoding), ""
    while len(start) < _ENOUGH_TO_TELL and (piece := next(pieces, None)):
        start += piece
    return re.sub(r"\r+\n?", "\n", start.lstrip("\ufeff \t\r\n")), itertools.chain([start], pieces)


@contextlib.contextmanager
def unpacked(path: Path) -> Iterator[Any]:
    """The file's bytes as a stream. A fault in reading them is an error with its name."""
    try:
        with _opened(path) as stream:
            yield stream
    except ZooError:
        raise
    except Exception as error:  # each library that xopen may choose has errors of its own
        raise CorpusError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # xopen would trust a file's name over its content, so it gets a stream that has none.
    with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        if file.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with zipfile.ZipFile(file) as archive, archive.open(_only_member(archive, path)) as member:
                yield member
        else:
            with xopen(file, "rb", threads=0) as stream:
                yield stream


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise CorpusError(f"{path} is a workbook or a document; save it as CSV or as text.")
    names = [name for name in names if not _EXTRAS.search(name)] or names
    if len(names) != 1:
        listed = "".join(f", {PurePosixPath(name).name}" for name in names[:5])
        raise CorpusError(f"{path} holds {len(names)} files{listed}. Unpack it, and name the one or two to read.")
    return names[0]
