"""Perplexity: among how many equally likely tokens a model seems to choose."""

import math

_LARGEST_EXPONENT = 700  # a float holds little more


def perplexity_of(mean_log_prob: float) -> float:
    return math.exp(min(-mean_log_prob, _LARGEST_EXPONENT))
