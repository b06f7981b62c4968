"""Hands a checkpoint's tensors to a backbone, each once, so that whatever is left at the end is known to be unused."""

import hashlib
import re
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from zoo.errors import PresetError, ZooWarning
from zoo.importers.stored import Stored
from zoo.layers.foreign_names import Named, torch_name


class Tables(NamedTuple):
    """The three token tables, and which of them are one."""

    source: Stored
    target: Stored
    output: Stored
    share_embeddings: bool
    tie_output: bool

    def options(self) -> dict[str, Any]:
        """What they mean for the backbone."""
        return {
            "share_embeddings": self.share_embeddings,
            "tie_output": self.tie_output,
            "decoder_vocabulary_size": None if self.share_embeddings else self.target.shape[0],
        }


class Weights:
    def __init__(self, tensors: dict[str, Stored], where: object) -> None:
        self.tensors, self.where = tensors, where

    def take(self, name: str) -> Stored:
        if name not in self.tensors:
            raise PresetError(f"The weights in {self.where} lack the tensor {name}.")
        return self.tensors.pop(name)

    def rename(self, pattern: str, replacement: str) -> None:
        """For a family whose files name one tensor in several ways."""
        self.tensors = {re.sub(pattern, replacement, name): stored for name, stored in self.tensors.items()}

    def take_tables(self, shared: str, source: str, target: str, output: str, *, tied: bool | None = None) -> Tables:
        """A file may keep any copies of a tied table. `tied` is the config's word on the output, if it is trusted."""
        if tied is False and output not in self.tensors:
            raise PresetError(f"The weights in {self.where} lack the tensor {output}, though it is not tied.")
        found = {name: self.take(name) for name in {shared, source, target, output} & self.tensors.keys()}
        if not found:
            self.take(shared)
        orders = (source, shared, target, output), (target, shared, output, source), (output, target, shared, source)
        names = [next(name for name in order if name in found) for order in orders]
        digests = {name: _digest(found[name]) if len(set(names)) > 1 else "" for name in set(names)}
        first, second, third = (digests[name] for name in names)
        if tied and third != second:
            message = (
                f"{output} in {self.where} differs from the token table. tie_word_embeddings is true, so it is "
                "taken for a stale copy and passed over; to use it, set that to false in config.json."
            )
            warnings.warn(message, ZooWarning, stacklevel=2)
        source_table, target_table, output_table = (found[name] for name in names)
        return Tables(
            source_table, target_table, output_table, first == second, third == second if tied is None else tied
        )

    def _read(self, variable: Any, stored: Stored, name: str, *, transpose: bool = False) -> np.ndarray:
        expected = tuple(variable.shape)[:: -1 if transpose else 1]
        if stored.shape != expected:
            raise PresetError(f"{name} in {self.where} has shape {stored.shape}, but its config implies {expected}.")
        return np.require(stored.read().T if transpose else stored.read(), "float32", ["C_CONTIGUOUS", "WRITEABLE"])

    def assign(self, variable: Any, stored: Stored, name: str) -> None:
        variable.assign(self._read(variable, stored, name))

    def fill(self, layers: Named) -> None:
        for layer_name, layer in layers:
            for variable in layer.weights:
                name = torch_name(layer_name, variable)
                variable.assign(self._read(variable, self.take(name), name, transpose=True))

    def fill_tables(self, backbone: Any, tables: Tables) -> None:
        source = backbone.token_embedding
        target = getattr(backbone, "decoder_embedding", source)
        source.fill(source.embeddings, self._read(source.embeddings, tables.source, "The source embedding"))
        if not tables.share_embeddings:
            target.fill(target.embeddings, self._read(target.embeddings, tables.target, "The target embedding"))
        if not tables.tie_output:
            variable = target.output_embeddings
            target.fill(variable, self._read(variable, tables.output, "The output projection"))

    def check_all_used(self, leftovers: Iterable[str] = ()) -> None:
        if unused := sorted(set(self.tensors) - set(leftovers)):
            listed = ", ".join(unused[:5])
            raise PresetError(f"The weights in {self.where} hold tensors that have no place here: {listed}.")


def _digest(stored: Stored) -> str:
    """Tables are compared by this, so that only one is in memory."""
    return f"{stored.shape}{hashlib.sha256(np.ascontiguousarray(stored.read()).view('u1').data).hexdigest()}"
