"""Fetches archives into `ZOO_HOME`, and takes files out of them."""

import dataclasses
import gzip
import hashlib
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import filelock

from zoo import storage
from zoo.datasets.transfer import transfer
from zoo.errors import DownloadError


@dataclasses.dataclass(frozen=True)
class Download:
    """A file on the web. Where no `sha256` is known, the archive's own checksum must show any damage."""

    url: str
    megabytes: float
    sha256: str | None = None

    @property
    def path(self) -> Path:
        return storage.home() / "downloads" / self.url.rpartition("/")[2]

    def fetch(self) -> Path:
        """The file, downloaded if need be: from `ZOO_DATA_MIRROR` if that is set."""
        path, mirror = self.path, os.environ.get("ZOO_DATA_MIRROR")
        url = f"{mirror.rstrip('/')}/{path.name}" if mirror else self.url
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(f".{path.name}.lock")):  # two datasets may share an archive
            if path.exists():
                if problem := self._mismatch(path):
                    raise DownloadError(f"{path} {problem}. Delete it, and it will be downloaded.")
                return path
            partial = path.with_name(path.name + storage.PARTIAL)
            try:
                transfer(url, partial)
            except DownloadError as error:
                raise DownloadError(f"{error} If you can get the file another way, put it at {path}.") from None
            if problem := self._mismatch(partial):
                partial.unlink()
                raise DownloadError(f"{url} {problem}. The download is deleted.")
            return partial.replace(path)

    def _mismatch(self, path: Path) -> str | None:
        if self.sha256 is None:
            return None
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        problem = f"is damaged, or is not the published file: its SHA-256 checksum is {found}, not {self.sha256}"
        return None if found == self.sha256 else problem

    def unpack(self, wanted: dict[str, Path]) -> None:
        """Copies the `wanted` members to paths of our choosing, so no name in the archive decides where a file goes."""
        archive, missing = self.fetch(), dict(wanted)
        try:
            for name, member in _members(archive):
                if destination := missing.pop(name.removeprefix("./"), None):
                    with storage.atomic_file(destination) as file:
                        shutil.copyfileobj(member, file)
        except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error) as error:
            for path in (archive, *wanted.values()):
                path.unlink(missing_ok=True)
            raise DownloadError(f"{archive} was damaged ({error}), and is deleted. Try again.") from None
        if missing:
            raise DownloadError(f"{archive} does not hold {', '.join(missing)}.")


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The regular files in a zip or a tar, or a lone gzipped file under its own name."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as member:
                    yield name, member
        return
    with (open if archive.suffix == ".tar" else gzip.open)(archive, "rb") as stream:
        if archive.suffix == ".gz":
            yield archive.stem, stream  # type: ignore[misc]
            return
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            for entry in tar:
                if entry.isfile() and (content := tar.extractfile(entry)):
                    yield entry.name, content
        stream.read()  # gzip checks its checksum only at the very end
