"""Chooses the pairs of a corpus that are worth training on."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from zoo.corpora.reading import Pair
from zoo.messages import say

_CHUNK = 10_000


def choose(
    pairs: Callable[[], Iterable[Pair]], faults: dict[str, np.ndarray], model: Any, share: float
) -> tuple[np.ndarray, dict[str, int]]:
    """Which pairs to keep, and how many go for each reason. A pair with several faults counts for the first.

    With a model, `share` of the rest go too. For a translator they are those whose targets have the lowest
    log-probability a token, and for an encoder those whose two sides' vectors are the least alike.
    """
    is_kept, dropped = np.ones(len(faults["empty"]), bool), {}
    for name, marked in faults.items():
        dropped[name] = int(np.sum(is_kept & marked))
        is_kept &= ~marked
    if model is not None:
        rows = np.flatnonzero(is_kept)
        scores = np.fromiter(_scores(itertools.compress(pairs(), is_kept), model, len(rows)), "float32")
        too_long, scored = rows[np.isnan(scores)], np.argsort(scores, kind="stable")[: np.sum(~np.isnan(scores))]
        unlikely = rows[scored[: round(share * len(scored))]]
        dropped |= {"too_long": len(too_long), "unlikely": len(unlikely)}
        is_kept[too_long] = is_kept[unlikely] = False
    return is_kept, dropped


def _scores(pairs: Iterator[Pair], model: Any, total: int) -> Iterator[float]:
    """NaN for a pair that is too long for the model."""
    judge, done = _cosines if model.recipe.task == "embedding" else _likelihoods, 0
    while chunk := list(itertools.islice(pairs, _CHUNK)):
        yield from judge(model, *zip(*chunk, strict=True))
        done += len(chunk)
        say(f"Scored {done:,} of {total:,} pairs.")


def _likelihoods(model: Any, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
    engine, sides = model.engine(), model.preprocessor.encode_pairs(sources, targets)
    lengths = engine.architecture.tokens_read(*(np.array(list(map(len, side))) for side in sides))
    fits = lengths <= engine.architecture.within_limit(model.recipe.max_length)
    scores = np.full(len(sources), np.nan)
    scores[fits] = [
        log_probs.mean() for log_probs in engine.log_probs(*(list(itertools.compress(side, fits)) for side in sides))
    ]
    return scores


def _cosines(model: Any, *sides: Sequence[str]) -> np.ndarray:
    lengths = np.max([list(map(len, model.preprocessor.encode_sources(side))) for side in sides], axis=0)
    fits = lengths <= (model.backbone.architecture.length_limit or model.recipe.max_length)
    sources, targets = (model.embed(list(itertools.compress(side, fits))) for side in sides)
    scores = np.full(len(fits), np.nan)
    scores[fits] = np.sum(sources * targets, axis=1)
    return scores
