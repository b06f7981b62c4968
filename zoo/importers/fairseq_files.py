"""Finds a fairseq model's files, in a folder or an archive. Nothing here needs a framework."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from zoo.errors import PresetError

ARCHIVES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
_CODES = ("bpecodes", "code", "codes", "bpe.codes", "codes.bpe")
_DICTIONARY = re.compile(r"dict\.([\w-]+)\.txt")


def is_wanted(member: str) -> bool:
    """Whether a file of an archive may be one of them."""
    name = PurePosixPath(member).name
    return not name.startswith(".") and bool(name.endswith(".pt") or name in _CODES or _DICTIONARY.fullmatch(name))


def holds_fairseq(path: Path) -> bool:
    return path.suffix == ".pt" if path.is_file() else any(path.glob("*.pt"))


class FairseqFiles(NamedTuple):
    model: Path
    dictionaries: dict[str, Path]
    codes: Path

    @classmethod
    def at(cls, path: Path, name: object) -> "FairseqFiles":
        """`path` is a folder, or one of its checkpoints. Errors call it `name`."""
        folder, models = (path.parent, [path]) if path.is_file() else (path, sorted(path.glob("*.pt")))
        models = [model for model in models if model.name in ("model.pt", "checkpoint_best.pt")][-1:] or models
        if len(models) != 1:
            listed = ", ".join(model.name for model in models) or "no model.pt"
            raise PresetError(f"{name} holds {listed}; give the path of one checkpoint, in an unpacked folder.")
        dictionaries = {
            match[1]: file for file in sorted(folder.iterdir()) if (match := _DICTIONARY.fullmatch(file.name))
        }
        codes = next((folder / codes_name for codes_name in _CODES if (folder / codes_name).is_file()), None)
        if not dictionaries or not codes:
            lacking = "the BPE codes, as bpecodes" if dictionaries else "the dictionaries, as dict.en.txt and the like"
            raise PresetError(f"{name} lacks {lacking}; put them beside {models[0].name}.")
        return cls(models[0], dictionaries, codes)
