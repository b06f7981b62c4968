"""Fetches archives into `ZOO_HOME`, and takes files out of them."""

import dataclasses
import gzip
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pooch
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

import zoo
from zoo import storage
from zoo.errors import DownloadError
from zoo.messages import console

_RETRIES = 3
_TIMEOUT_SECONDS = 60


@dataclasses.dataclass(frozen=True)
class Download:
    """A file on the web. Its publisher gives no checksum, so the archive's own must show any damage."""

    url: str
    megabytes: float

    @property
    def path(self) -> Path:
        return storage.home() / "downloads" / self.url.rpartition("/")[2]

    def fetch(self) -> Path:
        """The file, downloaded if need be: from `ZOO_DATA_MIRROR` if that is set."""
        name, mirror = self.path.name, os.environ.get("ZOO_DATA_MIRROR")
        url = f"{mirror.rstrip('/')}/{name}" if mirror else self.url
        pooch.get_logger().setLevel("WARNING")
        store = pooch.create(self.path.parent, "", registry={name: None}, urls={name: url}, retry_if_failed=_RETRIES)
        columns = (BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn())
        with Progress(name, *columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            downloader = pooch.HTTPDownloader(
                progressbar=_Bar(progress),
                chunk_size=1 << 20,
                timeout=_TIMEOUT_SECONDS,
                headers={"User-Agent": f"transformer-zoo/{zoo.__version__}", "Accept-Encoding": "identity"},
            )
            try:
                return Path(store.fetch(name, downloader=downloader))
            except (OSError, ValueError) as error:
                raise DownloadError(
                    f"{url} could not be downloaded in {_RETRIES + 1} tries: {error}. "
                    f"If you can get the file another way, put it at {self.path}."
                ) from None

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


class _Bar:
    """The little of tqdm's interface that pooch uses."""

    total = 0

    def __init__(self, progress: Progress) -> None:
        self._progress, self._task = progress, progress.add_task("", total=None)

    def update(self, size: int) -> None:
        self._progress.update(self._task, advance=size, total=self.total or None)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        """The bar closes with its `Progress`."""
