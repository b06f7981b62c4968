"""Keeps a search's cache: its size, and which of its slots are each beam's own."""

import keras
import numpy as np
from keras import ops

from zoo.decoding.compiled import CompiledBackbone

# Beams that share a row all attend to one another's slots. Beyond so many, that costs more than moving the cache does.
_MOST_SHARING = 8


class SearchCache:
    """`layers` and `ancestors` are as `Decoder.step` takes them. `sharing` beams have one row of each."""

    def __init__(self, compiled: CompiledBackbone, sentences: int, beams: int, *, steps: int) -> None:
        self._compiled, self._beams = compiled, beams
        self._window = compiled.backbone.architecture.attention_window
        self.sharing = beams if beams <= _MOST_SHARING else 1
        rows, steps = sentences * beams // self.sharing, self._within_window(steps)
        self.layers = compiled.backbone.decoder.empty_cache(rows, steps * self.sharing)
        self.ancestors = np.full((rows, self.sharing, steps), -1, "int32")

    def make_room(self, steps: int) -> None:
        if (missing := self._within_window(steps) - self.ancestors.shape[2]) > 0:
            blanks = self._compiled.backbone.decoder.empty_cache(len(self.ancestors), missing * self.sharing)
            self.layers = keras.tree.map_structure(lambda *both: ops.concatenate(both, axis=2), self.layers, blanks)
            self.ancestors = np.pad(self.ancestors, ((0, 0), (0, 0), (0, missing)), constant_values=-1)

    def keep(self, sentences: np.ndarray) -> None:
        rows_each = self._beams // self.sharing
        self._take_rows((sentences[:, None] * rows_each + np.arange(rows_each)).ravel())

    def follow(self, parents: np.ndarray, position: int) -> None:
        """Each beam, `(sentences, beams)`, goes on from its parent, and is about to write its token at `position`."""
        sentences = np.arange(len(parents))[:, None]
        if self.sharing == self._beams:
            self.ancestors = self.ancestors[sentences, parents]
        else:
            self._take_rows((sentences * self._beams + parents).ravel())
        self.ancestors[:, :, position % self.ancestors.shape[2]] = np.arange(self.sharing)

    def _take_rows(self, rows: np.ndarray) -> None:
        self.layers = self._compiled.select_cache(self.layers, rows.astype("int32"))
        self.ancestors = self.ancestors[rows]

    def _within_window(self, steps: int) -> int:
        return steps if self._window is None else min(steps, self._window + 1)
