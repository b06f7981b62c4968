"""Whatever is particular to TensorFlow, JAX or torch.

`backend` is the module for the backend that Keras runs on. The three offer the same names:

- kernels: `project`, `matmul`, `softmax`, `take_rows`, `layer_norm`, `dropout` and `logsumexp_of_product`;
- `inference`, which compiles a function of tensors, and `STATIC_SHAPES`, true if each new shape compiles again;
- `train_step`, `test_step`, `train_on_batch`, `replicas`, `scope`, `sync` and `is_out_of_memory`.

Some arguments only help a kernel to choose the quicker way, and never change its result: `training` in `project` and
`layer_norm`, `one_step` for a decoder's single position, and `likely`, a column of each row that is seldom far behind.

The steps ask the model for `summed_loss`, `loss_divisor`, `micro_batch_tokens` and `record_loss`.
"""

import importlib
from typing import Any

Tensor = Any
backend: Any


def __getattr__(name: str) -> Any:
    # Resolved on first use, so that a command can prepare the process before Keras loads.
    if name != "backend":
        raise AttributeError(f"module 'zoo.backends' has no attribute {name!r}")
    return importlib.import_module(f"zoo.backends.on_{importlib.import_module('keras').config.backend()}")
