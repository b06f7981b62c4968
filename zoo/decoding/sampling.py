"""Sampling, as a greedy search whose step offers one token, drawn at random."""

import collections
import zlib

import numpy as np

from zoo.decoding.beam import WholeStep
from zoo.sequences import Ids
from zoo.settings.sampling import Sampling

_BLOCK = 128


def generators_for(sources: Ids, seed: int | None) -> list[np.random.Generator]:
    """A source's numbers depend on the seed, its ids, and how often it has come before; not on its neighbours."""
    entropy, seen = np.random.SeedSequence(seed).entropy, collections.Counter[int]()
    generators = []
    for ids in sources:
        source = zlib.crc32(np.ascontiguousarray(ids, getattr(ids, "dtype", "<i4")).data)
        generators.append(np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(source, seen[source]))))
        seen[source] += 1
    return generators


class SampledStep:
    """The token comes with the model's own log-probability, whatever the temperature."""

    def __init__(self, step: WholeStep, sampling: Sampling, generators: list[np.random.Generator]) -> None:
        self.step, self.sampling, self.generators = step, sampling, generators

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        self.generators = [self.generators[sentence] for sentence in sentences]
        log_probs = self.step.log_probs(sentences, parents, prefixes)
        rows = zip(log_probs[:, 0], self.generators, strict=True)
        tokens = np.array([draw(row, self.sampling, generator) for row, generator in rows], "int32")[:, None, None]
        return np.take_along_axis(log_probs, tokens, axis=-1), tokens


def draw(log_probs: np.ndarray, sampling: Sampling, generator: np.random.Generator) -> int:
    """A token that the limits bar is drawn again from the likelier ones. That is exact, and needs no sorting."""
    weights = np.exp((log_probs - log_probs.max()) / np.float32(sampling.temperature))  # the likeliest has 1
    left, total = weights, weights.sum()
    while True:
        token = _in_proportion(left, generator)
        if not weights[token] < 1 or not (sampling.top_k or sampling.top_p or sampling.epsilon):
            return token
        is_likelier = weights > weights[token]
        left = weights * is_likelier
        in_top_k = not sampling.top_k or np.count_nonzero(is_likelier) < sampling.top_k
        in_top_p = not sampling.top_p or left.sum() < sampling.top_p * total
        if in_top_k and in_top_p and weights[token] >= (sampling.epsilon or 0) * total:
            return token


def _in_proportion(weights: np.ndarray, generator: np.random.Generator) -> int:
    """First a block of tokens and then one of it, so that few random numbers are needed."""
    first = _BLOCK * _race(np.add.reduceat(weights, np.arange(0, len(weights), _BLOCK)), generator)
    return first + _race(weights[first : first + _BLOCK], generator)


def _race(weights: np.ndarray, generator: np.random.Generator) -> int:
    """The Gumbel-max trick. With a running sum, the rounding of another batch size would often change the winner."""
    return int(np.argmax(weights / generator.standard_exponential(len(weights))))
