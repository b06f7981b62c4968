"""The zoo's work with one of its tricks for a CPU turned off or on. A trick stays while it is worth 10%."""

import os

from benchmarks import ours
from zoo.backends.startup import keep_freed_memory


def step_with_freed_memory_kept():
    keep_freed_memory(os.environ["KERAS_BACKEND"])
    return ours.step("tiny")


def step_without_onednn():
    from zoo.backends.torch import products

    products._ONEDNN_IS_FASTER = False
    return ours.step("tiny")


def sentence_without_recording():
    from zoo.backends import backend
    from zoo.backends.torch import inference

    inference._MOST_SHAPES = backend.FIXED_SHAPES_UP_TO = 0
    return ours.one_sentence()
