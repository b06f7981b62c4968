"""Decoding with one of KerasHub's samplers."""

import math
from typing import Any

import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.decoding.engine import Finished
from zoo.sequences import Ids, Sequences, group_by_length
from zoo.settings.recipe import Recipe

_MOST_ROWS = 32
_MOST_TOKENS = 2000


class SamplerEngine:
    """Draws one translation with the task's sampler. A sampler gives no scores, so they are NaN."""

    def __init__(self, task: Any) -> None:
        self.task, self.backbone, self.tokenizer = task, task.backbone, task.preprocessor.tokenizer
        self.architecture = self.backbone.architecture
        self.length_limit = self.architecture.length_limit
        penalty = np.zeros(self.architecture.target_vocabulary_size, "float32")
        penalty[task.banned_token_ids()] = -1e9
        self.penalty = ops.convert_to_tensor(penalty)

    def check_length(self, length: int) -> None:
        self.architecture.check_length(length)

    def log_probs(self, sources: Ids, targets: Ids) -> list[float]:
        return self.task.engine().log_probs(sources, targets)

    def search(
        self, sources: Ids, limits: list[int], recipe: Recipe, n_best: int, start: list[int]
    ) -> list[list[Finished]]:
        results: list[list[Finished]] = [[] for _ in sources]
        sequences, end_id = Sequences.of(sources), self.tokenizer.end_token_id
        for rows in group_by_length(sequences.lengths.tolist(), _MOST_TOKENS, _MOST_ROWS):
            drawn = self._draw(*sequences.padded(rows, 0), max(limits[row] for row in rows), start)
            for row, ids in zip(rows, drawn, strict=True):
                ids = ids[: limits[row]]
                if end_id in ids:
                    ids = ids[: ids.index(end_id) + 1]
                results[row] = [Finished(ids, math.nan, math.nan)]
        return results

    def _draw(self, ids: np.ndarray, mask: np.ndarray, limit: int, start: list[int]) -> Ids:
        # Samplers copy, reorder and revisit their cache as they please, so it holds the encoder's output alone.
        source = (ops.stop_gradient(self.backbone.encode(ids, mask)), ops.convert_to_tensor(mask))
        given = [self.tokenizer.start_token_id, *start]
        row = np.array(given + [self.tokenizer.pad_token_id] * (limit + 1 - len(given)), "int32")
        prompt = ops.convert_to_tensor(np.tile(row, (len(ids), 1)))
        drawn = self.task.sampler(
            next=self._next_logits,
            prompt=prompt,
            cache=source,
            index=len(given),
            mask=ops.convert_to_tensor(
                np.tile(np.arange(len(row)) < len(given), (len(ids), 1))
            ),  # the end may start it
            stop_token_ids=[self.tokenizer.end_token_id],
            hidden_states=ops.pad(self._decode(prompt, source), ((0, 0), (0, 1), (0, 0))),
            model=self.task,
        )
        return ops.convert_to_numpy(drawn)[:, 1:].tolist()

    def _decode(self, prompt: Tensor, source: Any) -> Tensor:
        return self.backbone.decode(prompt[:, :-1], ops.ones_like(prompt[:, :-1], "bool"), *source)

    def _next_logits(self, prompt: Tensor, source: Any, index: Tensor) -> Any:
        last = ops.minimum(index, ops.shape(prompt)[1] - 1) - 1
        hidden = ops.take(self._decode(prompt, source), last, axis=1)
        return ops.cast(self.backbone.logits(hidden), "float32") + self.penalty, hidden, source
