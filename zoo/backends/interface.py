"""All that the zoo asks of a backend, and all that a backend's training step asks of the zoo."""

import contextlib
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, Protocol

Tensor = Any


class Objective(Protocol):
    """What a step minimises: the sum of `summed_loss` over the micro-batches, divided by `divisor`."""

    def summed_loss(self, inputs: Any, labels: Tensor, weights: Tensor, *, training: bool) -> Tensor: ...

    def divisor(self, total_weight: Tensor) -> Tensor: ...

    def record(self, loss: Tensor, weight: Tensor) -> dict[str, Tensor]:
        """Notes the whole batch's loss, and gives the step's logs."""

    def reset(self) -> None:
        """Forgets what was recorded."""


class Step(Protocol):
    """A model's update. It is the same, however replicas and micro-batches split the batch.

    A batch's arrays are `(rows, micro-batches, width)`, and the replicas share its rows.
    """

    def train(self, *arguments: Any) -> Any:
        """Keras's `train_step`."""

    def test(self, *arguments: Any) -> Any:
        """Keras's `test_step`."""

    def run(self, batches: Iterable[Any]) -> list[dict[str, Any]]:
        """Runs the model's `train_step` on each batch. Only after the last does it wait, to read each one's logs."""


class Backend(Protocol):
    """The packages `tensorflow`, `jax` and `torch` each have these names."""

    kernels: ModuleType
    """Faster ways to compute some of the functions that are marked with `@kernel`."""

    COMPILES_EACH_SHAPE: bool
    """If so, callers round their sizes up, so that there are few."""

    FIXED_SHAPES_UP_TO: float
    """A batch of at most so many sentences is searched in a few fixed shapes, filled up with blanks."""

    Step: Callable[[Any, Objective], Step]
    """Made from a model and its objective. It serves until the optimizer or the trainable weights change."""

    def compile_inference(
        self, model: Any, function: Callable[..., Any], *, one_token: bool = False
    ) -> Callable[..., Any]:
        """`function` of nests of arrays, made quick. It follows the model's weights, and threads may share it.

        With `one_token` it is a step of decoding: many small operations, which may overwrite the first argument.
        """

    def compiling_pays(self) -> bool:
        """Whether a compiled step is the faster one on this machine."""

    def on_gpu(self) -> bool: ...

    def gpu_memory(self) -> int | None:
        """The bytes that this process may use on each NVIDIA or AMD GPU; None without one."""

    def gpu_has_bfloat16(self) -> bool: ...

    def start_cluster(self, devices: int | None, *, join: bool = True) -> Any:
        """The `Cluster` of `devices` devices on this machine, by default every GPU. Call it before any tensor is made.

        Without `join`, the run's other workers are counted but not waited for.
        """

    def replicas(self, model: Any) -> int: ...

    def scope(self, model: Any) -> contextlib.AbstractContextManager[Any]:
        """The scope in which the model's optimizer and metrics must be made."""

    def is_out_of_memory(self, error: BaseException) -> bool: ...
