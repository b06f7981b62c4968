"""The `Step` that beam search takes over one batch: the decoder, with its cache."""

import keras
import numpy as np
from keras import ops

from zoo.backends import Tensor, backend
from zoo.decoding.compiled import CompiledBackbone
from zoo.decoding.guides import Guide
from zoo.decoding.work import is_read_alone
from zoo.layers.cache import KeysValues
from zoo.sequences import padded_to

# Beams that share a row of the cache all attend to one another's slots. More than so many get a row each.
_MOST_SHARING = 8
_SMALL_BATCH_TOKENS = 1024


class CachedStep:
    """The source, or a decoder's prompt, is read once. A sentence's beams share its keys and values.

    The tensors have a row for each sentence. A finished one keeps its row, as a blank, until shrinking them pays.
    Where each shape is compiled, every size is rounded up to a power of two.
    """

    def __init__(self, compiled: CompiledBackbone, ids: np.ndarray, mask: np.ndarray, guide: Guide, beams: int) -> None:
        self.compiled, self.guide, self.beams = compiled, guide, beams
        self.sharing = beams if beams <= _MOST_SHARING else 1
        self.few_shapes = len(ids) <= backend.FIXED_SHAPES_UP_TO
        self.size = self._size_for(len(ids))
        self.rows = np.arange(self.size)  # of the sentences that are still searched
        needed = max(1, ids.shape[1])
        width = compiled.backbone.architecture.source_width(needed, self._width_for(len(ids), needed))
        source = self._read(padded_to(ids, self.size, width), padded_to(mask, self.size, width), len(ids))
        rows = self.size * beams // self.sharing
        self.state = compiled.backbone.decoder.start(
            *source, rows=rows, length=self._cache_length_for(1), beams=self.sharing
        )
        self.first_slot = int(self.state.length)  # a prompt has the slots before it
        self._banned: np.ndarray | None = None
        self._banned_tensor: Tensor = None

    def _read(self, ids: np.ndarray, mask: np.ndarray, count: int) -> tuple[list[KeysValues], Tensor]:
        """The rows after the first `count` are blanks."""
        if self.size == 1 or not is_read_alone(self.compiled.backbone.architecture, ids.shape[1]):
            return self.compiled.read(ids, mask)
        each = [self.compiled.read(ids[row : row + 1], mask[row : row + 1]) for row in range(count)]
        return keras.tree.map_structure(lambda *rows: ops.concatenate(rows), *each, *each[:1] * (self.size - count))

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
        banned, parents = self._as_tensor(banned, parents.shape), self._in_rows(parents, "int32")
        if self.sharing < self.beams:  # each beam's row is copied from its parent's
            self._take_cache_rows(np.arange(self.size)[:, None] * self.beams + parents)
            parents = np.zeros_like(parents)
        slots = self.first_slot + self._cache_length_for(position + 1) * self.sharing
        if (missing := slots - self.state.ancestors.shape[2]) > 0:
            self.state = self.state.with_more_room(missing)
        state = self.state._replace(length=np.array(self.first_slot + position * self.sharing, "int32"))
        step = self.compiled.step(count, self.sharing)
        outputs, self.state = step(state, self._in_rows(tokens, "int32"), parents, banned)
        return [ops.convert_to_numpy(x).reshape(self.size, self.beams, -1)[self.rows, :live_beams] for x in outputs]

    def _keep(self, sentences: np.ndarray) -> None:
        self.rows = self.rows[sentences]
        size = self._size_for(len(self.rows))
        if size <= self.size * 7 / 8:
            kept, rows_each = np.resize(self.rows, size).astype("int32"), self.beams // self.sharing
            self._take_cache_rows(kept[:, None] * rows_each + np.arange(rows_each))
            memory, mask = self.compiled.select_source((self.state.memory, self.state.memory_mask), kept)
            self.state = self.state._replace(memory=memory, memory_mask=mask)
            self.size, self.rows = size, np.arange(len(self.rows))

    def _take_cache_rows(self, rows: np.ndarray) -> None:
        state = self.state
        cached, ancestors = self.compiled.select_cache((state.cached, state.ancestors), rows.ravel().astype("int32"))
        self.state = state._replace(cached=cached, ancestors=ancestors)

    def _size_for(self, sentences: int) -> int:
        return _power_of_two(sentences, smallest=4) if self.few_shapes and sentences > 1 else sentences

    def _width_for(self, sentences: int, length: int) -> int:
        if self.few_shapes:
            return _power_of_two(length, smallest=16)
        # A CPU makes and keeps kernels for each new shape, and in a small batch that costs more than blanks do.
        return _multiple_of_8(length) if sentences * length <= _SMALL_BATCH_TOKENS else length

    def _cache_length_for(self, steps: int) -> int:
        return _power_of_two(steps, smallest=32) if self.few_shapes else _multiple_of_8(steps)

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


def _multiple_of_8(size: int) -> int:
    return size + -size % 8


def _power_of_two(size: int, *, smallest: int) -> int:
    return max(smallest, 1 << (size - 1).bit_length())
