"""Devices. On torch each has a process of its own."""

import contextlib
import importlib.util
from typing import Any

import keras
import torch

from zoo.backends.cluster import Cluster, count_workers, number_in_environment
from zoo.backends.torch.workers import workers
from zoo.errors import ConfigError

_NAMES = {"cpu": "the CPU", "mps": "Apple's GPU"}


def start_cluster(devices: int | None, *, join: bool = True) -> Cluster:
    count = count_workers()
    if (devices or 1) > 1:
        raise ConfigError(
            f"On torch each device has its own process. In place of --devices={devices}, "
            f"start the run with `torchrun --nproc_per_node={devices} train.py ...`."
        )
    local_index = number_in_environment("LOCAL_RANK") if count > 1 else 0
    if count > 1 and torch.cuda.is_available():
        if local_index >= torch.cuda.device_count():
            raise ConfigError(f"--nproc_per_node is above this machine's {torch.cuda.device_count()} GPUs.")
        torch.cuda.set_device(local_index)
    device = keras.ops.zeros(()).device  # Keras chooses it
    if device.type == "cuda":
        torch.set_float32_matmul_precision("high")  # on tensor cores, as the other backends multiply
    name = _NAMES.get(device.type, str(device))
    if count == 1:
        return Cluster(f"torch on {name}", 1, on_gpu())
    description = f"torch.distributed on {count} workers, here on {name}"
    if not join:
        return Cluster(description, count, on_gpu())
    workers.join(on_cuda=device.type == "cuda")
    return Cluster(
        description,
        count,
        on_gpu(),
        is_chief=workers.index == 0,
        reports=local_index == 0,
        agree=workers.agree,
        leave=workers.leave,
    )


def on_gpu() -> bool:
    return keras.ops.zeros(()).device.type != "cpu"


def gpu_memory() -> int | None:
    device = keras.ops.zeros(()).device
    return torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else None


def gpu_has_bfloat16() -> bool:
    return keras.ops.zeros(()).is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)


def compiling_pays() -> bool:
    """On a CPU, packing costs more than `torch.compile` saves. On a GPU that needs Triton, and Triton needs Volta."""
    if not keras.ops.zeros(()).is_cuda:
        return False
    return importlib.util.find_spec("triton") is not None and torch.cuda.get_device_capability() >= (7, 0)


def replicas(model: Any) -> int:
    return workers.count


def scope(model: Any) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext()


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error)
