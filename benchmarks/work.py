"""The work that every contender is given, and how it is timed."""

import os
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import turns
from zoo.data import read_corpus
from zoo.metrics import score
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
NEW_TOKENS = 40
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


def prompts(part):
    """The first 3 to 18 words of 16 news sentences, and other ones for each `part`."""
    return [" ".join(line.split()[: 3 + number]) for number, line in enumerate(news(part)[0][:16])]


def thousand_sentences(part):
    sources, _ = read_corpus([DATA / f"wmt/newstest2014.en-de.{side}" for side in ("en", "de")])
    return sources[1000 * part : 1000 * (part + 1)]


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


def timed_on_new_lines(function, lines_of):
    """Each turn has lines that no turn before it had. The first includes whatever is compiled on first use."""
    began, times, found = time.perf_counter(), [], []
    for lines in map(lines_of, range(turns.count())):
        turns.wait()
        times.append(seconds(lambda lines=lines: found.extend(function(lines))))
    turns.wait()
    timing = {"first_call": times[0], "seconds": statistics.fmean(times[1:]), "working": time.perf_counter() - began}
    return timing, found


def timed_translating(translate):
    timing, found = timed_on_new_lines(translate, lambda part: news(part)[0])
    references = [line for part in range(turns.count()) for line in news(part)[1]]
    return timing | {"bleu": score(found, references, ["bleu"])["bleu"]}


def timed_sentence(translate):
    first_call = seconds(translate)
    return steady(translate, 10) | {"first_call": first_call, "text": translate()}
