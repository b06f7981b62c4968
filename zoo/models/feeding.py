"""From whatever a user gives `fit` to padded batches of ids."""

import dataclasses
import random
import warnings
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from zoo.backends import backend, datasets
from zoo.data.batching import Batch, BatchPlan, pad_batch
from zoo.data.encoded import EncodedCorpus, encode_for_training
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.models.backbone import INPUT_DTYPES
from zoo.models.preprocessor import Preprocessor, as_pair_weights, split_text
from zoo.settings.architecture import Architecture
from zoo.tokenizers.strings import as_pairs

_ID_BATCH_SIZE = 32  # Keras's default


def holds_ids(x: Any) -> bool:
    return isinstance(x, Mapping) and "encoder_text" not in x


def check_length(length: int, architecture: Architecture) -> None:
    limit = architecture.length_limit
    if limit is not None and length > limit:
        raise CorpusError(f"A sentence has {length} tokens, but the model's max_sequence_length is {limit}.")


def hold_out(x: Any, y: Any, sample_weight: Any, fraction: float) -> tuple[Any, Any]:
    """Splits the last `fraction` of the examples off, as Keras's `validation_split` does."""
    if datasets.is_dataset(x):
        raise ConfigError("validation_split needs lists or arrays; with a Dataset, give validation_data.")
    if not holds_ids(x):
        x, y = as_pairs(*split_text(x, y))
        sample_weight = as_pair_weights(sample_weight, len(y))
    cut = int(len(y) * (1 - fraction))
    if not 0 < cut < len(y):
        raise ConfigError(f"validation_split={fraction} of {len(y)} examples leaves one of the two parts empty.")

    def part(rows: slice) -> Any:
        inputs = {name: value[rows] for name, value in x.items()} if holds_ids(x) else x[rows]
        return inputs, y[rows], None if sample_weight is None else sample_weight[rows]

    return part(slice(cut)), part(slice(cut, None))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Feeder:
    """Makes batches for one model. `max_length` is given for training, which leaves longer pairs out."""

    preprocessor: Preprocessor | None
    architecture: Architecture
    replicas: int
    batch_tokens: int
    batch_size: int | None = None
    max_length: int | None = None
    shuffle: bool = False

    def __post_init__(self) -> None:
        for name, value in (("batch_tokens", self.batch_tokens), ("batch_size", self.batch_size)):
            if value is not None and value < 1:
                raise ConfigError(f"{name} must be above 0, but is {value}.")

    def dataset(self, x: Any, y: Any = None, sample_weight: Any = None) -> Any:
        if not datasets.is_dataset(x):
            return self._from_ids(x, y, sample_weight) if holds_ids(x) else self._from_text(x, y, sample_weight)
        if y is not None or sample_weight is not None:
            raise ConfigError("A Dataset holds its own targets and weights; do not pass them beside it.")
        batched = datasets.is_batched(x)
        if datasets.holds_text(x):
            if not batched and datasets.is_finite(x):
                return self._from_text(*keras.utils.unpack_x_y_sample_weight(datasets.columns(x)))
            if not batched and self.max_length is not None:
                x = datasets.without_empty_sides(x)
            x = x.map(self._text_preprocessor())
        if not batched:
            options = {name: getattr(self, name) for name in ("batch_tokens", "batch_size", "max_length", "shuffle")}
            x = datasets.batch_stream(x, **options)
        return datasets.map_in_python(x, self.batch).prefetch(2)

    def batch(self, x: Any, y: Any = None, sample_weight: Any = None) -> Batch:
        """One batch of text or ids, checked and padded."""
        batch = self._checked(x, y, sample_weight) if holds_ids(x) else self._one_text_batch(x, y, sample_weight)
        check_length(max(batch[0]["encoder_token_ids"].shape[1], batch[1].shape[1]), self.architecture)
        limit = self.architecture.length_limit
        return pad_batch(batch, row_multiple=self.replicas, few_shapes=backend.STATIC_SHAPES, length_limit=limit)

    def _text_preprocessor(self) -> Preprocessor:
        if self.preprocessor is None:
            raise CorpusError(f"This model has no preprocessor, so it takes a dict of {', '.join(INPUT_DTYPES)}.")
        self.preprocessor.tokenizer.require_vocabulary()
        return self.preprocessor

    def _one_text_batch(self, x: Any, y: Any, sample_weight: Any) -> Batch:
        return self._text_preprocessor()(*as_pairs(*split_text(x, y)), sample_weight)

    def _checked(self, x: Mapping[str, Any], y: Any, sample_weight: Any) -> Batch:
        if set(x) != set(INPUT_DTYPES) or y is None:
            raise CorpusError(f"Expected labels and a dict of {', '.join(INPUT_DTYPES)}, but the keys are {list(x)}.")
        inputs = {name: _array(x[name], dtype) for name, dtype in INPUT_DTYPES.items()}
        labels, mask = _array(y, "int32"), inputs["decoder_padding_mask"]
        if labels.ndim != 2 or labels.shape != mask.shape or not labels.size:
            raise CorpusError(
                f"The labels must be (batch, length) like the decoder's {mask.shape}, not {labels.shape}."
            )
        weights = mask.astype("float32")
        if sample_weight is not None:
            weights = weights * _array(sample_weight, "float32").reshape(len(labels), -1)
        labels = np.where(weights != 0, labels, np.int32(0))  # padding may be labelled anything
        target_size = self.architecture.target_vocabulary_size
        sized = [(inputs["encoder_token_ids"], self.architecture.vocabulary_size), (labels, target_size)]
        for ids, size in [*sized, (inputs["decoder_token_ids"], target_size)]:
            if ids.min() < 0 or ids.max() >= size:
                raise CorpusError(f"Ids must be from 0 to {size - 1}, but these run from {ids.min()} to {ids.max()}.")
        return inputs, labels, weights

    def _from_ids(self, x: Any, y: Any, sample_weight: Any) -> Any:
        whole = self._checked(x, y, sample_weight)
        self.batch(*keras.tree.map_structure(lambda array: array[:1], whole))  # errors surface here, not in tf.data
        count, size, seed = len(whole[1]), self.batch_size or _ID_BATCH_SIZE, random.getrandbits(32)

        def epoch(number: int) -> Any:
            order = np.random.default_rng([seed, number]).permutation(count) if self.shuffle else np.arange(count)
            for rows in np.split(order, range(size, count, size)):
                yield self.batch(*keras.tree.map_structure(lambda array, rows=rows: array[rows], whole))

        return datasets.from_epochs(epoch, -(-count // size))

    def _from_text(self, x: Any, y: Any, sample_weight: Any) -> Any:
        preprocessor = self._text_preprocessor()
        corpus = self._encoded(*as_pairs(*split_text(x, y)), sample_weight)
        check_length(max(corpus.sources.lengths.max(), corpus.targets.lengths.max()), self.architecture)
        plan = BatchPlan(
            corpus,
            batch_tokens=self.batch_tokens,
            batch_size=self.batch_size,
            seed=random.getrandbits(32),  # follows keras.utils.set_random_seed
            shuffle=self.shuffle,
        )
        return datasets.from_epochs(
            lambda number: (self.batch(*preprocessor.batch(corpus, rows)) for rows in plan.epoch(number)), len(plan)
        )

    def _encoded(self, sources: list[str], targets: list[str], sample_weight: Any) -> EncodedCorpus:
        preprocessor = self._text_preprocessor()
        if self.max_length is None:
            corpus = preprocessor.encode_corpus(sources, targets, sample_weight)
        else:
            weights = as_pair_weights(sample_weight, len(sources))
            corpus = encode_for_training(sources, targets, preprocessor.encode_pairs, self.max_length, weights)
        if not len(corpus):
            raise CorpusError(f"There is nothing to use: {corpus.report()}")
        if corpus.left_out:
            warnings.warn(corpus.report(), ZooWarning, stacklevel=5)
        return corpus


def _array(value: Any, dtype: str) -> np.ndarray:
    return np.asarray(keras.ops.convert_to_numpy(value) if keras.ops.is_tensor(value) else value, dtype)
