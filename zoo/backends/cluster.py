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


def start_cluster(devices: int | None, *, join: bool = True) -> Cluster:
    """Claims `devices` devices on this machine, by default every GPU. Call it before any tensor is made.

    Without `join`, the other workers in `TF_CONFIG` are counted but not waited for.
    """
    if keras.config.backend() == "tensorflow":
        return _on_tensorflow(devices, join)
    if count_workers() > 1:
        raise ConfigError("Training on several machines (TF_CONFIG) needs KERAS_BACKEND=tensorflow.")
    return _on_jax(devices) if keras.config.backend() == "jax" else _on_torch(devices)


def _count(devices: int | None, gpus: int) -> int:
    if 0 < gpus < (devices or 0):
        raise ConfigError(f"--devices={devices}, but this machine has {gpus} GPUs.")
    return devices or gpus or 1


def count_workers() -> int:
    try:
        jobs = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
        return len(jobs.get("chief", [])) + len(jobs.get("worker", []))
    except (ValueError, AttributeError, TypeError) as error:
        raise ConfigError(f'TF_CONFIG must be JSON with a "cluster" and a "task": {error}') from None


def _on_tensorflow(devices: int | None, join: bool) -> Cluster:
    gpus = tf.config.list_physical_devices("GPU")
    count = _count(devices, len(gpus))
    if gpus:
        tf.config.set_visible_devices(gpus[:count], "GPU")
    elif count > 1:
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * count)
    names = [f"{'GPU' if gpus else 'CPU'}:{index}" for index in range(count)]
    if count_workers() > 1:
        if count > 1 and not gpus:
            raise ConfigError("With TF_CONFIG and no GPU, each worker is one device; leave --devices out.")
        description = (
            f"TensorFlow's MultiWorkerMirroredStrategy on {count_workers()} workers, here on {', '.join(names)}"
        )
        cluster = Cluster(description, count_workers() * count, bool(gpus))
        return _joined(cluster, count) if join else cluster
    if count == 1:
        return Cluster(f"TensorFlow on {names[0]}", 1, bool(gpus))
    strategy = tf.distribute.MirroredStrategy(names, None if gpus else tf.distribute.ReductionToOneDevice())
    return Cluster(f"TensorFlow's MirroredStrategy on {', '.join(names)}", count, bool(gpus), scope=strategy.scope)


def _joined(cluster: Cluster, local_devices: int) -> Cluster:
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    except (ValueError, tf.errors.OpError) as error:
        raise TrainingError(f"The workers in TF_CONFIG cannot be joined: {error}") from None

    @tf.function(autograph=False)
    def total(value: Any) -> Any:
        return strategy.reduce("SUM", strategy.run(tf.identity, (value,)), axis=None)

    return dataclasses.replace(
        cluster,
        replicas=strategy.num_replicas_in_sync,
        is_chief=strategy.extended.should_checkpoint,
        scope=strategy.scope,
        agree=lambda value: round(float(total(tf.constant(value / local_devices, tf.float64)))),
    )


def _on_jax(devices: int | None) -> Cluster:
    jax = importlib.import_module("jax")
    if (devices or 1) > 1:
        jax.config.update("jax_num_cpu_devices", devices)
    found = keras.distribution.list_devices()
    on_gpu = jax.default_backend() != "cpu"
    names = found[: _count(devices, len(found) if on_gpu else 0)]
    if len(names) == 1:
        return Cluster(f"JAX on {names[0]}", 1, on_gpu)
    keras.distribution.set_distribution(keras.distribution.DataParallel(devices=names))
    return Cluster(f"JAX with keras.distribution on {', '.join(names)}", len(names), on_gpu)


def _on_torch(devices: int | None) -> Cluster:
    if (devices or 1) > 1:
        raise ConfigError(
            f"--devices={devices} needs KERAS_BACKEND=tensorflow or jax: on torch, Keras trains on one device."
        )
    gpus = importlib.import_module("torch").cuda.device_count()
    return Cluster(f"torch on {'cuda:0' if gpus else 'the CPU'}", 1, bool(gpus))
