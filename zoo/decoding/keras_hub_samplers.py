"""Decoding with one of KerasHub's samplers."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops
from keras_hub import samplers

from zoo.backends import Tensor
from zoo.decoding.engine import Engine, Finished, Request
from zoo.decoding.keras_engine import KerasEngine
from zoo.sequences import Ids, Sequences, group_by_length
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import Sampling

_MOST_ROWS = 32
_MOST_TOKENS = 2000


def sampler_engine(task: Any, engine: KerasEngine) -> tuple[Engine, Sampling]:
    """The samplers that only draw tokens become our own sampling, which has the cache. Others run as they are."""
    sampler = task.sampler
    if type(sampler) is samplers.GreedySampler:
        return engine, Sampling(top_k=1)
    if type(sampler) not in (samplers.RandomSampler, samplers.TopKSampler, samplers.TopPSampler):
        return SamplerEngine(task, engine), Sampling()
    seed = int(keras.random.randint((), 0, 2**31 - 1, seed=sampler.seed_generator))
    top_k, top_p = getattr(sampler, "k", None), getattr(sampler, "p", 1)
    if top_p <= 0:  # KerasHub keeps the likeliest token in any case
        return engine, Sampling(top_k=1)
    return engine, Sampling(temperature=sampler.temperature, top_k=top_k, top_p=min(top_p, 1), seed=seed)


class SamplerEngine:
    """Draws with the task's sampler, without the cache. A sampler gives no scores, so they are NaN."""

    def __init__(self, task: Any, engine: KerasEngine) -> None:
        self.task, self.backbone, self.preprocessor = task, task.backbone, engine.preprocessor
        self.architecture, self.length_limit = engine.architecture, engine.length_limit
        self.check_lengths, self.search = engine.check_lengths, engine.search
        self.log_probs, self.alignment_weights = engine.log_probs, engine.alignment_weights
        banned = self.preprocessor.banned_logits(self.architecture.target_vocabulary_size)
        self.penalty = ops.convert_to_tensor(np.maximum(banned, np.float32(-1e9)))

    def sample(self, requests: list[Request], recipe: Recipe, sampling: Sampling) -> list[Finished]:
        results, ends = {}, set(self.preprocessor.end_token_ids)
        for rows in group_by_length([len(request.source) for request in requests], _MOST_TOKENS, _MOST_ROWS):
            for row, ids in zip(rows, self._draw([requests[row] for row in rows]), strict=True):
                ids = ids[: requests[row].limit]
                length = next((place + 1 for place, token in enumerate(ids) if token in ends), len(ids))
                results[row] = Finished(ids[:length], math.nan, math.nan)
        return [results[row] for row in range(len(requests))]

    def _draw(self, requests: list[Request]) -> Ids:
        rows, sources = np.arange(len(requests)), [request.source for request in requests]
        # Samplers copy, reorder and revisit their cache as they please, so it holds the encoder's output alone.
        source: tuple[Tensor, ...] = ()
        heads = sources
        if self.architecture.stacks == "both":
            padded = map(ops.convert_to_tensor, self.preprocessor.padded_sources(Sequences.of(sources), rows))
            memory, mask = self.backbone.encode_with_mask(*padded)
            source = (ops.stop_gradient(memory), mask)
            heads = [[token] for token in self.preprocessor.first_inputs(sources)]
        each = list(zip(heads, requests, strict=True))
        given = Sequences.of([[*head, *request.start.ids] for head, request in each])
        starts, is_given = given.padded(rows, 0)
        room = ((0, 0), (0, max(len(head) + request.limit for head, request in each) - starts.shape[1]))
        prompt = ops.convert_to_tensor(np.pad(starts, room))
        drawn = self.task.sampler(
            next=self._next_logits,
            prompt=prompt,
            cache=source,
            index=int(given.lengths.min()),
            mask=ops.convert_to_tensor(np.pad(is_given, room)),  # the end token may be the start token
            stop_token_ids=self.preprocessor.end_token_ids or None,
            hidden_states=ops.pad(self._decode(prompt, source), ((0, 0), (0, 1), (0, 0))),
            model=self.task,
        )
        return [ids[len(head) :] for ids, head in zip(ops.convert_to_numpy(drawn).tolist(), heads, strict=True)]

    def _decode(self, prompt: Tensor, source: Any) -> Tensor:
        return self.backbone.decode(prompt[:, :-1], ops.ones_like(prompt[:, :-1], "bool"), *source)

    def _next_logits(self, prompt: Tensor, source: Any, index: Tensor) -> Any:
        last = ops.minimum(index, ops.shape(prompt)[1] - 1) - 1
        hidden = ops.take(self._decode(prompt, source), last, axis=1)
        return ops.cast(self.backbone.logits(hidden), "float32") + self.penalty, hidden, source
