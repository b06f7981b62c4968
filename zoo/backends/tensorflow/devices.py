"""Devices and workers, through `tf.distribute`."""

import contextlib
import dataclasses
import functools
from typing import Any

import tensorflow as tf

from zoo.backends.cluster import Cluster, count_devices, count_workers, hosts_in_tf_config, own_gpus
from zoo.errors import ConfigError, TrainingError


def start_cluster(devices: int | None, *, join: bool = True) -> Cluster:
    gpus = tf.config.list_physical_devices("GPU")
    if gpus and (share := own_gpus(*hosts_in_tf_config(), devices)):
        if share.stop > len(gpus):
            raise ConfigError(f"The workers on this machine need {share.stop} GPUs or more, but it has {len(gpus)}.")
        gpus = gpus[share.start : share.stop]
    count = count_devices(devices, len(gpus))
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
    ways = tf.distribute.experimental.CommunicationImplementation
    options = tf.distribute.experimental.CommunicationOptions(implementation=ways.NCCL if cluster.on_gpu else ways.RING)
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)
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


def on_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


@functools.cache
def gpu_memory() -> int | None:
    if not on_gpu():
        return None
    with tf.compat.v1.Session(graph=tf.Graph()) as session:  # only a session tells a device's limit
        return min(device.memory_limit_bytes for device in session.list_devices() if device.device_type == "GPU")


def gpu_has_bfloat16() -> bool:
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return min((gpu.get("compute_capability") or (0, 0) for gpu in details), default=(0, 0)) >= (8, 0)


def compiling_pays() -> bool:
    """On a CPU, packing costs more than XLA saves."""
    return on_gpu()


def replicas(model: Any) -> int:
    return model.distribute_strategy.num_replicas_in_sync


def scope(model: Any) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext() if tf.distribute.has_strategy() else model.distribute_strategy.scope()


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, tf.errors.ResourceExhaustedError)
