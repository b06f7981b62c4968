"""The devices and machines of a run."""

import contextlib
import dataclasses
import importlib
import json
import os
import warnings
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from zoo.errors import ConfigError, TrainingError, ZooWarning
from zoo.extras import install_command


@dataclasses.dataclass(frozen=True)
class Cluster:
    """Where a run trains. Models are built inside `scope()`, and only the chief writes."""

    description: str
    replicas: int = 1
    is_chief: bool = True
    scope: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext
    # Waits for every worker, and gives each the sum of their numbers, so that all decide alike.
    agree: Callable[[int], int] = int


def start_cluster(devices: int | None) -> Cluster:
    """Claims `devices` devices on this machine, by default every GPU. Call it before any tensor is made."""
    start = {"tensorflow": _on_tensorflow, "jax": _on_jax, "torch": _on_torch}[keras.config.backend()]
    if start is not _on_tensorflow and _workers() > 1:
        raise ConfigError("Training on several machines (TF_CONFIG) needs KERAS_BACKEND=tensorflow.")
    return start(devices)


def _count(devices: int | None, gpus: int) -> int:
    if not gpus:
        stand_in = f", split into {devices} logical devices that are no faster" if (devices or 1) > 1 else ""
        mend = {
            "tensorflow": f"TensorFlow sees GPUs only with the `cuda` extra: run {install_command('cuda')}.",
            "jax": "JAX needs its CUDA build to see one; the `cuda` extra is TensorFlow's.",
            "torch": "torch needs its CUDA build to see one; the `cuda` extra is TensorFlow's.",
        }[keras.config.backend()]
        warnings.warn(f"NO GPU FOUND: training runs on the CPU{stand_in}. {mend}", ZooWarning, stacklevel=2)
    elif (devices or 0) > gpus:
        raise ConfigError(f"--devices={devices}, but this machine has {gpus} GPUs.")
    return devices or gpus or 1


def _workers() -> int:
    try:
        jobs = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
        return len(jobs.get("chief", [])) + len(jobs.get("worker", []))
    except (ValueError, AttributeError, TypeError) as error:
        raise ConfigError(f'TF_CONFIG must be JSON with a "cluster" and a "task": {error}') from None


def _on_tensorflow(devices: int | None) -> Cluster:
    gpus = tf.config.list_physical_devices("GPU")
    count = _count(devices, len(gpus))
    if gpus:
        tf.config.set_visible_devices(gpus[:count], "GPU")
    elif count > 1:
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * count)
    names = [f"{'GPU' if gpus else 'CPU'}:{index}" for index in range(count)]
    if _workers() > 1:
        if count > 1 and not gpus:
            raise ConfigError("With TF_CONFIG and no GPU, each worker is one device; leave --devices out.")
        return _on_workers(names)
    if count == 1:
        return Cluster(f"TensorFlow on {names[0]}")
    strategy = tf.distribute.MirroredStrategy(names, None if gpus else tf.distribute.ReductionToOneDevice())
    return Cluster(f"TensorFlow's MirroredStrategy on {', '.join(names)}", count, scope=strategy.scope)


def _on_workers(names: list[str]) -> Cluster:
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    except (ValueError, tf.errors.OpError) as error:
        raise TrainingError(f"The workers in TF_CONFIG cannot be joined: {error}") from None

    @tf.function(autograph=False)
    def total(value: Any) -> Any:
        return strategy.reduce("SUM", strategy.run(tf.identity, (value,)), axis=None)

    return Cluster(
        f"TensorFlow's MultiWorkerMirroredStrategy on {_workers()} workers, here on {', '.join(names)}",
        strategy.num_replicas_in_sync,
        strategy.extended.should_checkpoint,
        strategy.scope,
        lambda value: round(float(total(tf.constant(value, tf.float32)))) // len(names),
    )


def _on_jax(devices: int | None) -> Cluster:
    jax = importlib.import_module("jax")
    if (devices or 1) > 1:
        jax.config.update("jax_num_cpu_devices", devices)
    found = keras.distribution.list_devices()
    names = found[: _count(devices, 0 if jax.default_backend() == "cpu" else len(found))]
    if len(names) == 1:
        return Cluster(f"JAX on {names[0]}")
    keras.distribution.set_distribution(keras.distribution.DataParallel(devices=names))
    return Cluster(f"JAX with keras.distribution on {', '.join(names)}", len(names))


def _on_torch(devices: int | None) -> Cluster:
    if (devices or 1) > 1:
        raise ConfigError(
            f"--devices={devices} needs KERAS_BACKEND=tensorflow or jax: on torch, Keras trains on one device."
        )
    gpus = importlib.import_module("torch").cuda.device_count()
    _count(1, gpus)
    return Cluster(f"torch on {'cuda:0' if gpus else 'the CPU'}")
