"""The one device that Keras trains on, with torch."""

import contextlib
from typing import Any

import torch

from zoo.backends.cluster import Cluster, require_one_worker
from zoo.errors import ConfigError


def start_cluster(devices: int | None, *, join: bool = True) -> Cluster:
    require_one_worker()
    if (devices or 1) > 1:
        raise ConfigError(
            f"--devices={devices} needs KERAS_BACKEND=tensorflow or jax: on torch, Keras trains on one device."
        )
    gpus = torch.cuda.device_count()
    return Cluster(f"torch on {'cuda:0' if gpus else 'the CPU'}", 1, bool(gpus))


def replicas(model: Any) -> int:
    return 1


def scope(model: Any) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext()


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error)
