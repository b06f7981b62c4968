"""torch runs each operation as it comes. See `zoo.backends.interface`."""

from zoo.backends.torch import kernels
from zoo.backends.torch.devices import (
    compiling_pays,
    gpu_has_bfloat16,
    gpu_memory,
    is_out_of_memory,
    on_gpu,
    replicas,
    scope,
    start_cluster,
)
from zoo.backends.torch.inference import compile_inference
from zoo.backends.torch.training import Step

COMPILES_EACH_SHAPE = False
FIXED_SHAPES_UP_TO = 4  # beyond that, the blanks cost more than a recording saves
