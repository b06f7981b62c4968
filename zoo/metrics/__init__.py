"""Scores of text against references. Importing this loads no framework."""

from zoo.metrics.bertscore import BertScore
from zoo.metrics.scorer import score

__all__ = ["BertScore", "score"]
