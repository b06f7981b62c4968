"""The work that every contender is given, and how it is timed."""

import os
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import turns
from zoo.data import read_corpus
from zoo.metrics.bleu import References
from zoo.settings.architecture import Architecture
from zoo.training.cost import training_flops

DATA = Path(os.environ.get("ZOO_TEST_DATA", "../shared/data"))
# Each corpus, and how many of its first pairs are used.
CORPORA = {
    "multi30k": ([DATA / f"multi30k/train.{side}.gz" for side in ("en", "de")], 29_000),
    "europarl": ([DATA / "europarl/en-fr.tsv.xz"], 5_000),
}
TINY = {"vocabulary_size": 8000, "num_layers": 4, "num_heads": 4, "hidden_dim": 128, "intermediate_dim": 256}


class Shape(NamedTuple):
    architecture: Architecture
    rows: int
    length: int
    turns: int
    steps_per_turn: int


SHAPES = {
    "tiny": Shape(Architecture(**TINY), rows=128, length=16, turns=10, steps_per_turn=3),
    "base": Shape(Architecture(vocabulary_size=32000), rows=64, length=24, turns=5, steps_per_turn=1),
}
EPOCH_BATCH_TOKENS = 2048
SENTENCE = "Where is the station?"
T5_PREFIX = "translate English to German: "


def random_batch(shape):
    """Source ids, decoder ids and labels, without padding."""
    architecture, rows, length, *_ = SHAPES[shape]
    return np.random.default_rng(0).integers(4, architecture.vocabulary_size, (3, rows, length), "int32")


def news(part):
    """200 lines of newstest2014, and other ones for each `part`."""
    sources, targets = read_corpus([DATA / f"wmt/newstest2014.en-de.{side}" for side in ("en", "de")])
    lines = slice(200 * part, 200 * (part + 1))
    return sources[lines], targets[lines]


def seconds(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def steady(function, repeats, warm_ups=2):
    """The median time of a call once it is warm, and all the time that was spent on such calls or in waiting.

    There are `repeats` calls in all, or in each turn.
    """
    for _ in range(warm_ups):
        function()
    began, times = time.perf_counter(), []
    if turns.count():
        for _ in range(turns.count()):
            turns.wait()
            if repeats > 1:
                function()  # a short call would feel the other contenders' data in the caches
            times += [seconds(function) for _ in range(repeats)]
        turns.wait()
    else:
        times = [seconds(function) for _ in range(repeats)]
    median = statistics.median(times)
    return {"seconds": median, "working": time.perf_counter() - began + warm_ups * median}


def timed_steps(step, shape):
    architecture, rows, length, _, repeats = SHAPES[shape]
    tokens = rows * length
    return steady(step, repeats) | {"tokens": tokens, "flops": training_flops(architecture, rows, tokens, tokens)}


def timed_translating(translate):
    """Each turn has lines that no turn before it had. The first includes whatever is compiled on first use."""
    began, times, found, references = time.perf_counter(), [], [], []
    for part in range(turns.count()):
        sources, targets = news(part)
        turns.wait()
        times.append(seconds(lambda sources=sources: found.extend(translate(sources))))
        references += targets
    turns.wait()
    timing = {"first_call": times[0], "seconds": statistics.fmean(times[1:]), "working": time.perf_counter() - began}
    return timing | {"bleu": References([references], "de").bleu(found)}


def timed_sentence(translate):
    first_call = seconds(translate)
    return steady(translate, 10) | {"first_call": first_call, "text": translate()}
