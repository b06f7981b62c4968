"""A Hugging Face model folder: its config, and its tensors as plain arrays."""

import pickle
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
import safetensors.numpy

from zoo import storage
from zoo.errors import PresetError, ZooWarning
from zoo.extras import require
from zoo.importers.hub import WEIGHT_FILES


class Checkpoint:
    """Hands out each tensor once, so that whatever is left at the end is known to be unused."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = storage.read_json(folder / "config.json", PresetError)
        self._tensors: dict[str, np.ndarray] | None = None

    @property
    def tensors(self) -> dict[str, np.ndarray]:
        if self._tensors is None:
            self._tensors = {name: array for path in self._weight_files() for name, array in _read(path).items()}
        return self._tensors

    def file(self, name: str) -> Path:
        if Path(name).name != name or not (self.folder / name).is_file():
            raise PresetError(f"{self.folder} has no file {name}.")
        return self.folder / name

    def _weight_files(self) -> list[Path]:
        name = next((name for name in WEIGHT_FILES if (self.folder / name).exists()), None)
        if name is None:
            raise PresetError(f"{self.folder} has no weights: expected one of {', '.join(WEIGHT_FILES)}.")
        if not name.endswith(".json"):
            return [self.folder / name]
        shards = storage.read_json(self.folder / name, PresetError).get("weight_map", {}).values()
        return [self.file(shard) for shard in sorted(set(shards))]

    def setting(self, key: str, default: Any = ...) -> Any:
        value = self.config.get(key)
        if value is None and default is ...:
            raise PresetError(f"{self.folder / 'config.json'} lacks {key}.")
        return default if value is None else value

    def choice(self, key: str, default: Any, supported: Iterable[Any]) -> Any:
        """A setting that must be one that we can honour."""
        value, supported = self.setting(key, default), list(supported)
        if value not in supported:
            raise PresetError(
                f"{self.folder / 'config.json'} has {key}={value!r}, which cannot be converted; "
                f"supported: {', '.join(map(repr, supported))}."
            )
        return value

    def take(self, name: str) -> np.ndarray:
        if name not in self.tensors:
            raise PresetError(f"The weights in {self.folder} lack the tensor {name}.")
        return self.tensors.pop(name)

    def take_tables(
        self, shared: str, source: str, target: str, output: str, *, tied: bool | None = None
    ) -> tuple[np.ndarray, ...]:
        """The three token tables. A file may keep any copies of a tied one; equal ones come as one object.

        `tied` says whether the output is the target's table, where a config can be trusted with that.
        """
        if tied is False and output not in self.tensors:
            raise PresetError(
                f"The weights in {self.folder} lack the tensor {output}, and tie_word_embeddings is false."
            )
        found = {name: self.tensors.pop(name, None) for name in (shared, source, target, output)}
        tables: list[np.ndarray] = []
        for names in (
            (source, shared, target, output),
            (target, shared, output, source),
            (output, target, shared, source),
        ):
            table = next((found[name] for name in names if found[name] is not None), None)
            if table is None:
                raise PresetError(f"The weights in {self.folder} lack the tensor {shared}.")
            tables.append(next((other for other in tables[::-1] if np.array_equal(other, table)), table))
        if tied and tables[2] is not tables[1]:
            message = (
                f"{output} in {self.folder} differs from the token table. tie_word_embeddings is true, so it is "
                "taken for a stale copy and passed over; to use it, set that to false in config.json."
            )
            warnings.warn(message, ZooWarning, stacklevel=2)
        if tied is not None:
            tables[2] = tables[1] if tied else tables[2].view()
        return tuple(tables)

    def assign(self, variable: Any, value: np.ndarray, name: str) -> None:
        if value.shape != tuple(variable.shape):
            raise PresetError(
                f"{name} has shape {value.shape}, but {self.folder / 'config.json'} implies {variable.shape}."
            )
        variable.assign(value.astype("float32"))

    def fill(self, layer: Any, prefix: str) -> None:
        """Fills a projection or a norm from torch's `weight` and `bias`."""
        for variable in layer.weights:
            name = f"{prefix}.{'bias' if variable.name in ('bias', 'beta') else 'weight'}"
            self.assign(variable, self.take(name).T, name)

    def fill_tables(self, backbone: Any, tables: tuple[np.ndarray, ...]) -> None:
        self.assign(backbone.token_embedding.embeddings, tables[0], "The source embedding")
        self.assign(backbone.decoder_embedding.embeddings, tables[1], "The target embedding")
        if not backbone.tie_output:
            self.assign(backbone.decoder_embedding.output_embeddings, tables[2], "The output projection")

    def check_all_used(self, leftovers: Iterable[str]) -> None:
        if unused := sorted(set(self.tensors) - set(leftovers)):
            raise PresetError(
                f"The weights in {self.folder} hold tensors that have no place here: {', '.join(unused[:5])}."
            )


def _read(path: Path) -> dict[str, np.ndarray]:
    if path.suffix == ".safetensors":
        try:
            return safetensors.numpy.load_file(path)
        except safetensors.SafetensorError as error:
            raise PresetError(f"{path} is damaged: {error}.") from None
    torch = require("torch", extra="torch", purpose=f"Reading {path.name}")
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        return {name: tensor.detach().float().numpy() for name, tensor in state.items()}
    except (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, OSError):
        raise PresetError(f"{path} is damaged, or holds more than tensors; nothing else is loaded from it.") from None
