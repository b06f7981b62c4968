"""Matrix products. torch's usual library, MKL, keeps to half of the vector width on AMD's CPUs; oneDNN does not."""

from typing import Any

import torch

from zoo.backends import keras_internals
from zoo.backends.interface import Tensor
from zoo.backends.torch.compiled_loss import is_tracing

_CPU = torch.cpu.get_capabilities()
_ONEDNN_IS_FASTER = torch.backends.mkldnn.is_available() and _CPU.get("avx512_f") and "AMD" in _CPU.get("cpu_name", "")
# oneDNN takes longer to start, and compiles a kernel for each new shape.
_LEAST_MULTIPLICATIONS = 2**22
# It needs its left side row by row. torch transposes a matrix in blocks on one thread, and a stack of them on all.
_MOST_FOR_PLAIN_COPY = 2**19


def suits_onednn(x: Tensor, weights: Tensor) -> bool:
    if not _ONEDNN_IS_FASTER or is_tracing.get() or torch.compiler.is_exporting():  # a graph is for every size
        return False
    return x.numel() * weights.shape[1] >= _LEAST_MULTIPLICATIONS and x.is_cpu and x.dtype == torch.float32


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right + bias`, where no gradient is asked for."""
    if not suits_onednn(left, right):
        return torch.nn.functional.linear(left, right.T, bias)
    if left.numel() <= _MOST_FOR_PLAIN_COPY:
        left = left[None].contiguous()[0]
    return keras_internals.onednn_linear(torch, left, right.T, bias)


class Product(torch.autograd.Function):
    """`product`, with its gradients."""

    @staticmethod
    def forward(context: Any, x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weights)
        return product(x, weights, bias)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, ...]:
        x, weights = context.saved_tensors
        needs_x, needs_weights, needs_bias = context.needs_input_grad
        # oneDNN has no gradient of its own, so a gradient that is to be derived again takes torch's product.
        times = torch.matmul if torch.is_grad_enabled() else product
        rows, upstream_rows = x.reshape(-1, x.shape[-1]), upstream.reshape(-1, upstream.shape[-1])
        return (
            times(upstream, weights.T) if needs_x else None,
            times(rows.T, upstream_rows) if needs_weights else None,
            upstream_rows.sum(0) if needs_bias else None,
        )
