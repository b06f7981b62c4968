"""The final model is the mean of the last snapshots (section 6.1)."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from zoo.errors import ZooWarning
from zoo.settings.recipe import Recipe
from zoo.training.checkpoints import DamagedError, StepFiles


class Averager:
    """Takes snapshots as a run nears its end, and averages them."""

    def __init__(self, store: StepFiles, recipe: Recipe, weights: Sequence[Any]) -> None:
        self.store, self.recipe, self.weights = store, recipe, weights
        self.planned = self._steps_before(recipe.steps)

    def _spacing(self, end: int) -> float:
        return self.recipe.average_every * end / self.recipe.steps

    def _steps_before(self, end: int) -> list[int]:
        """The snapshots of a run that ends at `end`, less the last, which is the weights themselves."""
        steps = {round(end - back * self._spacing(end)) for back in range(1, self.recipe.average_last)}
        return sorted(step for step in steps if 0 < step < end)

    def after_step(self, step: int, expected_end: int) -> None:
        """`expected_end` falls short of the recipe's steps if time will run out first."""
        due = step in self.planned
        if expected_end < self.recipe.steps and (early := self._steps_before(expected_end)) and step >= early[0]:
            due = due or step - max(self.store.steps(), default=0) >= self._spacing(expected_end)
        if due:
            self.store.write(step, self.weights)
            self.store.keep([*self.planned, *self._recent(step), step])

    def forget_after(self, step: int) -> None:
        """Drops the snapshots that a resumed run will take again."""
        self.store.keep(taken for taken in self.store.steps() if taken <= step)

    def _recent(self, end: int) -> list[int]:
        earliest = end - self.recipe.average_last * self._spacing(end)
        recent = [step for step in self.store.steps() if earliest <= step < end]
        return recent[max(0, len(recent) + 1 - self.recipe.average_last) :]

    def average(self, end: int) -> list[int]:
        """Sets the weights to their mean with the snapshots, and gives the steps that went into it."""
        complete = end == self.recipe.steps and set(self.planned) <= set(self.store.steps())
        steps = [step for step in (self.planned if complete else self._recent(end)) if self._is_whole(step)]
        snapshots = [self.store.values(step, self.weights) for step in steps]
        for weight, *values in zip(self.weights, *snapshots, strict=True):
            total = sum(values, start=ops.convert_to_numpy(weight).astype("float64"))
            weight.assign(np.asarray(total / (len(values) + 1), weight.dtype))
        self.store.keep(steps + self.planned)
        return [*steps, end]

    def _is_whole(self, step: int) -> bool:
        try:
            self.store.header(step)
        except DamagedError as error:
            warnings.warn(f"{error} It is left out of the average.", ZooWarning, stacklevel=2)
            return False
        return True
