"""A Hugging Face model folder: its configs and its weights."""

from pathlib import Path
from typing import Any

from zoo import storage
from zoo.errors import PresetError
from zoo.importers.config import Config
from zoo.importers.hub import WEIGHT_FILES
from zoo.importers.pickles import read_pickle
from zoo.importers.stored import Stored, safetensors_in
from zoo.importers.weights import Weights


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = Config(storage.read_json(folder / "config.json", PresetError), folder / "config.json")
        self.tokenizer_config = Config(self.json("tokenizer_config.json"), folder / "tokenizer_config.json")

    @property
    def generation_config(self) -> Config:
        """Older models keep these settings in their config."""
        name = "generation_config.json"
        return Config(self.json(name), self.folder / name) if self.has(name) else self.config

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def file(self, name: str) -> Path:
        if Path(name).name != name or not self.has(name):
            raise PresetError(f"{self.folder} has no file {name}.")
        return self.folder / name

    def json(self, name: str) -> dict[str, Any]:
        """The object in a file that may be absent."""
        return storage.read_json(self.folder / name, PresetError) if self.has(name) else {}

    def weights(self) -> Weights:
        name = next(filter(self.has, WEIGHT_FILES), None)
        if name is None:
            raise PresetError(f"{self.folder} has no weights: expected one of {', '.join(WEIGHT_FILES)}.")
        names = sorted(set(self.json(name).get("weight_map", {}).values())) if name.endswith(".json") else [name]
        return Weights({key: one for name in names for key, one in _tensors(self.file(name)).items()}, self.folder)


def _tensors(path: Path) -> dict[str, Stored]:
    if path.suffix == ".safetensors":
        return safetensors_in(path)
    state = read_pickle(path)
    if not isinstance(state, dict) or not all(isinstance(tensor, Stored) for tensor in state.values()):
        raise PresetError(f"{path} holds more than tensors; nothing is loaded from it.")
    return state
