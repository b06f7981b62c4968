"""The learning rate (section 5.3)."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor
from zoo.errors import ConfigError


@keras.saving.register_keras_serializable(package="zoo")
class InverseSquareRootSchedule(keras.optimizers.schedules.LearningRateSchedule):
    """`scale · hidden_dim^-0.5 · min(step^-0.5, step · warmup_steps^-1.5)`.

    The paper counts steps from 1 and Keras from 0, so `schedule(0)` is the paper's first rate.

    Example:
        >>> round(float(InverseSquareRootSchedule(512)(3999)), 7)
        0.0006988
    """

    def __init__(self, hidden_dim: int = 512, *, warmup_steps: int = 4000, scale: float = 1.0) -> None:
        self.hidden_dim = hidden_dim
        self.warmup_steps = warmup_steps
        self.scale = scale
        for name, value in self.get_config().items():
            if value <= 0:
                raise ConfigError(f"{name} must be above 0, but is {value}.")

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32") + 1.0
        return self.scale * self.hidden_dim**-0.5 * ops.minimum(ops.rsqrt(step), step * self.warmup_steps**-1.5)

    def get_config(self) -> dict[str, Any]:
        return {"hidden_dim": self.hidden_dim, "warmup_steps": self.warmup_steps, "scale": self.scale}


class Cooldown(keras.optimizers.schedules.LearningRateSchedule):
    """Another schedule, brought linearly to zero over the last `fraction` of `steps`. Not in the paper."""

    def __init__(self, schedule: InverseSquareRootSchedule, *, steps: int, fraction: float) -> None:
        self.schedule, self.steps, self.fraction = schedule, steps, fraction

    def __call__(self, step: Tensor) -> Tensor:
        left = (self.steps - ops.cast(step, "float32")) / (self.fraction * self.steps)
        return self.schedule(step) * ops.clip(left, 0.0, 1.0)

    def get_config(self) -> dict[str, Any]:
        return {"schedule": self.schedule, "steps": self.steps, "fraction": self.fraction}
