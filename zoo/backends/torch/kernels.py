"""torch's kernels."""

from typing import Any

import torch

from zoo.backends.interface import Tensor
from zoo.backends.random_bits import dropout_levels, hashed_dropout
from zoo.backends.torch.compiled_loss import is_tracing
from zoo.backends.torch.products import Product, product, suits_onednn
from zoo.backends.torch.workers import workers


def linear(x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    if torch.is_grad_enabled() and suits_onednn(x, weights):
        return Product.apply(x, weights, bias)
    return product(x, weights, bias)


def dot_with_table(vectors: Tensor, table: Tensor) -> Tensor:
    return linear(vectors, table.T, None)


def attention(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, *, scaled: bool = True, dropout: Any = None
) -> Tensor:
    """The fused kernel never stores the weights. Its dropout would draw from a state that no checkpoint holds."""
    if dropout is not None:
        return NotImplemented
    scale = None if scaled else 1.0
    # In half precision, a CPU takes twenty times as long over its gradient.
    dtype = torch.promote_types(values.dtype, torch.float32) if values.is_cpu else values.dtype
    operands = (x.to(dtype) for x in (queries, keys, values, bias))
    return torch.nn.functional.scaled_dot_product_attention(*operands, scale=scale).to(values.dtype)


def take_rows(tensor: Tensor, rows: Tensor) -> Tensor:
    return tensor.index_select(0, rows)


def write_slots(tensor: Tensor, newest: Tensor, first: Tensor) -> Tensor:
    write = tensor.index_copy_ if torch.is_inference_mode_enabled() else tensor.index_copy
    return write(2, first + torch.arange(newest.shape[2], device=tensor.device), newest)


def allowed_and_normaliser(logits: Tensor, banned: Tensor) -> Tensor:
    """On a CPU, making a matrix of this size takes longer than the arithmetic on it."""
    return (torch.log_softmax(logits, -1, out=logits).add_(banned), 0.0) if logits.is_cpu else NotImplemented


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> Tensor:
    return torch.nn.functional.layer_norm(x, gamma.shape, gamma, beta, epsilon)


def dropout(x: Tensor, rate: float, seed_generator: Any) -> Tensor:
    if is_tracing.get():
        return hashed_dropout(x, rate, seed_generator.next(), workers.index)
    first, second = seed_generator.next().tolist()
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
        logits = product(rows, table.T).float()
        peak = logits.amax(-1, keepdim=True)
        total = logits.sub_(peak).exp_().sum(-1, keepdim=True)
        context.save_for_backward(rows, table, logits.div_(total).to(rows.dtype))
        return (peak + total.log())[:, 0]

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        rows, table, weights = context.saved_tensors
        share = upstream[:, None].to(rows.dtype)
        return share * product(weights, table), product((share * rows).T, weights).T


def logsumexp_of_product(rows: Tensor, table: Tensor, labels: Tensor) -> Tensor:
    return NotImplemented if is_tracing.get() else _LogSumExpOfProduct.apply(rows, table)


def as_array(variable: Any) -> Any:
    return variable.value.detach().cpu().numpy()
