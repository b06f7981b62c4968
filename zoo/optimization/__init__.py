"""The paper's learning-rate schedule and loss."""

from zoo.optimization.loss import SmoothedCrossEntropy
from zoo.optimization.schedule import InverseSquareRootSchedule

__all__ = ["InverseSquareRootSchedule", "SmoothedCrossEntropy"]
