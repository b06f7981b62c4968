"""Writes pairs as our reader reads them."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from xopen import xopen

from zoo import storage
from zoo.corpora.lines import one_line
from zoo.corpora.reading import Pair
from zoo.errors import ConfigError

_PACKED = {".gz": "gz", ".xz": "xz", ".bz2": "bz2"}
_NOT_WRITTEN = re.compile(r"\.(csv|json|tmx|xml|sgm|po|xliff|xlf|xlsx|zip|zst)(\.|$)", re.IGNORECASE)


def tsv_line(pair: Pair) -> str:
    """A tab inside a sentence becomes a space."""
    return "\t".join(one_line(side).replace("\t", " ") for side in pair) + "\n"


def output_files(name: str, inputs: Sequence[Path]) -> list[Path]:
    """One file, or two as `SOURCE,TARGET`."""
    paths = [Path(os.path.expanduser(part)) for part in name.split(",")]
    if len(paths) > 2 or len(set(paths)) < len(paths) or any(_NOT_WRITTEN.search(path.name) for path in paths):
        raise ConfigError(f"--output takes a .tsv or .jsonl file, or two files as SOURCE,TARGET, not {name!r}.")
    if any(path.exists() and path.samefile(other) for path in paths for other in inputs):
        raise ConfigError(f"--output={name} would overwrite the input.")
    if any(path.is_dir() for path in paths):
        raise ConfigError(f"--output={name} is a folder.")
    return paths


def write_pairs(paths: Sequence[Path], pairs: Iterable[Pair]) -> None:
    """Whole or not at all. A name's last suffix may ask for compression."""
    with contextlib.ExitStack() as stack:
        raw = [stack.enter_context(storage.atomic_file(path)) for path in paths]
        files = [
            stack.enter_context(xopen(file, "wb", format=_PACKED[path.suffix], threads=0))
            if path.suffix in _PACKED
            else file
            for file, path in zip(raw, paths, strict=True)
        ]
        for source, target in pairs:
            if len(files) == 2:
                lines = [f"{one_line(source)}\n", f"{one_line(target)}\n"]
            elif ".jsonl" in paths[0].name.lower():
                lines = [json.dumps({"source": source, "target": target}, ensure_ascii=False) + "\n"]
            else:
                lines = [tsv_line((source, target))]
            for file, line in zip(files, lines, strict=True):
                file.write(line.encode())
