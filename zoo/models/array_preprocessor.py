"""For a model whose sources are arrays, such as frames of sound or pictures, and whose targets are text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import keras
import numpy as np

from zoo.errors import ConfigError, CorpusError
from zoo.fitting.inputs import as_array
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Source


@keras.saving.register_keras_serializable(package="zoo")
class ArrayPreprocessor(Preprocessor):
    """Each source is an array whose first axis is its length. It passes as it is, with no end token."""

    backbone_cls: Any = None
    reads_text = False
    # The task sets this from its backbone.
    source_shape: Sequence[int | None] | None = None

    def as_sources(self, value: Any, name: str = "sources") -> tuple[list[Any], bool]:
        if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
            raise CorpusError(f"This model's sources are arrays, but got {value!r:.60}.")
        axes = len(self.source_shape or (None, None))
        items: Any = value if hasattr(value, "shape") else list(value)
        single = len(items) > 0 and not isinstance(items[0], str) and np.ndim(items[0]) == axes - 1
        single = single and (hasattr(value, "shape") or axes == 1)
        arrays = [_as_numbers(item, f"{name}[{row}]", axes) for row, item in enumerate([items] if single else items)]
        for row, array in enumerate(arrays):
            _check_shape(array, f"{name}[{row}]", self.source_shape or (None, *arrays[0].shape[1:]))
        return arrays, single

    def learn(self, pairs: Iterable[tuple[Any, str]], **options: Any) -> None:
        super().learn((("", target) for _, target in pairs), **options)

    def encode_sources(self, sources: Sequence[Any]) -> list[Source]:
        if self.source_prefix:
            raise ConfigError("A source_prefix is text, and this model's sources are arrays.")
        return self.as_sources(list(sources))[0]

    def encode_pairs(self, sources: Sequence[Any], targets: Sequence[str]) -> tuple[list[Source], list[list[int]]]:
        return self.encode_sources(sources), self._encode(targets, target=True)

    def source_tokens(self, source: Source) -> list[str]:
        return []

    def _parts_within(self, source: Source, target: list[int], max_length: int) -> list[tuple[Source, list[int]]]:
        return [(source, target)] if len(target) <= max_length else []

    def _batch_in_graph(self, sources: Any, targets: Any, weights: Any) -> Any:
        raise ConfigError("This preprocessor does not run inside tf.data; give fit the dataset of arrays and texts.")


def _as_numbers(item: Any, name: str, axes: int) -> np.ndarray:
    try:
        array = as_array(item, "float64" if axes == 1 else "float32")
    except (TypeError, ValueError):
        raise CorpusError(f"{name} must be an array of numbers, but is {item!r:.60}.") from None
    if not np.isfinite(array).all():
        raise CorpusError(f"{name} holds NaN or infinity.")
    if axes == 1 and ((array != array.round()) | (array < 0)).any():
        raise CorpusError(f"{name} must hold ids, which are whole numbers. Give other numbers the shape (length, 1).")
    return array.astype("int32") if axes == 1 else array


def _check_shape(array: np.ndarray, name: str, shape: Sequence[int | None]) -> None:
    fits = array.ndim == len(shape) and all(
        size in (None, given) for size, given in zip(shape, array.shape, strict=True)
    )
    if not fits or not array.size:
        wanted = ", ".join("any length above 0" if size is None else str(size) for size in shape)
        raise CorpusError(f"{name} must have the shape ({wanted}), but has {array.shape}.")
