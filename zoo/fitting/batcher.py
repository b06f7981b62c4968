"""The one batcher: from whatever `fit` or `train.py` is given to padded batches of ids, in NumPy."""

import dataclasses
import functools
import itertools
import random
import warnings
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from zoo.backends import backend, tf_values
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.fitting.batch_plan import BatchPlan
from zoo.fitting.batches import INPUT_DTYPES, Batch, pad_batch, stack_examples
from zoo.fitting.encoded import EncodedCorpus, encode_for_training
from zoo.fitting.epochs import Epochs
from zoo.fitting.inputs import as_array, as_pair_weights, checked_ids, holds_ids, split_text
from zoo.fitting.packed_shapes import ShapeChooser
from zoo.fitting.packing import Packer
from zoo.fitting.streams import Item, Stream, is_stream
from zoo.fitting.unspellable import Unspellable
from zoo.settings.architecture import Architecture
from zoo.tokenizers.strings import as_pairs

_ID_BATCH_SIZE = 32  # Keras's default
# A stream of single examples is shuffled and batched so many at a time.
_POOL = 10_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Batcher:
    """Makes batches for one model. `max_length` is given for training, which leaves longer pairs out.

    A compiler needs `few_shapes`. With a `shape_chooser` a whole corpus is packed to that end; all else is rounded up.
    """

    preprocessor: Any
    architecture: Architecture
    replicas: int
    batch_tokens: int
    least_batches: int = 1
    batch_size: int | None = None
    max_length: int | None = None
    training: bool = False
    shuffle: bool = False
    seed: int = 0
    few_shapes: bool = False
    shape_chooser: ShapeChooser | None = None

    def __post_init__(self) -> None:
        for name, value in (("batch_tokens", self.batch_tokens), ("batch_size", self.batch_size)):
            if value is not None and value < 1:
                raise ConfigError(f"{name} must be above 0, but is {value}.")

    def batch(self, x: Any, y: Any = None, sample_weight: Any = None) -> Batch:
        """One batch of text or ids, checked and padded."""
        if holds_ids(x):
            return self._padded(checked_ids(x, y, sample_weight, self.architecture))
        sources, targets = as_pairs(*split_text(x, y))
        corpus = self._text_preprocessor().encode_corpus(sources, targets, sample_weight)
        if self.training and self.preprocessor.tokenizer.unknown_token_id in corpus.targets.ids:
            Unspellable(self.preprocessor.tokenizer).add(targets).warn()
        return self.of_rows(corpus, np.arange(len(corpus)))

    def of_rows(self, corpus: EncodedCorpus, rows: np.ndarray, packer: Packer | None = None) -> Batch:
        batch = self.preprocessor.batch(corpus, rows)
        return self._padded(batch) if packer is None else packer.pack(batch)

    def packer(self, corpus: EncodedCorpus, plan: BatchPlan) -> Packer | None:
        """What packs the plan's batches, if they are to be packed."""
        shapes = self.shape_chooser.choose(corpus, plan) if self.shape_chooser else []
        return Packer(shapes, fills_room=backend.COMPILES_EACH_SHAPE) if shapes else None

    def epochs(self, x: Any, y: Any = None, sample_weight: Any = None, *, replay: bool = False) -> Epochs:
        """The batches of any input of `fit`. With `replay`, a generator's items are kept for later epochs."""
        if not is_stream(x, y):
            return self._of_ids(x, y, sample_weight) if holds_ids(x) else self._of_text(x, y, sample_weight)
        if y is not None or sample_weight is not None:
            raise ConfigError("A Dataset or a generator holds its own targets and weights; do not pass them beside it.")
        stream = Stream(x, shuffle=self.shuffle, replay=replay)
        if stream.is_batched:
            return Epochs(lambda _: itertools.starmap(self.batch, stream), stream.count, source=x)
        if stream.holds_text and tf_values.is_dataset(x) and stream.count:
            return self._of_text(*Item.of(tf_values.datasets().columns(x)))
        if stream.holds_text and stream.count:
            return self._of_text(*_columns(list(stream)))
        return Epochs(functools.partial(self._pooled, stream), None, source=x)

    def _of_text(self, x: Any, y: Any, sample_weight: Any) -> Epochs:
        corpus = self._encoded(x, y, sample_weight)
        if not len(corpus):
            raise CorpusError(f"There is nothing to use: {corpus.report()}")
        plan = self._plan(corpus.sources.lengths, corpus.targets.lengths)
        packer = self.packer(corpus, plan)
        return Epochs(
            lambda epoch: (self.of_rows(corpus, rows, packer) for rows in plan.epoch(epoch)),
            len(plan),
            packed=packer is not None,
        )

    def _of_ids(self, x: Any, y: Any, sample_weight: Any) -> Epochs:
        whole = checked_ids(x, y, sample_weight, self.architecture)
        lengths = np.ones(len(whole[1]), "int32")  # the rows are padded already, so their lengths play no part
        plan = self._plan(lengths, lengths, batch_size=self.batch_size or _ID_BATCH_SIZE)

        def of_rows(rows: np.ndarray) -> Batch:
            return self._padded(keras.tree.map_structure(lambda array: array[rows], whole))

        return Epochs(lambda epoch: map(of_rows, plan.epoch(epoch)), len(plan))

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
            for rows in self._plan(corpus.sources.lengths, corpus.targets.lengths).epoch(0):
                yield self.of_rows(corpus, rows)

    def _id_pool(self, pool: list[Item]) -> Iterator[Batch]:
        examples = []
        for x, y, sample_weight in pool:
            inputs = {name: as_array(x[name], dtype)[None] for name, dtype in INPUT_DTYPES.items()}
            examples.append(checked_ids(inputs, as_array(y, "int32")[None], sample_weight, self.architecture))
        lengths = np.array([(x["encoder_token_ids"].size, labels.size) for x, labels, _ in examples])
        kept = np.flatnonzero(lengths.max(axis=1) <= (self.max_length or np.inf))
        if len(kept) < len(pool):
            message = f"{len(pool) - len(kept):,} pairs over {self.max_length} tokens (max_length) are left out."
            warnings.warn(message, ZooWarning, stacklevel=2)
        if len(kept):
            for rows in self._plan(*lengths[kept].T).epoch(0):
                yield self._padded(stack_examples([examples[row] for row in kept[rows]]))

    def _plan(self, sources: np.ndarray, targets: np.ndarray, batch_size: int | None = None) -> BatchPlan:
        return BatchPlan(
            sources,
            targets,
            batch_tokens=self.batch_tokens,
            least=self.least_batches,
            batch_size=batch_size or self.batch_size,
            seed=self.seed,
            shuffle=self.shuffle,
        )

    def _encoded(self, x: Any, y: Any, sample_weight: Any) -> EncodedCorpus:
        preprocessor = self._text_preprocessor()
        sources, targets = as_pairs(*split_text(x, y))
        if self.max_length is None:
            corpus = preprocessor.encode_corpus(sources, targets, sample_weight)
        else:
            weights = as_pair_weights(sample_weight, len(sources))
            corpus = encode_for_training(sources, targets, preprocessor.encode_pairs, self.max_length, weights)
            Unspellable(preprocessor.tokenizer).add(targets).warn()
        self.architecture.check_length(max(side.lengths.max(initial=0) for side in (corpus.sources, corpus.targets)))
        if corpus.left_out:
            warnings.warn(corpus.report(), ZooWarning, stacklevel=5)
        return corpus

    def _padded(self, batch: Batch) -> Batch:
        inputs, labels, _ = batch
        self.architecture.check_length(max(inputs["encoder_token_ids"].shape[1], labels.shape[1]))
        limit = self.architecture.length_limit
        return pad_batch(batch, row_multiple=self.replicas, few_shapes=self.few_shapes, length_limit=limit)

    def _text_preprocessor(self) -> Any:
        if self.preprocessor is None:
            raise CorpusError(f"This model has no preprocessor, so it takes a dict of {', '.join(INPUT_DTYPES)}.")
        self.preprocessor.tokenizer.require_vocabulary()
        return self.preprocessor


def _columns(pairs: list[Item]) -> Item:
    """Single pairs of text, as one batch."""
    sources = [tf_values.to_python(pair.x) for pair in pairs]
    targets = [tf_values.to_python(pair.y) for pair in pairs]
    weights = [1.0 if pair.sample_weight is None else tf_values.to_python(pair.sample_weight) for pair in pairs]
    return Item(sources, targets, np.ravel(weights))
