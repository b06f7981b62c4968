"""What `fit` reads item by item: a `tf.data.Dataset`, a `PyDataset`, a torch `DataLoader` or a generator."""

import itertools
import random
import sys
from collections.abc import Iterator, Mapping, Sized
from typing import Any, NamedTuple

import keras
import numpy as np

from zoo.backends import tf_values
from zoo.errors import CorpusError
from zoo.fitting.inputs import as_array, check_has_labels, holds_ids, holds_numbers, split_text, with_blank_prompts
from zoo.trees import Tree


class Item(NamedTuple):
    """One example or one batch, of text or of ids, as the arguments of `fit`."""

    x: Any
    y: Any
    sample_weight: Any

    @classmethod
    def of(cls, value: Any, texts_alone: bool = False) -> "Item":
        """A language model takes `texts_alone`. A list of strings is then a batch of them, as a `DataLoader` gives."""
        is_texts = texts_alone and isinstance(value, list) and all(isinstance(text, str) for text in value)
        parts: list[Any] = list(value) if isinstance(value, tuple | list) and not is_texts else [value]
        if not 1 <= len(parts) <= 3:
            raise CorpusError(
                f"Each item must be (sources, targets) or (sources, targets, weights), but one has {len(parts)} parts."
            )
        parts += [None] * (3 - len(parts))
        x, y, sample_weight = parts
        if holds_ids(x):
            check_has_labels(y)
            return cls(x, y, sample_weight)
        sources, targets = with_blank_prompts(_without_extra_axis(x), y) if texts_alone else split_text(x, y)
        return cls(_without_extra_axis(sources), _without_extra_axis(targets), sample_weight)

    @property
    def is_batch(self) -> bool:
        if isinstance(self.x, Mapping):
            return as_array(self.y, "int32").ndim != 1
        return not isinstance(tf_values.to_python(self.y), str | bytes | Tree)


def _without_extra_axis(texts: Any) -> Any:
    """A batch of text may be a column, `(batch, 1)`."""
    is_column = isinstance(texts, np.ndarray) and texts.shape[1:] == (1,) and not holds_numbers(texts)
    return texts[:, 0] if is_column else texts


def is_dataset(x: Any) -> bool:
    """Whether `x` holds its own targets, and can be read again and again."""
    torch_data = sys.modules.get("torch.utils.data")  # if that is not loaded, this is no DataLoader
    is_loader = torch_data is not None and isinstance(x, torch_data.DataLoader)
    return is_loader or tf_values.is_dataset(x) or isinstance(x, keras.utils.PyDataset)


def is_stream(x: Any, y: Any) -> bool:
    """A generator beside targets holds only the sources."""
    return is_dataset(x) or (isinstance(x, Iterator) and y is None)


class Stream:
    """The items of a dataset or a generator. Each pass over it is an epoch.

    Args:
        shuffle: Takes a `PyDataset`'s batches in a new order each time, as Keras does.
        replay: Keeps a generator's items for later passes. Otherwise each pass goes on where the last one stopped.
        texts_alone: Whether an item may have no targets, as for a language model.
    """

    def __init__(self, source: Any, *, shuffle: bool, replay: bool, texts_alone: bool) -> None:
        self.source, self._shuffle, self._texts_alone = source, shuffle, texts_alone
        self._replay = replay and isinstance(source, Iterator)
        self._begun: Iterator[Any] | None = None
        self.is_batched, self.holds_text = True, None
        # A PyDataset holds batches, and may change at an epoch's start, so it is not looked into before that.
        if not isinstance(source, keras.utils.PyDataset):
            values = self._values()
            first = list(itertools.islice(values, 1))
            if not first:
                raise CorpusError("There is nothing to use: the dataset or generator is empty.")
            self._begun = itertools.chain(first, values)
            item = Item.of(first[0], texts_alone)
            self.is_batched, self.holds_text = item.is_batch, not holds_ids(item.x)

    def __iter__(self) -> Iterator[Item]:
        values, self._begun = self._begun or self._values(), None
        return (Item.of(value, self._texts_alone) for value in values)

    def _values(self) -> Iterator[Any]:
        if tf_values.is_dataset(self.source):
            return self.source.as_numpy_iterator()
        if isinstance(self.source, keras.utils.PyDataset) and self._shuffle and (count := self.count):
            return (self.source[index] for index in random.sample(range(count), count))
        if self._replay:
            self.source, copy = itertools.tee(self.source)
            return copy
        return iter(self.source)

    @property
    def count(self) -> int | None:
        """The items in one pass, if that is known."""
        if tf_values.is_dataset(self.source):
            return tf_values.datasets().length(self.source)
        if isinstance(self.source, keras.utils.PyDataset):
            return self.source.num_batches
        # A DataLoader can only guess the length of a dataset that has no indices.
        dataset = getattr(self.source, "dataset", None)
        has_indices = isinstance(dataset, Sized) and not isinstance(
            dataset, sys.modules["torch.utils.data"].IterableDataset
        )
        return len(self.source) if has_indices else None
