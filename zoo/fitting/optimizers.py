"""The optimizer that a recipe names (section 5.3)."""

from typing import Any

import keras

from zoo.backends import keras_internals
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


def last_learning_rate(optimizer: keras.optimizers.Optimizer) -> float:
    """That of the update just made. The optimizer's own `learning_rate` is that of the next."""
    rate = keras_internals.rate_or_schedule(optimizer)
    if isinstance(rate, keras.optimizers.schedules.LearningRateSchedule):
        rate = rate(max(0, int(keras.ops.convert_to_numpy(optimizer.iterations)) - 1))
    return float(keras.ops.convert_to_numpy(rate))
