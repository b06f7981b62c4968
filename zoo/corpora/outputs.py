"""The files that commands write: compressed as their names say, and never over someone's work."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import IO, Literal

from xopen import xopen

from zoo import storage
from zoo.errors import ConfigError

_COMPRESSIONS: dict[str, Literal["gz", "xz", "bz2", "zst"]] = {".gz": "gz", ".xz": "xz", ".bz2": "bz2", ".zst": "zst"}


def extension_of(path: PurePath) -> str:
    """That of the content: `.po` for `app.PO.gz`."""
    suffixes = [suffix for suffix in map(str.lower, path.suffixes) if suffix not in (*_COMPRESSIONS, ".zip")]
    return suffixes[-1] if suffixes else ""


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device."""
    return path.exists() and not path.is_file()


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir():
        raise ConfigError(f"The output {path} is a folder.")
    if path.suffix.lower() == ".zip":
        raise ConfigError(f"The output {path} cannot be a zip archive; end its name with {', '.join(_COMPRESSIONS)}.")
    if path.is_file() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ConfigError(f"The output {path} would overwrite the input.")


def refuse_to_replace(path: Path) -> None:
    if has_content(path):
        raise ConfigError(f"{path} exists already. Choose another output, or give --overwrite to replace it.")


@contextlib.contextmanager
def output_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears only once it is whole. A pipe or a device is written to as it is."""
    with path.open("wb") if is_stream(path) else storage.atomic_file(path) as file:
        if compression := _COMPRESSIONS.get(path.suffix.lower()):
            with xopen(file, "wb", format=compression, threads=0) as compressed:
                yield compressed
        else:
            yield file
