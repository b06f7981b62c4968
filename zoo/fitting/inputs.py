"""The two forms that examples take, text and ids, and their checks."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from zoo.backends import tf_values
from zoo.errors import ConfigError, CorpusError
from zoo.fitting.batches import Batch
from zoo.settings.architecture import Architecture
from zoo.tokenizers.strings import as_strings


def holds_ids(x: Any) -> bool:
    return isinstance(x, Mapping) and "encoder_text" not in x


def holds_numbers(x: Any) -> bool:
    """Whether it is an array or a tensor, and not of strings."""
    return hasattr(x, "dtype") and as_array(x).dtype.kind in "biuf"


def split_text(x: Any, y: Any) -> tuple[Any, Any]:
    """Sources and targets, from two arguments or from KerasHub's dict."""
    if isinstance(x, Mapping) and "encoder_text" in x:
        x, y = x["encoder_text"], x.get("decoder_text", y)
    if y is None:
        raise CorpusError('The targets are missing: give (sources, targets), or {"encoder_text", "decoder_text"}.')
    return x, y


def with_blank_prompts(x: Any, y: Any) -> tuple[Any, Any]:
    """For a language model: texts without completions are the completions of empty prompts."""
    if y is not None:
        return x, y
    if tf_values.is_tracing():
        return tf_values.text_graph().replace(x, "(?s).+", ""), x
    texts, single = as_strings(x, "texts")
    return ("", texts[0]) if single else ([""] * len(texts), texts)


def as_pair_weights(sample_weight: Any, pairs: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.atleast_1d(np.asarray(tf_values.to_python(sample_weight), "float32"))
    if weights.shape != (pairs,):
        raise CorpusError(f"sample_weight needs one number for each of {pairs} pairs, but has shape {weights.shape}.")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise CorpusError("sample_weight must hold finite numbers of 0 or more.")
    return weights


def checked_inputs(x: Mapping[str, Any], architecture: Architecture) -> dict[str, np.ndarray]:
    """A user's ids and masks, as arrays."""
    dtypes = architecture.input_dtypes
    if set(x) != set(dtypes):
        raise CorpusError(f"Expected a dict of {', '.join(dtypes)}, but the keys are {list(x)}.")
    inputs = {name: as_array(x[name], dtype) for name, dtype in dtypes.items()}
    sizes = (architecture.vocabulary_size, architecture.target_vocabulary_size)
    for prefix, size in zip(architecture.input_prefixes, sizes, strict=False):
        if prefix != "encoder_" or not architecture.source_embedding:
            ids = inputs[f"{prefix}token_ids"]
            _check_range(ids[ids >= 0] if architecture.point_at_source else ids, size)
    return inputs


def _check_range(ids: np.ndarray, size: int) -> None:
    if ids.size and (ids.min() < 0 or ids.max() >= size):
        raise CorpusError(f"Ids must be from 0 to {size - 1}, but these run from {ids.min()} to {ids.max()}.")


def check_has_labels(y: Any) -> None:
    if y is None:
        raise CorpusError("Expected labels beside the dict of ids: for each of the decoder's tokens, the next.")


def checked_ids(x: Mapping[str, Any], y: Any, sample_weight: Any, architecture: Architecture) -> Batch:
    """A user's ids, labels and weights as a batch of arrays, in which padding weighs nothing."""
    inputs = checked_inputs(x, architecture)
    check_has_labels(y)
    labels, mask = as_array(y, "int32"), inputs[f"{architecture.input_prefixes[-1]}padding_mask"]
    if labels.ndim != 2 or labels.shape != mask.shape or not labels.size:
        raise CorpusError(f"The labels must be (batch, length) like the decoder's {mask.shape}, not {labels.shape}.")
    weights = mask.astype("float32")
    if sample_weight is not None:
        weights = weights * as_array(sample_weight, "float32").reshape(len(labels), -1)
    labels = np.where(weights != 0, labels, np.int32(0))  # padding may be labelled anything
    _check_range(labels, architecture.target_vocabulary_size)
    return inputs, labels, weights


def as_array(value: Any, dtype: str | None = None) -> np.ndarray:
    return np.asarray(keras.ops.convert_to_numpy(value) if keras.ops.is_tensor(value) else value, dtype)


def hold_out(x: Any, y: Any, sample_weight: Any, fraction: float) -> tuple[Any, Any]:
    """Splits the last `fraction` of the examples off, as Keras's `validation_split` does. They are lists, or ids."""
    if not holds_ids(x):
        sample_weight = as_pair_weights(sample_weight, len(y))
    cut = int(len(y) * (1 - fraction))
    if not 0 < cut < len(y):
        raise ConfigError(f"validation_split={fraction} of {len(y)} examples leaves one of the two parts empty.")

    def part(rows: slice) -> Any:
        inputs = {name: value[rows] for name, value in x.items()} if holds_ids(x) else x[rows]
        return inputs, y[rows], None if sample_weight is None else sample_weight[rows]

    return part(slice(cut)), part(slice(cut, None))
