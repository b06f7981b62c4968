"""Text inside `tf.data`, which runs TensorFlow's operations on every backend."""

import functools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_text as text

from zoo.backends.interface import Tensor


@functools.cache  # a graph does not keep the resource alive
def _processor(proto: bytes, out_type: str = "int32") -> Any:
    with tf.init_scope(), tf.device("CPU"):
        return text.SentencepieceTokenizer(model=proto, out_type=tf.as_dtype(out_type))


@functools.cache
def _table(vocabulary: tuple[str, ...], unknown_id: int) -> Any:
    with tf.init_scope(), tf.device("CPU"):
        entries = tf.lookup.KeyValueTensorInitializer(list(vocabulary), tf.range(len(vocabulary), dtype=tf.int64))
        return tf.lookup.StaticHashTable(entries, unknown_id)


def replace(strings: Tensor, pattern: str, replacement: str) -> Tensor:
    return tf.strings.regex_replace(strings, pattern, replacement)


def compose(strings: Tensor) -> Tensor:
    return text.normalize_utf8(strings, "NFC")


def encode(proto: bytes, strings: Tensor) -> Tensor:
    return _processor(proto).tokenize(strings)


def encode_by_name(proto: bytes, strings: Tensor, tag: str, vocabulary: tuple[str, ...], unknown_id: int) -> Tensor:
    """Looks each piece up in `vocabulary`. A leading match of the pattern `tag` is one piece."""
    tags = replace(strings, f"(?s)^({tag})?.*", r"\1")[:, None]
    pieces = _processor(proto, "string").tokenize(replace(strings, f"^{tag}", ""))
    pieces = tf.concat([tf.ragged.boolean_mask(tags, tags != ""), pieces], axis=1)
    return tf.cast(pieces.with_flat_values(_table(vocabulary, unknown_id).lookup(pieces.flat_values)), tf.int32)


def _without(ids: Tensor, dropped: Sequence[int]) -> Tensor:
    return tf.ragged.boolean_mask(
        ids, functools.reduce(tf.logical_and, [tf.not_equal(ids, token) for token in dropped])
    )


def decode(proto: bytes, ids: Tensor, dropped: Sequence[int]) -> Tensor:
    return _processor(proto).detokenize(_without(ids, dropped))


def join_pieces(vocabulary: Sequence[bytes], ids: Tensor, dropped: Sequence[int]) -> Tensor:
    joined = tf.strings.reduce_join(tf.gather(tf.constant(list(vocabulary)), _without(ids, dropped)), axis=-1)
    return tf.strings.strip(replace(tf.strings.unicode_transcode(joined, "UTF-8", "UTF-8"), "\u2581", " "))


def as_batch(strings: Tensor) -> Tensor:
    return tf.reshape(strings, [-1])


def prepend(ids: Tensor, token: int) -> Tensor:
    ids = ids if isinstance(ids, tf.RaggedTensor) else tf.RaggedTensor.from_tensor(ids)
    return tf.concat([tf.fill([ids.nrows(), 1], token), tf.cast(ids, tf.int32)], axis=1)


def append(ids: Tensor, token: int) -> Tensor:
    return tf.concat([ids, tf.fill([ids.nrows(), 1], token)], axis=1)


def make_batch(
    sources: Tensor, targets: Tensor, weights: Tensor | None, *, start_id: int, pad_id: int, source_pad_id: int
) -> Any:
    """What `zoo.fitting.batches.make_batch` gives, from ragged ids."""
    source_mask, target_mask = (tf.sequence_mask(ids.row_lengths()) for ids in (sources, targets))
    shifted = prepend(targets[:, :-1], start_id)
    inputs = {
        "encoder_token_ids": sources.to_tensor(source_pad_id),
        "encoder_padding_mask": source_mask,
        "decoder_token_ids": shifted.to_tensor(pad_id),
        "decoder_padding_mask": target_mask,
    }
    pair_weights = 1.0 if weights is None else tf.reshape(tf.cast(weights, tf.float32), [-1, 1])
    return inputs, targets.to_tensor(pad_id), tf.cast(target_mask, tf.float32) * pair_weights
