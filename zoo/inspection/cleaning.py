"""Chooses the pairs of a corpus that are worth training on."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from zoo.corpora.reading import Pair
from zoo.messages import say

_CHUNK = 10_000


def choose(
    pairs: Callable[[], Iterable[Pair]], faults: dict[str, np.ndarray], model: Any, share: float
) -> tuple[np.ndarray, dict[str, int]]:
    """Which pairs to keep, and how many go for each reason. A pair with several faults counts for the first.

    With a model, `share` of the rest go too: those whose targets have the lowest log-probability a token.
    """
    is_kept, dropped = np.ones(len(faults["empty"]), bool), {}
    for name, marked in faults.items():
        dropped[name] = int(np.sum(is_kept & marked))
        is_kept &= ~marked
    if model is not None:
        rows = np.flatnonzero(is_kept)
        scores = np.fromiter(_likelihoods(itertools.compress(pairs(), is_kept), model, len(rows)), "float32")
        too_long, scored = rows[np.isnan(scores)], np.argsort(scores, kind="stable")[: np.sum(~np.isnan(scores))]
        unlikely = rows[scored[: round(share * len(scored))]]
        dropped |= {"too_long": len(too_long), "unlikely": len(unlikely)}
        is_kept[too_long] = is_kept[unlikely] = False
    return is_kept, dropped


def _likelihoods(pairs: Iterator[Pair], model: Any, total: int) -> Iterator[float]:
    """NaN for a pair that is over the model's `max_length`."""
    engine, done = model.engine(), 0
    longest = engine.architecture.within_limit(model.recipe.max_length)
    while chunk := list(itertools.islice(pairs, _CHUNK)):
        sources, targets = model.preprocessor.encode_pairs(*zip(*chunk, strict=True))
        fits = [max(len(source), len(target)) <= longest for source, target in zip(sources, targets, strict=True)]
        log_probs = iter(engine.log_probs(*(list(itertools.compress(side, fits)) for side in (sources, targets))))
        yield from (next(log_probs).mean() if own else np.nan for own in fits)
        done += len(chunk)
        say(f"Scored {done:,} of {total:,} pairs.")
