"""Batches as Keras's loops take them: epoch after epoch, each batch made while the one before is in use."""

import concurrent.futures
import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import keras

from zoo.backends import keras_internals, tf_values
from zoo.fitting.batches import Batch

Item = TypeVar("Item")


def prefetched(batches: Iterable[Item]) -> Iterator[Item]:
    """The same batches. Another thread makes each, one step ahead."""
    remaining, thread = iter(batches), concurrent.futures.ThreadPoolExecutor(1, "prefetch")
    try:
        coming = thread.submit(next, remaining, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, remaining, None)
            yield batch
    finally:
        thread.shutdown(wait=False)


class Layout(NamedTuple):
    """What `tf.data` must be told of the batches before it sees one."""

    prefixes: tuple[str, ...]
    axes: int
    packed: bool
    features: tuple[int | None, ...]  # the shape of one step of a source that is not ids


class Epochs:
    """The nth pass over it gives the batches of `epoch(n)`, of which there are `count`, if that is known."""

    def __init__(
        self, epoch: Callable[[int], Iterable[Batch]], count: int | None, layout: Layout, source: Any = None
    ) -> None:
        self.count, self.layout = count, layout
        self._epoch, self._source = epoch, source
        self._passes = itertools.count()
        self._error: Exception | None = None

    def __iter__(self) -> Iterator[Batch]:
        try:
            yield from prefetched(self._epoch(next(self._passes)))
        except Exception as error:
            self._error = error
            raise

    @contextlib.contextmanager
    def for_keras(self) -> Iterator[Any]:
        """What to hand to Keras. An error in the data comes out as it was raised, though `tf.data` would wrap it."""
        try:
            yield keras_internals.BatchAdapter(self, lambda: tf_values.datasets().from_batches(self))
        except Exception as error:
            if self._error is None or self._error is error:
                raise
            raise self._error from None

    def on_epoch_begin(self) -> None:
        if isinstance(self._source, keras.utils.PyDataset):
            self._source.on_epoch_begin()

    def on_epoch_end(self) -> None:
        if isinstance(self._source, keras.utils.PyDataset):
            self._source.on_epoch_end()
