"""TensorFlow traces a function once for all sizes. See `zoo.backends.interface`."""

from zoo.backends.tensorflow import kernels
from zoo.backends.tensorflow.devices import (
    compiling_pays,
    gpu_has_bfloat16,
    gpu_memory,
    is_out_of_memory,
    on_gpu,
    replicas,
    scope,
    start_cluster,
)
from zoo.backends.tensorflow.inference import compile_inference
from zoo.backends.tensorflow.training import Step

COMPILES_EACH_SHAPE = False
FIXED_SHAPES_UP_TO = 0
