"""torch: kernels, and the training step on one device."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import keras
import torch

from zoo.backends import Tensor
from zoo.backends.random_bits import dropout_levels

STATIC_SHAPES = False


def project(rows: Tensor, kernel: Tensor, bias: Tensor | None, *, training: bool) -> Tensor:
    return rows @ kernel if bias is None else torch.addmm(bias, rows, kernel)


def matmul(left: Tensor, right: Tensor, transposed: bool = False, *, one_step: bool = False) -> Tensor:
    return left @ (right.transpose(-1, -2) if transposed else right)


def softmax(scores: Tensor, *, one_step: bool) -> Tensor:
    return torch.softmax(scores, -1)


def take_rows(tensor: Tensor, rows: Tensor) -> Tensor:
    return tensor.index_select(0, rows)


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float, *, training: bool) -> Tensor:
    return torch.nn.functional.layer_norm(x, gamma.shape, gamma, beta, epsilon)


def dropout(x: Tensor, rate: float, seed_generator: Any) -> Tensor:
    first, second = seed_generator.next().tolist()
    generator = torch.Generator(x.device).manual_seed(first + 1_000_003 * second)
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


def logsumexp_of_product(rows: Tensor, table: Tensor, likely: Tensor) -> Tensor:
    return _LogSumExpOfProduct.apply(rows, table)


def inference(model: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    @torch.no_grad()
    def run(*arguments: Any) -> Any:
        return function(*keras.tree.map_structure(keras.ops.convert_to_tensor, arguments))

    return run


def _losses(model: Any, batch: Any, divisor: Tensor, training: bool) -> Iterator[Tensor]:
    """Each micro-batch's share of the loss."""
    inputs, labels, weights = batch
    length = max(inputs["encoder_token_ids"].shape[1], labels.shape[1])
    pieces = -(-labels.shape[0] // max(1, model.micro_batch_tokens // length))
    for index in range(pieces):
        rows = slice(index, None, pieces)
        piece = {name: x[rows] for name, x in inputs.items()}
        yield model.summed_loss(piece, labels[rows], weights[rows], training=training) / divisor


def train_step(model: Any, batch: Any) -> dict[str, Tensor]:
    batch = keras.tree.map_structure(keras.ops.convert_to_tensor, batch)
    divisor = model.loss_divisor(batch[2].sum())
    weights = model.trainable_weights
    total = 0.0
    for weight in weights:
        weight.value.grad = None
    for loss in _losses(model, batch, divisor, training=True):
        model.optimizer.scale_loss(loss).backward()
        total += loss.detach()
    with torch.no_grad():
        model.optimizer.apply([weight.value.grad for weight in weights], weights)
    return model.record_loss(total, divisor)


def test_step(model: Any, batch: Any) -> dict[str, Tensor]:
    batch = keras.tree.map_structure(keras.ops.convert_to_tensor, batch)
    divisor = model.loss_divisor(batch[2].sum())
    return model.record_loss(sum(_losses(model, batch, divisor, training=False)), divisor)


def train_on_batch(model: Any) -> Callable[[Any], dict[str, Any]]:
    return lambda batch: keras.Model.train_on_batch(model, *batch, return_dict=True)


def replicas(model: Any) -> int:
    return 1


def scope(model: Any) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext()


def sync(model: Any) -> None:
    """Variables are always current."""


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error)
