"""The devices and machines of a run."""

import contextlib
import dataclasses
import json
import os
import warnings
from collections.abc import Callable
from typing import Any

import keras

from zoo.errors import ConfigError, ZooWarning
from zoo.extras import install_command


@dataclasses.dataclass(frozen=True)
class Cluster:
    """Where a run trains. Models are built inside `scope()`, and only the chief writes."""

    description: str
    replicas: int = 1
    on_gpu: bool = False
    is_chief: bool = True
    scope: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext
    # Waits for every worker, and gives each the sum of their numbers, so that all decide alike.
    agree: Callable[[int], int] = int

    def warn_without_gpu(self) -> None:
        if self.on_gpu:
            return
        stand_in = f", as {self.replicas} logical devices" if self.replicas > 1 else ""
        mend = f"TensorFlow sees GPUs only with the `cuda` extra: run {install_command('cuda')}."
        if keras.config.backend() != "tensorflow":
            mend = f"{keras.config.backend()} needs its own CUDA build to see one; the `cuda` extra is TensorFlow's."
        warnings.warn(f"NO GPU FOUND: training runs on the CPU{stand_in}. {mend}", ZooWarning, stacklevel=2)


def count_devices(devices: int | None, gpus: int) -> int:
    if 0 < gpus < (devices or 0):
        raise ConfigError(f"--devices={devices}, but this machine has {gpus} GPUs.")
    return devices or gpus or 1


def count_workers() -> int:
    try:
        jobs = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
        return len(jobs.get("chief", [])) + len(jobs.get("worker", []))
    except (ValueError, AttributeError, TypeError) as error:
        raise ConfigError(f'TF_CONFIG must be JSON with a "cluster" and a "task": {error}') from None


def require_one_worker() -> None:
    if count_workers() > 1:
        raise ConfigError("Training on several machines (TF_CONFIG) needs KERAS_BACKEND=tensorflow.")
