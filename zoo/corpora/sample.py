"""The text that a vocabulary is learned from."""

import random
from collections.abc import Iterable

from zoo.corpora.reading import Pair

VOCABULARY_SAMPLE = 250_000


def sample_text(pairs: Iterable[Pair], size: int = VOCABULARY_SAMPLE) -> list[str]:
    """Both sides of an even, repeatable sample of the pairs, in one pass."""
    draw, sample = random.Random(0), []
    for seen, pair in enumerate(pairs):
        if seen < size:
            sample.append(pair)
        elif (place := int(draw.random() * (seen + 1))) < size:
            sample[place] = pair
    return [side for pair in sample for side in pair]
