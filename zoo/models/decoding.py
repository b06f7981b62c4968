"""Runs a backbone for search and for scoring."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.backends import Tensor, backend
from zoo.data.batching import Batch, group_by_length
from zoo.data.encoded import Ids, Sequences
from zoo.models.backbone import TransformerBackbone
from zoo.models.best_tokens import best_tokens
from zoo.optimization import SmoothedCrossEntropy
from zoo.search.beam import Finished, beam_search
from zoo.search.guides import Guide

# Bounds on one batch, counted over all beams. Where sizes are rounded up, a larger batch would be mostly blank.
_MAX_ROWS, _MAX_TOKENS = (256, 12_000) if backend.STATIC_SHAPES else (512, 20_000)


def _room(size: int, smallest: int, factor: int) -> int:
    """`size` itself, or where each shape compiles anew, the next of a few sizes."""
    if not backend.STATIC_SHAPES:
        return size
    return smallest if size <= smallest else _room(size, smallest * factor, factor)


class Runner:
    """A backbone's compiled inference functions. They follow changes to the weights."""

    def __init__(self, backbone: TransformerBackbone) -> None:
        self.backbone = backbone
        self._dense = [layer for layer in backbone._flatten_layers() if isinstance(layer, keras.layers.Dense)]
        self._built_for = self._variants()
        self.encode = backend.inference(backbone, self._encode)
        self.select = backend.inference(backbone, _select)
        self._log_probs = backend.inference(backbone, self._target_log_probs)
        self._steps: dict[int, Callable[..., Any]] = {}

    def _variants(self) -> list[Any]:
        return [(layer.lora_enabled, layer.quantization_mode) for layer in self._dense]

    @property
    def is_current(self) -> bool:
        """LoRA and quantising change which weights there are."""
        return self._built_for == self._variants()

    def search(
        self, sources: Ids, limits: list[int], guide: Callable[..., Guide], *, beam_size: int, **options: Any
    ) -> list[list[Finished]]:
        """`beam_search` for each source. `guide` makes a batch's `Guide` from its sources and limits."""
        results: list[list[Finished]] = [[] for _ in sources]
        sequences = Sequences.of(sources)
        for rows in group_by_length(sequences.lengths.tolist(), _MAX_TOKENS // beam_size, _MAX_ROWS // beam_size):
            most = [limits[row] for row in rows]
            step = _CachedStep(self, *sequences.padded(rows, 0), guide([sources[row] for row in rows], most))
            found = beam_search(step, most, beam_size=beam_size, **options)
            for row, hypotheses in zip(rows, found, strict=True):
                results[row] = hypotheses
        return results

    def log_probs(self, batch: Batch) -> np.ndarray:
        """Each row's summed log-probability."""
        inputs, labels, weights = batch
        return np.sum(ops.convert_to_numpy(self._log_probs(inputs, labels)) * weights, axis=1, dtype="float64")

    def step(self, count: int) -> Callable[..., Any]:
        if count not in self._steps:
            self._steps[count] = backend.inference(self.backbone, lambda *state: self._step(count, *state))
        return self._steps[count]

    def _encode(self, ids: Tensor, mask: Tensor) -> Any:
        decoder = self.backbone.decoder
        return (decoder.project_memory(self.backbone.encode(ids, mask)), mask), decoder.empty_cache(ops.shape(ids)[0])

    def _step(self, count: int, inputs: Tensor, cache: Any, source: Any, banned: Tensor) -> Any:
        """`inputs` has three rows, as each array costs a transfer: the tokens, their parents and their position."""
        tokens, parents, position = inputs[0], inputs[1], inputs[2, 0]
        backbone, room = self.backbone, cache[0][0].shape[2]
        hidden, cache = backbone.decoder.step(
            backbone.decoder_embedding(ops.reshape(tokens, (-1, 1))), position, _select(cache, parents), *source
        )
        if backend.STATIC_SHAPES:
            # The new token takes a blank's room.
            cache = keras.tree.map_structure(lambda past: past[:, :, -room:], cache)
        logits = ops.cast(backbone.logits(ops.squeeze(hidden, 1)), "float32")
        return *best_tokens(logits, banned, count), cache

    def _target_log_probs(self, inputs: dict[str, Tensor], labels: Tensor) -> Tensor:
        hidden = self.backbone(inputs)["decoder_sequence_output"]
        return -SmoothedCrossEntropy(0.0).from_factors(labels, *self.backbone.decoder_embedding.logit_factors(hidden))


def _select(tensors: Any, rows: Tensor) -> Any:
    return keras.tree.map_structure(lambda tensor: backend.take_rows(tensor, rows), tensors)


class _CachedStep:
    """The `Step` of one batch. The encoder runs once, and a sentence's beams share its keys and values."""

    def __init__(self, runner: Runner, ids: np.ndarray, mask: np.ndarray, guide: Guide) -> None:
        self.runner, self.guide = runner, guide
        self.slots, self.beams = _room(len(ids), 1, 4), 1
        length = runner.backbone.architecture.within_limit(_room(ids.shape[1], 16, 2))
        padding = ((0, self.slots - len(ids)), (0, length - ids.shape[1]))
        self.source, self.cache = runner.encode(np.pad(ids, padding), np.pad(mask, padding))
        self._banned: tuple[Any, Tensor] = (None, None)

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        alive, beams, position = prefixes.shape
        slots = _room(alive, 1, 4)
        if slots != self.slots or sentences[-1] != alive - 1:
            self.source = self.runner.select(self.source, _filled(sentences, slots))
        if backend.STATIC_SHAPES:
            self._make_room(position + 1)
        rows = _filled(sentences[:, None] * self.beams + parents, slots * beams)
        tokens, banned = self.guide(sentences, parents, prefixes)
        tokens = _filled(tokens, slots * beams)
        if 1 < len(banned) < len(tokens):
            banned = np.pad(banned, ((0, len(tokens) - len(banned)), (0, 0)))
        if backend.STATIC_SHAPES and slots * beams != self.slots * self.beams:
            # Resizing apart from the step spares compiling it for each pair of sizes.
            self.cache, rows = self.runner.select(self.cache, rows), np.arange(len(rows), dtype="int32")
        self.slots, self.beams = slots, beams
        if banned is not self._banned[0]:
            self._banned = (banned, ops.convert_to_tensor(banned))

        state = (np.stack([tokens, rows, np.full_like(rows, position)]), self.cache, self.source, self._banned[1])
        log_probs, ids, self.cache = self.runner.step(count)(*state)
        log_probs, ids = (ops.convert_to_numpy(x)[: alive * beams].reshape(alive, beams, -1) for x in (log_probs, ids))
        return log_probs, ids

    def _make_room(self, length: int) -> None:
        room = _room(length, 32, 2)
        room = min(room, self.runner.backbone.architecture.attention_window or room)
        if (missing := room - self.cache[0][0].shape[2]) > 0:
            blank = ((0, 0), (0, 0), (missing, 0), (0, 0))
            self.cache = keras.tree.map_structure(lambda past: ops.pad(past, blank), self.cache)


def _filled(values: np.ndarray, size: int) -> np.ndarray:
    """The values in one row, then zeros up to `size`."""
    row = np.zeros(size, "int32")
    row[: values.size] = values.ravel()
    return row
