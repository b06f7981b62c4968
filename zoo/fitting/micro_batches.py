"""Cuts a batch into the parts that a device works on at once, and estimates how large those may be."""

import math

import numpy as np

from zoo.backends import backend
from zoo.fitting.batches import Batch, map_arrays, round_up, width_of
from zoo.sequences import padded_to
from zoo.settings.architecture import Architecture, StackShape

# On a CPU, larger micro-batches are no faster.
_TOKENS_ON_A_CPU = 4096
# The rest is for the compiler's workspace, the search of the dev set, and the estimate's error.
_SAFE_SHARE = 0.6
_BYTES = 4
# The weights, their gradient, its running sum over micro-batches, and Adam's two moments.
_COPIES = 5


def cut(batch: Batch, *, replicas: int, tokens_at_once: int, few_shapes: bool) -> Batch:
    """From `(rows, width)` to `(rows, micro-batches, width)`. Replicas share the rows, and weightless ones fill up.

    With `few_shapes`, the number of rows is rounded up first.
    """
    rows = math.ceil(len(batch[1]) / replicas)
    rows = round_up(rows) if few_shapes else rows
    fewest = math.ceil(rows / max(1, tokens_at_once // width_of(batch)))
    # A few more micro-batches may divide the rows, and so spare the weightless ones.
    count = min(range(fewest, 2 * fewest), key=lambda count: max(-rows % count, rows // 50))
    rows_at_once = math.ceil(rows / count) * replicas

    def in_micro_batches(array: np.ndarray) -> np.ndarray:
        return padded_to(array, rows_at_once * count, array.shape[1]).reshape(rows_at_once, count, *array.shape[1:])

    return map_arrays(in_micro_batches, batch)


def tokens_that_fit(architecture: Architecture, *, half_precision: bool, width: int) -> int:
    """What `micro_batch_tokens="auto"` comes to on this device, for rows of up to `width` tokens."""
    memory = backend.gpu_memory()
    if memory is None:
        return _TOKENS_ON_A_CPU
    for_weights, for_one_token = (
        memory_per_device(architecture, tokens, half_precision=half_precision, width=width) for tokens in (0, 1)
    )
    return max(width, int(_SAFE_SHARE * memory - for_weights) // (for_one_token - for_weights))


def memory_per_device(architecture: Architecture, tokens: int, *, half_precision: bool, width: int) -> int:
    """Roughly the bytes that a device needs for `tokens` on each side at once, in rows of `width`."""
    activation_bytes = _BYTES // 2 if half_precision else _BYTES

    def per_token(shape: StackShape, attentions: int) -> int:
        # What the backward pass keeps: each sublayer's input, dropout mask and normalised output, and the inner layers.
        sublayers = 4 * shape.hidden_dim * (attentions + 1)
        heads = 2 * attentions * shape.num_heads * (shape.key_dim + shape.value_dim)
        inner = shape.intermediate_dim * (3 if architecture.gated_feed_forward else 1)
        # The softmax is in float32, and its weights are kept in the model's precision too.
        scores = attentions * shape.num_heads * width * (_BYTES + activation_bytes)
        return shape.num_layers * ((sublayers + heads + inner) * activation_bytes + scores)

    logits = 2 * architecture.target_vocabulary_size * _BYTES
    # A source_embedding that is the whole encoder is taken to be as deep as the decoder.
    encoder = architecture.encoder._replace(num_layers=architecture.num_layers or architecture.decoder.num_layers)
    stacks = per_token(encoder, 1)
    if architecture.stacks == "both":
        stacks += per_token(architecture.decoder, 2)
    return _COPIES * _BYTES * architecture.parameters + tokens * (stacks + logits)
