"""A file that gives each piece its id, as `vocab.json` does."""

from pathlib import Path

from zoo import storage
from zoo.errors import PresetError

_SPECIAL = ("<pad>", "</s>", "<unk>")


class Numbering:
    """The pieces in the order of their ids, and the file's bytes, to save it again."""

    def __init__(self, path: Path) -> None:
        self.ids = storage.read_json(path, PresetError)
        if set(map(str, self.ids.values())) != set(map(str, range(len(self.ids)))) or set(_SPECIAL) - set(self.ids):
            raise PresetError(f"{path} must number its pieces from 0 without gaps, and hold {', '.join(_SPECIAL)}.")
        self.pieces = tuple(sorted(self.ids, key=self.ids.__getitem__))
        self.file = path.read_bytes()
