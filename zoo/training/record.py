"""The record of a run: a JSON-lines log and, if asked for, TensorBoard events."""

import json
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.extras import require


class Record:
    """Appends entries that each have a `step`. Entries after `start`, which a resumed run repeats, are dropped."""

    def __init__(self, folder: Path, start: int, *, tensorboard: bool) -> None:
        self.path = folder / "log.jsonl"
        self.entries = [entry for entry in self._read() if entry["step"] <= start]
        with storage.atomic_file(self.path) as file:
            file.writelines(json.dumps(entry).encode() + b"\n" for entry in self.entries)
        self._events = None
        if tensorboard:
            summary = require("tensorboard.summary", extra="tensorboard", purpose="--tensorboard")
            self._events = summary.Writer(str(folder / "tensorboard"))

    def _read(self) -> list[dict[str, Any]]:
        entries = []
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            try:
                entries.append(json.loads(line))
            except ValueError:  # a killed run may leave half a line
                continue
        return entries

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
