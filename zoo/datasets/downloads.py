"""Fetches archives into `ZOO_HOME`, and takes files out of them."""

import dataclasses
import hashlib
import os
import shutil
from pathlib import Path

import filelock

from zoo import storage
from zoo.datasets.archives import DAMAGE, members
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
            for name, member in members(archive):
                if destination := missing.pop(name.removeprefix("./"), None):
                    with storage.atomic_file(destination) as file:
                        shutil.copyfileobj(member, file)
        except DAMAGE as error:
            for path in (archive, *wanted.values()):
                path.unlink(missing_ok=True)
            raise DownloadError(f"{archive} was damaged ({error}), and is deleted. Try again.") from None
        if missing:
            raise DownloadError(f"{archive} does not hold {', '.join(missing)}.")
