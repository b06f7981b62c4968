"""The `Step` that beam search takes over one batch: the decoder, with its cache."""

from typing import Any

import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.decoding.compiled import CompiledBackbone
from zoo.decoding.guides import Guide
from zoo.decoding.search_cache import SearchCache

_SMALL_BATCH_TOKENS = 1024


class CachedStep:
    """The encoder runs once, and a sentence's beams share its keys and values.

    The tensors have a row for each sentence. A finished one keeps its row, as a blank, until shrinking them pays.
    """

    def __init__(self, compiled: CompiledBackbone, ids: np.ndarray, mask: np.ndarray, guide: Guide, beams: int) -> None:
        self.compiled, self.guide, self.beams = compiled, guide, beams
        ids, mask = self._padded(ids), self._padded(mask)
        self.source = compiled.encode(ids, mask)
        self.size = len(ids)
        self.rows = np.arange(self.size)  # of the sentences that are still searched
        self.cache = SearchCache(compiled, self.size, beams, steps=self._room_for(1))
        self._banned: np.ndarray | None = None
        self._banned_tensor: Tensor = None

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        log_probs, ids = self._advance(sentences, parents, prefixes, count)
        return log_probs, ids

    def log_probs(self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        """The same step, for every token: `(sentences, beams, vocabulary)`."""
        return self._advance(sentences, parents, prefixes, None)[0]

    def _advance(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray, count: int | None
    ) -> list[np.ndarray]:
        _, live_beams, position = prefixes.shape
        self._keep(sentences)
        tokens, banned = self.guide(sentences, parents, prefixes)
        self.cache.make_room(self._room_for(position + 1))
        self.cache.follow(self._in_rows(parents, "int32"), position)
        outputs, self.cache.layers = self.compiled.step(count, self.cache.sharing)(
            self.cache.layers,
            self._in_rows(tokens, "int32"),
            np.array(position, "int32"),
            self.cache.ancestors,
            self.source,
            self._as_tensor(banned, parents.shape),
        )
        return [ops.convert_to_numpy(x).reshape(self.size, self.beams, -1)[self.rows, :live_beams] for x in outputs]

    def _keep(self, sentences: np.ndarray) -> None:
        self.rows = self.rows[sentences]
        if (size := self._size_for(len(self.rows))) < self.size:
            kept = np.resize(self.rows, size).astype("int32")
            self.source = self.compiled.select_source(self.source, kept)
            self.cache.keep(kept)
            self.size, self.rows = size, np.arange(len(self.rows))

    def _padded(self, source: np.ndarray) -> np.ndarray:
        architecture: Any = self.compiled.backbone.architecture
        rows, length = self._shape_for(*source.shape)
        return np.pad(source, ((0, rows - len(source)), (0, architecture.within_limit(length) - source.shape[1])))

    def _shape_for(self, sentences: int, length: int) -> tuple[int, int]:
        """A CPU makes and keeps kernels for each new shape, and in a small batch that costs more than blanks do."""
        return sentences, _multiple_of_8(length) if sentences * length <= _SMALL_BATCH_TOKENS else length

    def _size_for(self, sentences: int) -> int:
        return sentences if sentences <= self.size * 7 / 8 else self.size

    def _room_for(self, steps: int) -> int:
        return _multiple_of_8(steps)

    def _in_rows(self, values: np.ndarray, dtype: str) -> np.ndarray:
        """The live beams' values in their places, and zeros for the blanks."""
        whole = np.zeros((self.size, self.beams, *values.shape[2:]), dtype)
        whole[self.rows, : values.shape[1]] = values
        return whole

    def _as_tensor(self, banned: np.ndarray, live_shape: tuple[int, ...]) -> Tensor:
        """Most guides ban the same at each step, and then it goes to the device once."""
        if banned is not self._banned:
            self._banned = banned
            if len(banned) > 1:
                banned = self._in_rows(banned.reshape(*live_shape, -1), "float32").reshape(self.size * self.beams, -1)
            self._banned_tensor = ops.convert_to_tensor(banned)
        return self._banned_tensor


class FixedShapeStep(CachedStep):
    """Where each shape is compiled or recorded: every size is rounded up to one of a few, and filled with blanks."""

    def _shape_for(self, sentences: int, length: int) -> tuple[int, int]:
        return self._size_for(sentences), _power_of_two(length, smallest=16)

    def _size_for(self, sentences: int) -> int:
        return 1 if sentences == 1 else _power_of_two(sentences, smallest=4)

    def _room_for(self, steps: int) -> int:
        return _power_of_two(steps, smallest=32)


def _multiple_of_8(size: int) -> int:
    return size + -size % 8


def _power_of_two(size: int, *, smallest: int) -> int:
    return max(smallest, 1 << (size - 1).bit_length())
