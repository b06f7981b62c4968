"""Several processes, through `jax.distributed`.

Each keeps a whole model of its own, so that the chief can score and save alone. Only an update spans them all.
"""

import dataclasses
import os
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, PartitionSpec

from zoo.backends.cluster import number_in_environment, own_gpus
from zoo.errors import ConfigError, TrainingError


@dataclasses.dataclass
class Workers:
    """`mesh` holds the devices of all processes, once this one has joined them."""

    mesh: Any = None

    def connect(self, count: int, devices: int | None) -> None:
        """It reads the variables of `keras.distribution.initialize`, and must come before any device is looked for."""
        index = number_in_environment("KERAS_DISTRIBUTION_PROCESS_ID")
        addresses = os.environ.get("KERAS_DISTRIBUTION_JOB_ADDRESSES", "").replace(" ", "").split(",")
        address = addresses[0]
        if not address.rpartition(":")[2].isdecimal() or ":" not in address:
            raise ConfigError(f"KERAS_DISTRIBUTION_JOB_ADDRESSES must be the chief's HOST:PORT, but is {address!r}.")
        if index >= count:
            raise ConfigError(f"KERAS_DISTRIBUTION_PROCESS_ID must be from 0 to {count - 1}, but is {index}.")
        if address.startswith(("localhost:", "127.")):  # then all workers are on this machine
            addresses = [address] * count
        gpus = None if "JAX_LOCAL_DEVICE_IDS" in os.environ else own_gpus(addresses, index, devices)
        try:
            jax.distributed.initialize(
                address, count, index, gpus and list(gpus), cluster_detection_method="deactivate"
            )
        except (ValueError, RuntimeError) as error:
            raise TrainingError(f"The workers cannot be joined: {error}") from None

    def join(self, devices_each: int) -> None:
        devices = [jax.local_devices(index)[:devices_each] for index in range(jax.process_count())]
        self.mesh = Mesh(np.concatenate(devices), "rows")
        self.agree(0)  # the first exchange sets the connections up, and cannot wait as long as later ones

    def agree(self, number: int) -> int:
        return int(multihost_utils.process_allgather(np.int32(number)).sum())

    def to_all(self, state: Any) -> Any:
        """This worker's copy of the state, as arrays that span all workers."""
        if self.mesh is None:
            return state
        return multihost_utils.host_local_array_to_global_array(state, self.mesh, PartitionSpec())

    def to_local(self, state: Any) -> Any:
        return state if self.mesh is None else jax.tree.map(lambda array: array.addressable_data(0), state)


workers = Workers()
