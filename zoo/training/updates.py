"""A run's batches, and the account that is kept of each update."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from zoo.fitting.batch_plan import BatchPlan
from zoo.fitting.batcher import Batcher
from zoo.fitting.batches import Batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.training.cost import training_flops


class Account(NamedTuple):
    """Of one update, or summed over several. `places` and `tokens` count both sides, with padding and without."""

    targets: int
    tokens: int
    places: int
    flops: float
    summed_loss: float = 0.0
    seconds: float = 0.0

    @classmethod
    def total(cls, accounts: Iterable["Account"]) -> "Account":
        return cls(*map(sum, zip(*accounts, strict=True)))

    @property
    def loss(self) -> float:
        return self.summed_loss / self.targets

    @property
    def tokens_per_second(self) -> float:
        return self.targets / self.seconds

    @property
    def padding(self) -> float:
        return 1 - self.tokens / self.places


def batches_of(
    batcher: Batcher, corpus: EncodedCorpus, plan: BatchPlan, steps: range
) -> Iterator[tuple[Batch, Account]]:
    for step in steps:
        pairs = plan.pairs(step)
        batch = batcher.of_pairs(corpus, pairs, plan.shape)
        sources, targets = (int(side.lengths[pairs].sum()) for side in (corpus.sources, corpus.targets))
        flops = training_flops(batcher.architecture, len(pairs), sources, targets)
        tokens = sources + targets - (len(pairs) if batcher.architecture.stacks == "decoder" else 0)
        slots = sum(mask.size for name, mask in batch[0].items() if name.endswith("padding_mask"))
        yield batch, Account(targets, tokens, slots, flops)
