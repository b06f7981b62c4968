"""The optimizer that a recipe names (section 5.3)."""

import warnings
from typing import Any

import keras

from zoo.backends import keras_internals
from zoo.errors import ZooWarning
from zoo.optimization import InverseSquareRootSchedule
from zoo.optimization.schedule import Cooldown
from zoo.settings.recipe import Recipe


def optimizer_for_fresh_weights(recipe: Recipe, hidden_dim: int, *, cooldown: bool = False) -> Any:
    """With the paper's schedule. Only a run that knows where it ends can have a `cooldown`."""
    schedule: Any = InverseSquareRootSchedule(
        hidden_dim, warmup_steps=recipe.warmup_steps, scale=recipe.learning_rate_scale
    )
    if cooldown:
        schedule = Cooldown(schedule, steps=recipe.steps, fraction=recipe.cooldown)
    if recipe.optimizer == "adam":
        return adam(recipe, schedule)
    # Muon's updates are scaled to the size of Adam's, so the schedule carries over.
    return keras.optimizers.Muon(
        schedule,
        adam_beta_1=recipe.adam_beta_1,
        adam_beta_2=recipe.adam_beta_2,
        epsilon=recipe.adam_epsilon,
        weight_decay=None,
        adam_weight_decay=None,
        global_clipnorm=recipe.global_clipnorm,
    )


def adam(recipe: Recipe, learning_rate: Any) -> keras.optimizers.Adam:
    return keras.optimizers.Adam(
        learning_rate,
        beta_1=recipe.adam_beta_1,
        beta_2=recipe.adam_beta_2,
        epsilon=recipe.adam_epsilon,
        global_clipnorm=recipe.global_clipnorm,
    )


def warn_of_long_warmup(optimizer: keras.optimizers.Optimizer, steps: int) -> None:
    """The paper's schedule is for long runs. One that ends in the first tenth of its warm-up hardly moves a weight."""
    schedule = keras_internals.rate_or_schedule(optimizer)
    if not isinstance(schedule, InverseSquareRootSchedule):
        return
    last = int(keras.ops.convert_to_numpy(optimizer.iterations)) + steps
    if last < schedule.warmup_steps / 10:
        message = (
            f"This fit ends at step {last:,} of a warm-up of {schedule.warmup_steps:,}, so the model will learn next "
            "to nothing. For a short run, call compile(keras.optimizers.Adam(0.001)), and give fit batch_size=32."
        )
        warnings.warn(message, ZooWarning, stacklevel=2)


def last_learning_rate(optimizer: keras.optimizers.Optimizer) -> float:
    """That of the update just made. The optimizer's own `learning_rate` is that of the next."""
    rate = keras_internals.rate_or_schedule(optimizer)
    if isinstance(rate, keras.optimizers.schedules.LearningRateSchedule):
        rate = rate(max(0, int(keras.ops.convert_to_numpy(optimizer.iterations)) - 1))
    return float(keras.ops.convert_to_numpy(rate))
