"""Where the zoo keeps things, and writes that never leave half a result behind."""

import contextlib
import ctypes
import hashlib
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import platformdirs

PARTIAL = ".partial"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def home() -> Path:
    """The folder of saved presets, converted models and downloaded corpora."""
    return Path(os.environ.get("ZOO_HOME") or platformdirs.user_data_dir("transformer-zoo")).expanduser()


def _sibling(path: Path, suffix: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{suffix}")


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` only once it is whole and on disk."""
    path = path.resolve()
    staged = _sibling(path, PARTIAL)
    try:
        with _named_as(path):
            file = staged.open("wb")
        with file:
            if path.exists():  # first, so that a private file's new text is never open to others
                shutil.copymode(path, staged)
            yield file
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    finally:
        with contextlib.suppress(OSError):
            staged.unlink()


@contextlib.contextmanager
def _named_as(path: Path) -> Iterator[None]:
    """An error names the user's path, not that of our hidden file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def check_writable(folder: Path) -> None:
    """Raises now what `atomic_folder` would."""
    with _named_as(folder):
        probe = _sibling(folder.resolve(), PARTIAL)
        probe.mkdir()
    probe.rmdir()


@contextlib.contextmanager
def atomic_folder(path: Path, outdated: Sequence[str] = ()) -> Iterator[Path]:
    """A folder that takes the place of `path` once it is whole. Other entries stay, unless they are `outdated`."""
    path = path.resolve()
    staged = _sibling(path, PARTIAL)
    staged.mkdir()
    try:
        yield staged
        if not path.exists():
            staged.rename(path)
            return
        for entry in path.iterdir():
            if not (os.path.lexists(staged / entry.name) or any(map(entry.match, outdated))):
                if entry.is_dir() and not entry.is_symlink():
                    shutil.copytree(entry, staged / entry.name, symlinks=True, copy_function=_link)
                else:
                    _link(entry, staged / entry.name)
        shutil.copymode(path, staged)
        _swap(staged, path)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _link(source: str | Path, destination: str | Path) -> None:
    try:
        os.link(source, destination, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(source, destination, follow_symlinks=False)


def _swap(first: Path, second: Path) -> None:
    """One step on Linux. Elsewhere, a kill between two renames leaves `second` under a name that ends in `.old`."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if rename and rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0:
        return
    old = second.rename(_sibling(second, ".old"))
    try:
        first.rename(second)
    finally:
        old.rename(first if second.exists() else second)


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def write_json(path: Path, value: Any) -> None:
    with atomic_file(path) as file:
        file.write(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")


def read_json(path: Path, error: type[Exception]) -> dict[str, Any]:
    """The JSON object in `path`; anything else raises `error`, with the file's name."""
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise error(f"{path} is missing.") from None
    except (OSError, ValueError, RecursionError) as cause:
        raise error(f"{path} cannot be read as JSON: {cause}.") from None
    if not isinstance(value, dict):
        raise error(f"{path} should hold a JSON object, but holds a {type(value).__name__}.")
    return value
