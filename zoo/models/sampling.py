"""Decoding with one of KerasHub's samplers."""

from typing import Any

import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.data.batching import group_by_length
from zoo.data.encoded import Ids, Sequences

_MAX_ROWS = 32
_MAX_TOKENS = 2000


def sample(task: Any, sources: Ids, limits: list[int], banned: np.ndarray) -> Ids:
    """One sampled target for each source, with its end token unless it reached its limit."""
    results: Ids = [[] for _ in sources]
    sequences, end_id = Sequences.of(sources), task.preprocessor.tokenizer.end_token_id
    for rows in group_by_length(sequences.lengths.tolist(), _MAX_TOKENS, _MAX_ROWS):
        drawn = _sample_batch(task, *sequences.padded(rows, 0), max(limits[row] for row in rows), banned)
        for row, ids in zip(rows, drawn, strict=True):
            ids = ids[: limits[row]]
            results[row] = ids[: ids.index(end_id) + 1] if end_id in ids else ids
    return results


def _sample_batch(task: Any, ids: np.ndarray, mask: np.ndarray, limit: int, banned: np.ndarray) -> Ids:
    backbone, tokenizer = task.backbone, task.preprocessor.tokenizer
    penalty = ops.convert_to_tensor(np.maximum(banned, -1e9))

    # Samplers copy, reorder and revisit their cache as they please, so it holds the encoder's output alone.
    def decode(prompt: Tensor, source: Any) -> Tensor:
        return backbone.decode(prompt[:, :-1], ops.ones_like(prompt[:, :-1], "bool"), *source)

    def next_logits(prompt: Tensor, source: Any, index: Tensor) -> Any:
        hidden = ops.take(decode(prompt, source), ops.minimum(index, limit) - 1, axis=1)
        return ops.cast(backbone.logits(hidden), "float32") + penalty, hidden, source

    source = (ops.stop_gradient(backbone.encode(ids, mask)), ops.convert_to_tensor(mask))
    prompt = ops.full((len(ids), limit + 1), tokenizer.start_token_id, "int32")
    drawn = task.sampler(
        next=next_logits,
        prompt=prompt,
        cache=source,
        index=1,
        stop_token_ids=[tokenizer.end_token_id],
        hidden_states=ops.pad(decode(prompt, source), ((0, 0), (0, 1), (0, 0))),
        model=task,
    )
    return ops.convert_to_numpy(drawn)[:, 1:].tolist()
