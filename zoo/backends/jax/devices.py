"""Devices, through `keras.distribution`."""

import contextlib
from typing import Any

import jax
import keras

from zoo.backends.cluster import Cluster, count_devices, count_workers
from zoo.backends.jax.workers import workers


def start_cluster(devices: int | None, *, join: bool = True) -> Cluster:
    processes = count_workers()
    if (devices or 1) > 1:
        jax.config.update("jax_num_cpu_devices", devices)
    if processes > 1 and join:
        workers.connect(processes, devices)
    found = [f"{device.platform}:{device.id}" for device in jax.local_devices()]
    names = found[: count_devices(devices, len(found) if on_gpu() else 0)]
    if processes > 1:
        description = f"jax.distributed on {processes} workers, here on {', '.join(names)}"
        if not join:
            return Cluster(description, processes * len(names), on_gpu())
        workers.join(len(names))
        return Cluster(description, workers.mesh.size, on_gpu(), is_chief=jax.process_index() == 0, agree=workers.agree)
    if len(names) == 1:
        return Cluster(f"JAX on {names[0]}", 1, on_gpu())
    keras.distribution.set_distribution(keras.distribution.DataParallel(devices=names))
    return Cluster(f"JAX with keras.distribution on {', '.join(names)}", len(names), on_gpu())


def on_gpu() -> bool:
    return jax.default_backend() != "cpu"


def gpu_memory() -> int | None:
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit") if on_gpu() else None


def gpu_has_bfloat16() -> bool:
    """From NVIDIA's Ampere on."""
    device = jax.local_devices()[0]
    return "cuda" in device.client.platform_version and float(device.compute_capability) >= 8


def compiling_pays() -> bool:
    return True


def replicas(model: Any) -> int:
    if workers.mesh is not None:
        return workers.mesh.size
    distribution = keras.distribution.distribution()
    return 1 if distribution is None else distribution.device_mesh.devices.size


def scope(model: Any) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext()


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, jax.errors.JaxRuntimeError) and "RESOURCE_EXHAUSTED" in str(error)
