"""A run's folder: one run at a time, and always the same run."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from zoo import storage
from zoo.errors import TrainingError

FORMAT_VERSION = 1
STARTING_WEIGHTS = "the starting weights (SHA-256)"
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
    """How `identity` differs from that of the run in `folder`. A setting that the older run lacks is no difference."""
    saved = storage.read_json(folder / "run.json", TrainingError)
    if saved.get("format_version") != FORMAT_VERSION:
        raise TrainingError(
            f"{folder / 'run.json'} has format_version {saved.get('format_version')!r}, "
            f"but this release reads {FORMAT_VERSION}."
        )
    return [
        f"{key} was {saved[key]!r} and is now {now!r}" for key, now in identity.items() if saved.get(key, now) != now
    ]


def started_from(folder: Path, weights: Path) -> bool:
    """Whether `folder` holds a run that fine-tunes this file of weights."""
    path = folder / "run.json"
    return path.is_file() and storage.read_json(path, TrainingError).get(STARTING_WEIGHTS) == storage.fingerprint(
        weights
    )


def claim(folder: Path, identity: dict[str, Any]) -> None:
    """Makes `folder` this run's. It refuses to go on from checkpoints that other settings or data made."""
    if not (folder / "run.json").exists():
        for name in (*_OWN, "preset"):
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
