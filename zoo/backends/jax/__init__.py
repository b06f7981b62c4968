"""JAX compiles a function anew for each shape. See `zoo.backends.interface`."""

from zoo.backends.jax import kernels
from zoo.backends.jax.devices import (
    compiling_pays,
    gpu_has_bfloat16,
    gpu_memory,
    is_out_of_memory,
    on_gpu,
    replicas,
    scope,
    start_cluster,
)
from zoo.backends.jax.inference import compile_inference
from zoo.backends.jax.training import Step

COMPILES_EACH_SHAPE = True
FIXED_SHAPES_UP_TO = float("inf")
