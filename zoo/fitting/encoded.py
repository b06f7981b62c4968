"""Pairs of token ids, held flat so that they can be memory-mapped."""

import collections
import dataclasses

import numpy as np

from zoo.sequences import Sequences
from zoo.settings.architecture import Architecture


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

    def for_planning(self, architecture: Architecture) -> "EncodedCorpus":
        """With the lengths that fill a batch's rows. In a decoder alone, both sides of a pair share one."""
        if architecture.stacks == "both":
            return self
        joined = Sequences(self.targets.ids[:0], architecture.tokens_read(self.sources.lengths, self.targets.lengths))
        return dataclasses.replace(self, sources=joined, targets=joined)
