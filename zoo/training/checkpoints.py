"""Numbered files of arrays: recovery checkpoints, and the snapshots that are averaged.

Each is a NumPy `.npz`, whose checksums show damage and which holds no code.
"""

import json
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from zoo import storage
from zoo.errors import TrainingError, ZooWarning

FORMAT_VERSION = 1
_HEADER = "header.json"
_DAMAGE = (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile)


class DamagedError(TrainingError):
    """A file is not whole."""


class StepFiles:
    """A folder of files, each with the values of some variables at one step."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, step: int) -> Path:
        return self.folder / f"step-{step:08d}.npz"

    def steps(self) -> list[int]:
        return sorted(int(path.stem.removeprefix("step-")) for path in self.folder.glob(f"step-{'[0-9]' * 8}.npz"))

    def keep(self, steps: Iterable[int]) -> None:
        for step in set(self.steps()) - set(steps):
            self.path(step).unlink()

    def write(self, step: int, variables: Sequence[Any], state: dict[str, Any] | None = None) -> None:
        """Writes one variable at a time, so that memory holds no second copy of the model."""
        header = {"format_version": FORMAT_VERSION, "count": len(variables), "state": state}
        try:
            with storage.atomic_file(self.path(step)) as file, zipfile.ZipFile(file, "w") as archive:
                archive.writestr(_HEADER, json.dumps(header))
                for index, variable in enumerate(variables):
                    value = ops.convert_to_numpy(variable)
                    if not np.isfinite(value).all():
                        raise TrainingError(f"{variable.path} is not finite at step {step:,}, so the run stops.")
                    with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, value, allow_pickle=False)
        except OSError as error:
            raise TrainingError(f"{self.path(step)} cannot be written: {error.strerror}.") from error

    def header(self, step: int) -> dict[str, Any]:
        """The file's header, once all of the file is known to be whole."""
        try:
            with zipfile.ZipFile(self.path(step)) as archive:
                if member := archive.testzip():
                    raise ValueError(f"bad checksum in {member}")
                header = json.loads(archive.read(_HEADER))
                for index in range(header["count"]):
                    archive.getinfo(f"{index}.npy")
        except _DAMAGE as error:
            raise DamagedError(f"{self.path(step)} is damaged ({error}).") from None
        if header.get("format_version") != FORMAT_VERSION:
            raise TrainingError(
                f"{self.path(step)} has format_version {header.get('format_version')!r}, "
                f"but this release reads {FORMAT_VERSION}."
            )
        return header

    def values(self, step: int, variables: Sequence[Any]) -> Iterator[np.ndarray]:
        with np.load(self.path(step), allow_pickle=False) as archive:
            for index, variable in enumerate(variables):
                fits = len(archive) == len(variables) + 1 and (value := archive[str(index)]).shape == variable.shape
                if not fits:
                    raise TrainingError(f"{self.path(step)} belongs to another model: {variable.path} does not fit.")
                yield value

    def restore(self, step: int, variables: Sequence[Any]) -> None:
        for variable, value in zip(variables, self.values(step, variables), strict=True):
            variable.assign(value)

    def newest_whole(self) -> tuple[int, dict[str, Any]] | None:
        """The step and state of the newest file that is not damaged."""
        for step in reversed(self.steps()):
            try:
                return step, self.header(step)["state"]
            except DamagedError as error:
                warnings.warn(f"{error} It is passed over.", ZooWarning, stacklevel=2)
        if self.steps():
            raise TrainingError(f"Every checkpoint in {self.folder} is damaged. Delete them to start again.")
        return None
