"""Pairs of token ids, held flat so that they can be memory-mapped."""

import collections
import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from zoo.sequences import Ids, Sequences

# From sources and targets to their ids, each with its end token.
PairEncoder = Callable[[Sequence[str], Sequence[str]], tuple[Ids, Ids]]


@dataclasses.dataclass
class EncodedCorpus:
    """Encoded pairs, with a count for each reason that others were left out. `parts` has a mix's sizes."""

    sources: Sequences
    targets: Sequences
    weights: np.ndarray | None = None
    left_out: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    parts: list[int] = dataclasses.field(default_factory=list)

    def __len__(self) -> int:
        return len(self.sources)

    def report(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        return f"{len(self):,} pairs kept; left out: {reasons or 'none'}."


def encode_for_training(
    sources: Sequence[str], targets: Sequence[str], encode: PairEncoder, max_length: int, weights: np.ndarray | None
) -> EncodedCorpus:
    """Encodes the pairs, without those that have an empty side or too many tokens."""
    source_ids, target_ids = encode(sources, targets)
    left_out: collections.Counter[str] = collections.Counter()
    kept = []
    for index, (source, target) in enumerate(zip(sources, targets, strict=True)):
        if not (source.strip() and target.strip()):
            left_out["with an empty side"] += 1
        elif max(len(source_ids[index]), len(target_ids[index])) > max_length:
            left_out[f"over {max_length} tokens (max_length)"] += 1
        else:
            kept.append(index)
    return EncodedCorpus(
        Sequences.of([source_ids[index] for index in kept]),
        Sequences.of([target_ids[index] for index in kept]),
        None if weights is None else weights[kept],
        left_out,
    )
