"""The `Step` that beam search takes over one batch: the decoder, with its cache."""

from typing import Any

import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.decoding.compiled import CompiledBackbone
from zoo.decoding.guides import Guide


class CachedStep:
    """The encoder runs once, and a sentence's beams share its keys and values."""

    cache_grows = True

    def __init__(self, compiled: CompiledBackbone, ids: np.ndarray, mask: np.ndarray, guide: Guide) -> None:
        self.compiled, self.guide = compiled, guide
        self.source, self.cache = compiled.encode(ids, mask)
        # The cache has a row for each beam of each slot, and a slot holds one sentence.
        self.slots, self.beams = len(ids), 1
        self._banned: np.ndarray | None = None
        self._banned_tensor: Tensor = None

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        alive, beams, position = prefixes.shape
        slots = self._slots_for(alive)
        if slots != self.slots or sentences[-1] != alive - 1:
            self.source = self.compiled.select(self.source, _filled(sentences, slots))
        parent_rows = self._prepare_cache(_filled(sentences[:, None] * self.beams + parents, slots * beams), position)
        self.slots, self.beams = slots, beams

        tokens, banned = self.guide(sentences, parents, prefixes)
        inputs = np.stack([_filled(tokens, slots * beams), parent_rows, np.full_like(parent_rows, position)])
        step = self.compiled.step(count, cache_grows=self.cache_grows)
        log_probs, ids, self.cache = step(inputs, self.cache, self.source, self._as_tensor(banned))
        log_probs, ids = (ops.convert_to_numpy(x)[: alive * beams].reshape(alive, beams, -1) for x in (log_probs, ids))
        return log_probs, ids

    def _slots_for(self, sentences: int) -> int:
        return sentences

    def _prepare_cache(self, parent_rows: np.ndarray, position: int) -> np.ndarray:
        """The row of the cache that each hypothesis goes on from."""
        return parent_rows

    def _as_tensor(self, banned: np.ndarray) -> Tensor:
        """Most guides ban the same at each step, and then it goes to the device once."""
        if banned is not self._banned:
            blanks = 0 if len(banned) == 1 else self.slots * self.beams - len(banned)
            self._banned = banned
            self._banned_tensor = ops.convert_to_tensor(np.pad(banned, ((0, blanks), (0, 0))) if blanks else banned)
        return self._banned_tensor


class FixedShapeStep(CachedStep):
    """Where each shape is compiled or recorded: every size is rounded up to one of a few, and filled with blanks."""

    cache_grows = False

    def __init__(self, compiled: CompiledBackbone, ids: np.ndarray, mask: np.ndarray, guide: Guide) -> None:
        self.architecture: Any = compiled.backbone.architecture
        length = self.architecture.within_limit(_rounded_up(ids.shape[1], smallest=16, factor=2))
        padding = ((0, self._slots_for(len(ids)) - len(ids)), (0, length - ids.shape[1]))
        super().__init__(compiled, np.pad(ids, padding), np.pad(mask, padding), guide)

    def _slots_for(self, sentences: int) -> int:
        return _rounded_up(sentences, smallest=1, factor=4)

    def _prepare_cache(self, parent_rows: np.ndarray, position: int) -> np.ndarray:
        length = _rounded_up(position + 1, smallest=32, factor=2)
        length = min(length, self.architecture.attention_window or length)
        if (missing := length - self.cache[0].keys.shape[2]) > 0:
            self.cache = [layer.after_blanks(missing) for layer in self.cache]
        if len(parent_rows) == self.slots * self.beams:
            return parent_rows
        # Resizing apart from the step spares compiling it for each pair of sizes.
        self.cache = self.compiled.select(self.cache, parent_rows)
        return np.arange(len(parent_rows), dtype="int32")


def _rounded_up(size: int, *, smallest: int, factor: int) -> int:
    rounded = smallest
    while rounded < size:
        rounded *= factor
    return rounded


def _filled(values: np.ndarray, size: int) -> np.ndarray:
    """The values in one row, then zeros up to `size`."""
    row = np.zeros(size, "int32")
    row[: values.size] = values.ravel()
    return row
