"""torch's kernels."""

from typing import Any

import torch

from zoo.backends.interface import Tensor
from zoo.backends.random_bits import dropout_levels
from zoo.backends.torch.dropout_seeds import next_seed
from zoo.backends.torch.workers import workers


def linear(x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    return torch.nn.functional.linear(x, weights.T, bias)


def attention(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, *, scaled: bool = True, dropout: Any = None
) -> Tensor:
    """The fused kernel never stores the weights. Its dropout would draw from a state that no checkpoint holds."""
    if dropout is not None:
        return NotImplemented
    scale = None if scaled else 1.0
    return torch.nn.functional.scaled_dot_product_attention(queries, keys, values, bias.to(queries.dtype), scale=scale)


def take_rows(tensor: Tensor, rows: Tensor) -> Tensor:
    return tensor.index_select(0, rows)


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> Tensor:
    return torch.nn.functional.layer_norm(x, gamma.shape, gamma, beta, epsilon)


def dropout(x: Tensor, rate: float, seed_generator: Any) -> Tensor:
    first, second = next_seed(seed_generator)
    # A CPU's generator heeds only a seed's low 32 bits, so the worker's index must reach those.
    generator = torch.Generator(x.device).manual_seed(first + 1_000_003 * second + 2_654_435_761 * workers.index)
    words = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device)
    draws = words.random_(-(2**63), None, generator=generator).view(torch.int16)[: x.numel()].view(x.shape)
    threshold, scale = dropout_levels(rate)
    return x * (draws >= threshold).to(x.dtype).mul_(scale)


class _LogSumExpOfProduct(torch.autograd.Function):
    """It makes one matrix of the logits' size, where the derived gradient would make four."""

    @staticmethod
    def forward(context: Any, rows: Tensor, table: Tensor) -> Tensor:
        logits = (rows @ table.T).float()
        peak = logits.amax(-1, keepdim=True)
        total = logits.sub_(peak).exp_().sum(-1, keepdim=True)
        context.save_for_backward(rows, table, logits.div_(total).to(rows.dtype))
        return (peak + total.log())[:, 0]

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        rows, table, weights = context.saved_tensors
        share = upstream[:, None].to(rows.dtype)
        return share * (weights @ table), weights.T @ (share * rows)


def logsumexp_of_product(rows: Tensor, table: Tensor, labels: Tensor) -> Tensor:
    return _LogSumExpOfProduct.apply(rows, table)
