"""Reads the files of an archive. Callers choose where each goes, so no name in the archive can."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, EOFError, zlib.error)
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".tgz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The regular files in a zip or a tar, or a lone gzipped file under its own name."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as member:
                    yield name, member
        return
    with _OPENERS.get(archive.suffix, open)(archive, "rb") as stream:
        if archive.suffix == ".gz" and not archive.name.endswith(".tar.gz"):
            yield archive.stem, stream
            return
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            for entry in tar:
                if entry.isfile() and (content := tar.extractfile(entry)):
                    yield entry.name, content
        stream.read()  # a compressor checks its checksum only at the very end
