"""Several processes, through `jax.distributed`.

Each keeps a whole model of its own, so that the chief can score and save alone. Only an update spans them all.
"""

import dataclasses
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from zoo.backends.cluster import number_in_environment
from zoo.errors import ConfigError, TrainingError


@dataclasses.dataclass
class Workers:
    """`mesh` holds the devices of all processes, once this one has joined them."""

    mesh: Any = None

    def connect(self, count: int) -> None:
        """It reads the variables of `keras.distribution.initialize`, and must come before any device is looked for."""
        index = number_in_environment("KERAS_DISTRIBUTION_PROCESS_ID")
        address = os.environ.get("KERAS_DISTRIBUTION_JOB_ADDRESSES", "").split(",")[0].strip()
        if not address.rpartition(":")[2].isdecimal() or ":" not in address:
            raise ConfigError(f"KERAS_DISTRIBUTION_JOB_ADDRESSES must be the chief's HOST:PORT, but is {address!r}.")
        if index >= count:
            raise ConfigError(f"KERAS_DISTRIBUTION_PROCESS_ID must be from 0 to {count - 1}, but is {index}.")
        try:
            jax.distributed.initialize(address, count, index, cluster_detection_method="deactivate")
        except (ValueError, RuntimeError) as error:
            raise TrainingError(f"The workers cannot be joined: {error}") from None

    def join(self, devices_each: int) -> None:
        devices = [jax.local_devices(index)[:devices_each] for index in range(jax.process_count())]
        self.mesh = Mesh(np.concatenate(devices), "rows")
        self.agree(0)  # the first exchange sets the connections up, and cannot wait as long as later ones

    def agree(self, number: int) -> int:
        return int(multihost_utils.process_allgather(np.int32(number)).sum())

    def compile_update(self, model: Any) -> Callable[[Any], dict[str, Any]]:
        """Every worker passes the whole batch, and each device takes its rows."""
        whole, by_rows = PartitionSpec(), NamedSharding(self.mesh, PartitionSpec("rows"))
        step = jax.jit(model.train_step, out_shardings=NamedSharding(self.mesh, whole))
        groups = (model.trainable_variables, model.non_trainable_variables, model.optimizer.variables)
        variables = [*map(list, groups), model.metrics_variables]

        def spread(array: np.ndarray) -> Any:
            return jax.make_array_from_callback(array.shape, by_rows, lambda rows: array[rows])

        def update(batch: Any) -> dict[str, Any]:
            model.reset_metrics()
            own = tuple([variable.value for variable in group] for group in variables)
            state = multihost_utils.host_local_array_to_global_array(own, self.mesh, whole)
            results = step(state, jax.tree.map(spread, batch))
            logs, own = multihost_utils.global_array_to_host_local_array(results, self.mesh, whole)
            for group, values in zip(variables, own, strict=True):
                for variable, value in zip(group, values, strict=True):
                    variable.assign(value)
            return {name: value.tolist() for name, value in logs.items()}

        return update


workers = Workers()
