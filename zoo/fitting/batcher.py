"""The one batcher: from whatever `fit` or `train.py` is given to micro-batches of ids, in NumPy."""

import dataclasses
import functools
import itertools
import random
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from zoo.backends import tf_values
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.fitting.batch_plan import BatchPlan, RowShape
from zoo.fitting.batches import Batch, map_arrays, round_up, stack_examples, widths_of
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.epochs import Epochs, Layout
from zoo.fitting.inputs import as_array, as_pair_weights, checked_ids, holds_ids, holds_numbers
from zoo.fitting.micro_batches import cut
from zoo.fitting.packing import pack
from zoo.fitting.planner import Planner
from zoo.fitting.streams import Item, Stream, is_stream
from zoo.fitting.unspellable import Unspellable
from zoo.sequences import padded_to
from zoo.settings.architecture import Architecture

_ID_BATCH_SIZE = 32  # Keras's default
# A stream of single examples is shuffled and batched so many at a time.
_POOL = 10_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Batcher:
    """Makes batches for one model. `max_length` is given for training, which leaves longer pairs out.

    A compiler needs `few_shapes`. If the model `may_pack`, a whole corpus then gets one; all else is rounded up.
    Without `tokens_at_once` a batch is not cut, and its arrays are `(rows, width)`.
    """

    preprocessor: Any
    architecture: Architecture
    replicas: int
    tokens_at_once: int | None
    batch_tokens: int
    least_batches: int = 1
    batch_size: int | None = None
    max_length: int | None = None
    truncate_sources: bool = False
    training: bool = False
    shuffle: bool = False
    seed: int = 0
    few_shapes: bool = False
    may_pack: bool = False

    def __post_init__(self) -> None:
        for name, value in (("batch_tokens", self.batch_tokens), ("batch_size", self.batch_size)):
            if value is not None and value < 1:
                raise ConfigError(f"{name} must be above 0, but is {value}.")

    def batch(self, x: Any, y: Any = None, sample_weight: Any = None) -> Batch:
        """One batch of text or ids, checked and cut."""
        if holds_ids(x):
            return self._for_devices(checked_ids(x, y, sample_weight, self.architecture))
        sources, targets = self._text_preprocessor().pairs(x, y)
        corpus = self.preprocessor.encode_corpus(sources, targets, sample_weight)
        if self.training and self.preprocessor.tokenizer.unknown_token_id in corpus.targets.ids:
            Unspellable(self.preprocessor.tokenizer).add(targets).warn()
        return self.of_pairs(corpus, np.arange(len(corpus)))

    def of_pairs(self, corpus: EncodedCorpus, pairs: np.ndarray, shape: RowShape | None = None) -> Batch:
        """With a `shape` they are packed into it, and otherwise each has a row."""
        batch = self.preprocessor.batch(corpus, pairs)
        if shape is None or not self.may_pack:
            return self._for_devices(batch)
        return self._cut(pack(batch, shape), few_shapes=False)

    def as_one_batch(self, x: Any, y: Any = None, sample_weight: Any = None) -> Epochs:
        batch = self.batch(x, y, sample_weight)
        return Epochs(lambda _: [batch], 1, self._layout())

    def epochs(self, x: Any, y: Any = None, sample_weight: Any = None, *, replay: bool = False) -> Epochs:
        """The batches of any input of `fit`. With `replay`, a generator's items are kept for later epochs."""
        if not is_stream(x, y):
            return self._of_ids(x, y, sample_weight) if holds_ids(x) else self._of_text(x, y, sample_weight)
        if y is not None or sample_weight is not None:
            raise ConfigError("A Dataset or a generator holds its own targets and weights; do not pass them beside it.")
        texts_alone = getattr(self.preprocessor, "takes_texts_alone", False)
        stream = Stream(x, shuffle=self.shuffle, replay=replay, texts_alone=texts_alone)
        if stream.is_batched:
            return Epochs(lambda _: itertools.starmap(self.batch, stream), stream.count, self._layout(), x)
        is_text = stream.holds_text and not self.architecture.source_embedding  # arrays may not stack
        if is_text and tf_values.is_dataset(x) and stream.count:
            return self._of_text(*Item.of(tf_values.datasets().columns(x), texts_alone))
        if stream.holds_text and stream.count:
            return self._of_text(*_columns(list(stream)))
        return Epochs(functools.partial(self._pooled, stream), None, self._layout(), x)

    def _of_text(self, x: Any, y: Any, sample_weight: Any) -> Epochs:
        corpus = self._encoded(x, y, sample_weight)
        if not len(corpus):
            raise CorpusError(f"There is nothing to use: {corpus.report()}")
        plan = self._plan(*self._lengths(corpus), packs=self.few_shapes and self.may_pack)
        return Epochs(
            lambda epoch: (self.of_pairs(corpus, pairs, plan.shape) for pairs in plan.epoch(epoch)),
            len(plan),
            self._layout(packed=plan.shape is not None),
        )

    def _of_ids(self, x: Any, y: Any, sample_weight: Any) -> Epochs:
        whole = checked_ids(x, y, sample_weight, self.architecture)
        lengths = np.ones(len(whole[1]), "int32")  # the rows are padded already, so their lengths play no part
        plan = self._plan(lengths, lengths, batch_size=self.batch_size or _ID_BATCH_SIZE)

        def of_rows(rows: np.ndarray) -> Batch:
            return self._for_devices(map_arrays(lambda array: array[rows], whole))

        return Epochs(lambda epoch: map(of_rows, plan.epoch(epoch)), len(plan), self._layout())

    def _pooled(self, stream: Stream, epoch: int) -> Iterator[Batch]:
        """One pass over a stream of single examples."""
        size = _POOL + -_POOL % (self.batch_size or 1)  # a whole number of batches
        items = iter(stream)
        for number in itertools.count():
            if not (pool := list(itertools.islice(items, size))):
                return
            seed = random.Random(f"{self.seed} {epoch} {number}").getrandbits(32)
            batcher = dataclasses.replace(self, seed=seed, least_batches=1 if number else self.least_batches)
            yield from batcher._text_pool(pool) if stream.holds_text else batcher._id_pool(pool)

    def _text_pool(self, pool: list[Item]) -> Iterator[Batch]:
        corpus = self._encoded(*_columns(pool))
        if len(corpus):
            for rows in self._plan(*self._lengths(corpus)).epoch(0):
                yield self.of_pairs(corpus, rows)

    def _id_pool(self, pool: list[Item]) -> Iterator[Batch]:
        examples = []
        for x, y, sample_weight in pool:
            inputs = {name: as_array(value)[None] for name, value in x.items()}
            examples.append(checked_ids(inputs, as_array(y, "int32")[None], sample_weight, self.architecture))
        lengths = np.array(list(map(widths_of, examples)))
        in_tokens = lengths[:, 1] if self.architecture.reads_features else lengths.max(axis=1)
        kept = np.flatnonzero(in_tokens <= (self.max_length or np.inf))
        if len(kept) < len(pool):
            message = f"{len(pool) - len(kept):,} pairs over {self.max_length} tokens (max_length) are left out."
            warnings.warn(message, ZooWarning, stacklevel=2)
        if len(kept):
            for rows in self._plan(*lengths[kept].T).epoch(0):
                yield self._for_devices(stack_examples([examples[row] for row in kept[rows]]))

    def _lengths(self, corpus: EncodedCorpus) -> tuple[np.ndarray, np.ndarray]:
        planned = corpus.for_planning(self.architecture)
        return planned.sources.lengths, planned.targets.lengths

    def _plan(self, sources: np.ndarray, targets: np.ndarray, **changes: Any) -> BatchPlan:
        planner = Planner(self.batch_tokens, self.least_batches, self.batch_size, seed=self.seed, shuffle=self.shuffle)
        return dataclasses.replace(planner, **changes).plan(sources, targets)

    def _encoded(self, x: Any, y: Any, sample_weight: Any) -> EncodedCorpus:
        preprocessor = self._text_preprocessor()
        sources, targets = preprocessor.pairs(x, y)
        if self.max_length is None:
            corpus = preprocessor.encode_corpus(sources, targets, sample_weight)
        else:
            weights = as_pair_weights(sample_weight, len(sources))
            corpus = preprocessor.encode_for_training(
                sources, targets, self.max_length, weights, truncate=self.truncate_sources
            )
            Unspellable(preprocessor.tokenizer).add(targets).warn()
        self._check_widths(*(side.max(initial=0) for side in self._lengths(corpus)))
        if corpus.left_out:
            warnings.warn(corpus.report(), ZooWarning, stacklevel=5)
        return corpus

    def _for_devices(self, batch: Batch) -> Batch:
        """A batch with a row for each pair."""
        self._check_widths(*widths_of(batch))
        return self._cut(self._widened(batch) if self.few_shapes else batch, few_shapes=self.few_shapes)

    def _check_widths(self, source: int, target: int) -> None:
        self.architecture.check_source_length(source)
        self.architecture.check_length(target)

    def _widened(self, batch: Batch) -> Batch:
        """Text gets one width for both sides, which makes for fewer shapes still."""
        (inputs, labels, weights), (source, target) = batch, widths_of(batch)
        if not self.architecture.source_embedding:
            source = target = max(source, target)
        source = self.architecture.source_width(source, round_up(source))
        target, rows = self.architecture.within_limit(round_up(target)), len(labels)
        inputs = {
            name: padded_to(array, rows, source if name.startswith("encoder_") else target)
            for name, array in inputs.items()
        }
        return inputs, padded_to(labels, rows, target), padded_to(weights, rows, target)

    def _cut(self, batch: Batch, *, few_shapes: bool) -> Batch:
        tokens_at_once = self.tokens_at_once or sys.maxsize
        batch = cut(batch, replicas=self.replicas, tokens_at_once=tokens_at_once, few_shapes=few_shapes)
        return batch if self.tokens_at_once else map_arrays(lambda array: array[:, 0], batch)

    def _layout(self, *, packed: bool = False) -> Layout:
        features = self.architecture.input_shapes.get("encoder_features", (None,))[1:]
        return Layout(self.architecture.input_prefixes, 3 if self.tokens_at_once else 2, packed, features)

    def _text_preprocessor(self) -> Any:
        if self.preprocessor is None:
            names = ", ".join(self.architecture.input_dtypes)
            raise CorpusError(f"This model has no preprocessor, so it takes a dict of {names}.")
        self.preprocessor.tokenizer.require_vocabulary()
        return self.preprocessor


def _columns(pairs: list[Item]) -> Item:
    """Single pairs of text, as one batch."""
    sources = [pair.x if holds_numbers(pair.x) else tf_values.to_python(pair.x) for pair in pairs]
    targets = [tf_values.to_python(pair.y) for pair in pairs]
    weights = [1.0 if pair.sample_weight is None else tf_values.to_python(pair.sample_weight) for pair in pairs]
    return Item(sources, targets, np.ravel(weights))
