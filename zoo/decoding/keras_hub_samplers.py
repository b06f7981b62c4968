"""Decoding with one of KerasHub's samplers."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops
from keras_hub import samplers

from zoo.backends import Tensor
from zoo.decoding.engine import Engine, Finished, Request
from zoo.sequences import Ids, Sequences, group_by_length
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import Sampling

_MOST_ROWS = 32
_MOST_TOKENS = 2000


def sampler_engine(task: Any) -> tuple[Engine, Sampling]:
    """The samplers that only draw tokens become our own sampling, which has the cache. Others run as they are."""
    sampler = task.sampler
    if type(sampler) is samplers.GreedySampler:
        return task.engine(), Sampling(top_k=1)
    if type(sampler) not in (samplers.RandomSampler, samplers.TopKSampler, samplers.TopPSampler):
        return SamplerEngine(task), Sampling()
    seed = int(keras.random.randint((), 0, 2**31 - 1, seed=sampler.seed_generator))
    top_k, top_p = getattr(sampler, "k", None), getattr(sampler, "p", 1)
    if top_p <= 0:  # KerasHub keeps the likeliest token in any case
        return task.engine(), Sampling(top_k=1)
    return task.engine(), Sampling(temperature=sampler.temperature, top_k=top_k, top_p=min(top_p, 1), seed=seed)


class SamplerEngine:
    """Draws with the task's sampler, without the cache. A sampler gives no scores, so they are NaN."""

    def __init__(self, task: Any) -> None:
        self.task, self.backbone, self.tokenizer = task, task.backbone, task.preprocessor.tokenizer
        engine = task.engine()
        self.architecture, self.length_limit = engine.architecture, engine.length_limit
        self.check_length, self.search = engine.check_length, engine.search
        self.log_probs, self.alignment_weights = engine.log_probs, engine.alignment_weights
        penalty = np.zeros(self.architecture.target_vocabulary_size, "float32")
        penalty[task.banned_token_ids()] = -1e9
        self.penalty = ops.convert_to_tensor(penalty)

    def sample(self, requests: list[Request], recipe: Recipe, sampling: Sampling) -> list[Finished]:
        results, end_id = {}, self.tokenizer.end_token_id
        for rows in group_by_length([len(request.source) for request in requests], _MOST_TOKENS, _MOST_ROWS):
            for row, ids in zip(rows, self._draw([requests[row] for row in rows]), strict=True):
                ids = ids[: requests[row].limit]
                if end_id in ids:
                    ids = ids[: ids.index(end_id) + 1]
                results[row] = Finished(ids, math.nan, math.nan)
        return [results[row] for row in range(len(requests))]

    def _draw(self, requests: list[Request]) -> Ids:
        rows, pad_id = np.arange(len(requests)), self.tokenizer.pad_token_id
        ids, mask = Sequences.of([request.source for request in requests]).padded(rows, 0)
        # Samplers copy, reorder and revisit their cache as they please, so it holds the encoder's output alone.
        source = (ops.stop_gradient(self.backbone.encode(ids, mask)), ops.convert_to_tensor(mask))
        given = Sequences.of([[self.tokenizer.start_token_id, *request.start.ids] for request in requests])
        starts, is_given = given.padded(rows, pad_id)
        room = ((0, 0), (0, max(request.limit for request in requests) + 1 - starts.shape[1]))
        prompt = ops.convert_to_tensor(np.pad(starts, room, constant_values=pad_id))
        drawn = self.task.sampler(
            next=self._next_logits,
            prompt=prompt,
            cache=source,
            index=int(given.lengths.min()),
            mask=ops.convert_to_tensor(np.pad(is_given, room)),  # the end token may be the start token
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
