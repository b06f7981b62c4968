"""The record of a run: a JSON-lines log and, if asked for, TensorBoard events."""

import contextlib
import json
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.extras import require

LOG_FILE = "log.jsonl"
Entry = dict[str, Any]


def read_log(path: Path) -> list[Entry]:
    entries = []
    for line in path.read_bytes().splitlines():
        with contextlib.suppress(ValueError):  # a run that was killed, or is writing now, may leave half a line
            entries.append(json.loads(line))
    return [entry for entry in entries if isinstance(entry, dict) and "step" in entry]


class Record:
    """Appends entries that each have a `step`. Entries after `start`, which a resumed run repeats, are dropped."""

    def __init__(self, folder: Path, start: int, *, tensorboard: bool) -> None:
        self.path = folder / LOG_FILE
        earlier = read_log(self.path) if start and self.path.exists() else []
        self.entries = [entry for entry in earlier if entry["step"] <= start]
        with storage.atomic_file(self.path) as file:
            file.writelines(json.dumps(entry).encode() + b"\n" for entry in self.entries)
        self._events = None
        if tensorboard:
            summary = require("tensorboard.summary", extra="tensorboard", purpose="--tensorboard")
            self._events = summary.Writer(str(folder / "tensorboard"))

    def add(self, step: int, **values: Any) -> None:
        self.entries.append({"step": step, **values})
        with self.path.open("a") as file:
            file.write(json.dumps(self.entries[-1]) + "\n")
        if self._events is not None:
            for name, value in values.items():
                if isinstance(value, int | float):
                    self._events.add_scalar(name, value, step)
            self._events.flush()

    def close(self) -> None:
        if self._events is not None:
            self._events.close()
