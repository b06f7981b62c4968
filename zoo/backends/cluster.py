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

_LAUNCHERS = {"tensorflow": "TF_CONFIG", "jax": "Keras's KERAS_DISTRIBUTION variables", "torch": "torchrun"}


@dataclasses.dataclass(frozen=True)
class Cluster:
    """Where a run trains. Models are built inside `scope()`, and only the chief writes."""

    description: str
    replicas: int = 1
    on_gpu: bool = False
    is_chief: bool = True
    # Of the workers that share a terminal, one reports progress.
    reports: bool = True
    scope: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext
    # Waits for every worker, and gives each the sum of their numbers, so that all decide alike.
    agree: Callable[[int], int] = int
    # Every worker calls it once a run has ended well.
    leave: Callable[[], None] = lambda: None

    def warn_without_gpu(self) -> None:
        if self.on_gpu:
            return
        stand_in = f", as {self.replicas} logical devices" if self.replicas > 1 else ""
        extra = {"tensorflow": "cuda", "jax": "jax-cuda", "torch": "torch"}[keras.config.backend()]
        mend = f"The `{extra}` extra brings this backend's CUDA libraries: run {install_command(extra)}."
        warnings.warn(f"NO GPU FOUND: training runs on the CPU{stand_in}. {mend}", ZooWarning, stacklevel=2)


def count_devices(devices: int | None, gpus: int) -> int:
    if 0 < gpus < (devices or 0):
        raise ConfigError(f"--devices={devices}, but this machine has {gpus} GPUs.")
    return devices or gpus or 1


def count_workers() -> int:
    """The processes that train together. Each backend is told of them in its own way."""
    counts = {
        "tensorflow": len(hosts_in_tf_config()[0]),
        "jax": number_in_environment("KERAS_DISTRIBUTION_NUM_PROCESSES", default=1),
        "torch": number_in_environment("WORLD_SIZE", default=1) if "LOCAL_RANK" in os.environ else 1,
    }
    current = keras.config.backend()
    for name, count in counts.items():
        if count > 1 and name != current:
            raise ConfigError(
                f"Training with {_LAUNCHERS[name]} needs KERAS_BACKEND={name}. On {current}, use {_LAUNCHERS[current]}."
            )
    return max(1, counts[current])


def number_in_environment(name: str, *, default: int | None = None) -> int:
    value = os.environ.get(name, str(default))
    if not value.strip().isdecimal():
        raise ConfigError(f"{name} must be a whole number, but is {os.environ.get(name, 'not set')}.")
    return int(value)


def hosts_in_tf_config() -> tuple[list[str], int]:
    """Each worker's `HOST:PORT`, and this worker's place among them."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        jobs, task = config.get("cluster", {}), config.get("task", {})
        chiefs = jobs.get("chief", [])
        before = len(chiefs) if task.get("type") == "worker" else 0
        return [*chiefs, *jobs.get("worker", [])], before + int(task.get("index", 0))
    except (ValueError, AttributeError, TypeError) as error:
        raise ConfigError(f'TF_CONFIG must be JSON with a "cluster" and a "task": {error}') from None


def own_gpus(addresses: list[str], index: int, devices: int | None) -> range | None:
    """The GPUs of worker `index`, if it shares its machine: `devices` of them, by default one. Otherwise None."""
    if "CUDA_VISIBLE_DEVICES" in os.environ or index >= len(addresses):  # the user has dealt them out
        return None
    hosts = [address.rsplit(":", 1)[0].replace("localhost", "127.0.0.1") for address in addresses]
    if hosts.count(hosts[index]) == 1:
        return None
    place, each = hosts[:index].count(hosts[index]), devices or 1
    return range(place * each, (place + 1) * each)
