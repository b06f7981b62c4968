"""The likeliest next tokens, from one step's logits."""

from keras import ops

from zoo.backends import Tensor, kernel

_BLOCK = 64


@kernel
def take_rows(tensor: Tensor, rows: Tensor) -> Tensor:
    return ops.take(tensor, rows, axis=0)


@kernel
def allowed_and_normaliser(logits: Tensor, banned: Tensor) -> Tensor:
    """Two tensors whose difference is each token's log-probability, or minus infinity. `logits` may be overwritten."""
    return logits + banned, ops.logsumexp(logits, axis=-1, keepdims=True)


def every_token(logits: Tensor, banned: Tensor) -> Tensor:
    """The log-probabilities of all of each row's tokens, once `banned` is added."""
    allowed, normaliser = allowed_and_normaliser(logits, banned)
    return allowed - normaliser


def best_tokens(logits: Tensor, banned: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The log-probabilities and ids of each row's `count` best tokens, once `banned` is added."""
    size = logits.shape[-1]
    allowed, normaliser = allowed_and_normaliser(logits, banned)
    best, ids = _top_k_by_blocks(allowed, count) if size > 4 * count * _BLOCK else ops.top_k(allowed, min(count, size))
    return best - normaliser, ids


def _top_k_by_blocks(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The k best values lie in the k blocks with the best maxima, and a maximum costs far less than a selection."""
    size = values.shape[-1]
    # Padding would copy the logits, so a width that divides them is better.
    width = min(range(_BLOCK // 2, 2 * _BLOCK + 1), key=lambda width: (-size % width, width % 16, abs(width - _BLOCK)))
    if size % width:
        values = ops.pad(values, ((0, 0), (0, -size % width)), constant_values=-float("inf"))
    per_row = -(-size // width)
    blocks = ops.reshape(values, (-1, width))
    _, chosen = ops.top_k(ops.reshape(ops.max(blocks, axis=-1), (-1, per_row)), count)  # (rows, count)
    rows = ops.arange(ops.shape(values)[0], dtype="int32")[:, None]
    candidates = take_rows(blocks, ops.reshape(rows * per_row + chosen, (-1,)))
    best, places = ops.top_k(ops.reshape(candidates, (-1, count * width)), count)
    block = take_rows(ops.reshape(chosen, (-1,)), ops.reshape(rows * count + places // width, (-1,)))
    return best, ops.minimum(ops.reshape(block, (-1, count)) * width + places % width, size - 1)
