"""Grouped-query attention (Ainslie et al. 2023): several heads share one head's keys and values."""

from collections.abc import Callable

from keras import ops

from zoo.backends import Tensor


def repeat_heads(x: Tensor, heads: int) -> Tensor:
    """Gives each of `heads` the keys or values of its group. In the paper each has its own."""
    groups = x.shape[1]
    if groups == heads:
        return x
    return ops.take(x, [head * groups // heads for head in range(heads)], axis=1)


def attend_by_groups(
    attend: Callable[..., Tensor], queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor
) -> Tensor:
    """A group's heads become more queries of one head, so that a step need not copy the cache for each."""
    batch, heads, length, dim = ops.shape(queries)
    _, groups, slots, _ = ops.shape(keys)
    grouped = (batch, groups, heads // groups * length)
    bias = ops.reshape(ops.broadcast_to(bias, (batch, heads, length, slots)), (*grouped, slots))
    outputs = attend(ops.reshape(queries, (*grouped, dim)), keys, values, bias)
    return ops.reshape(outputs, (batch, heads, length, values.shape[-1]))
