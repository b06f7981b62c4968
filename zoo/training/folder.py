"""A run's folder: one run at a time, and always the same run."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from zoo import storage
from zoo.errors import TrainingError
from zoo.languages import language_code
from zoo.training.migrations import FORMAT_VERSION, migrated

_OWN = ("corpus", "checkpoints", "snapshots", "best", "log.jsonl", "tensorboard")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds the folder. The lock goes with the process, however that ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise TrainingError(f"{folder} is busy: another run is using it. Give another --output_dir.") from None
    except OSError as error:
        raise TrainingError(f"{folder} cannot be used for the run: {error.strerror}.") from None
    with lock:
        yield


def differences(folder: Path, identity: dict[str, Any]) -> list[str]:
    """How `identity` differs from that of the run in `folder`."""
    saved = storage.read_json(folder / "run.json", TrainingError)
    if saved.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise TrainingError(
            f"{folder / 'run.json'} has format_version {saved.get('format_version')!r}, "
            f"but this release reads 1 to {FORMAT_VERSION}."
        )
    return changed_settings(saved, identity)


def changed_settings(saved: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    """A setting that an older release did not save is no change, and neither is another spelling of a language."""
    saved, changes = migrated(saved), []
    for key, now in settings.items():
        was = saved.get(key, now)
        if was != now and not (key.endswith("_language") and language_code(str(was)) == language_code(now)):
            changes.append(f"{key} was {was!r} and is now {now!r}")
    return changes


def begun_with(folder: Path) -> dict[str, Any]:
    """The settings of the run, or the study of several, in `folder`. Empty until it has a checkpoint to go on from."""
    if (folder / "run.json").is_file() and any(folder.glob("**/checkpoints/*.npz")):
        return migrated(storage.read_json(folder / "run.json", TrainingError))
    return {}


def claim(folder: Path, identity: dict[str, Any]) -> None:
    """Makes `folder` this run's. It refuses to go on from checkpoints that other settings or data made."""
    if not (folder / "run.json").exists():
        for name in (*_OWN, "preset", "table.md", "table.json"):
            if (folder / name).exists():
                raise TrainingError(f"{folder} holds a {name} that no run made there. Give another --output_dir.")
    elif changed := differences(folder, identity):
        if any((folder / "checkpoints").glob("*.npz")) or (folder / "preset").exists():
            raise TrainingError(
                f"{folder} holds a different run: {'; '.join(changed)}. "
                "Use the same settings to go on with it, or another --output_dir."
            )
        for path in (folder / name for name in _OWN):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    for leftover in (*folder.glob(f".*{storage.PARTIAL}"), *folder.glob(f"*/.*{storage.PARTIAL}")):
        shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
    storage.write_json(folder / "run.json", {"format_version": FORMAT_VERSION, **identity})
