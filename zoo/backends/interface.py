"""All that the zoo asks of a backend, and all that a backend's training step asks of the zoo."""

import contextlib
from collections.abc import Callable
from types import ModuleType
from typing import Any, Protocol

Tensor = Any


class Objective(Protocol):
    """What a step minimises: the sum of `summed_loss` over every part of the batch, divided by `divisor`."""

    @property
    def tokens_at_once(self) -> int:
        """The most tokens in one part."""

    def summed_loss(self, inputs: Any, labels: Tensor, weights: Tensor, *, training: bool) -> Tensor: ...

    def divisor(self, total_weight: Tensor) -> Tensor: ...

    def record(self, loss: Tensor, weight: Tensor) -> dict[str, Tensor]:
        """Notes the whole batch's loss, and gives the step's logs."""


class Backend(Protocol):
    """The packages `tensorflow`, `jax` and `torch` each have these names."""

    kernels: ModuleType
    """Faster ways to compute some of the functions that are marked with `@kernel`."""

    COMPILES_EACH_SHAPE: bool
    """If so, callers round their sizes up, so that there are few."""

    FIXED_SHAPES_UP_TO: float
    """A batch of at most so many sentences is searched in a few fixed shapes, filled up with blanks."""

    def compile_inference(
        self, model: Any, function: Callable[..., Any], *, one_token: bool = False
    ) -> Callable[..., Any]:
        """`function` of nests of arrays, made quick. It follows the model's weights, and threads may share it.

        With `one_token` it is a step of decoding: many small operations, which may overwrite the first argument.
        """

    def train_step(self, model: Any, objective: Objective, *arguments: Any) -> Any:
        """Keras's `train_step`. The update is the same, however replicas and micro-batches split the batch.

        A packed batch comes split already, along its second axis. With `model.jit_compile`, a micro-batch's work is
        compiled for each shape.
        """

    def compiling_pays(self) -> bool:
        """Whether a compiled step is the faster one on this machine."""

    def on_gpu(self) -> bool: ...

    def test_step(self, model: Any, objective: Objective, *arguments: Any) -> Any: ...

    def compile_update(self, model: Any) -> Callable[[Any], dict[str, Any]]:
        """A function that runs the model's `train_step` on one batch of arrays, and gives the logs."""

    def start_cluster(self, devices: int | None, *, join: bool = True) -> Any:
        """The `Cluster` of `devices` devices on this machine, by default every GPU. Call it before any tensor is made.

        Without `join`, the run's other workers are counted but not waited for.
        """

    def replicas(self, model: Any) -> int: ...

    def scope(self, model: Any) -> contextlib.AbstractContextManager[Any]:
        """The scope in which the model's optimizer and metrics must be made."""

    def as_array(self, variable: Any) -> Any:
        """A float32 variable's value, only to be read. On a CPU it is no copy."""

    def as_tensor(self, array: Any) -> Tensor:
        """A large array as a float32 tensor, with one copy at most."""

    def sync(self, model: Any) -> None:
        """Brings the model's variables up to date, in the midst of `fit`."""

    def is_out_of_memory(self, error: BaseException) -> bool: ...
