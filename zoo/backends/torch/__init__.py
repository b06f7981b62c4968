"""torch runs each operation as it comes. See `zoo.backends.interface`."""

from zoo.backends.torch import kernels
from zoo.backends.torch.devices import compiling_pays, is_out_of_memory, on_gpu, replicas, scope, start_cluster
from zoo.backends.torch.inference import compile_inference
from zoo.backends.torch.training import compile_update, sync, test_step, train_step
from zoo.backends.torch.variables import as_array, as_tensor

COMPILES_EACH_SHAPE = False
FIXED_SHAPES_UP_TO = 4  # beyond that, the blanks cost more than a recording saves
