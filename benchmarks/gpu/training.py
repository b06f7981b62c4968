"""Times `train.py` itself, with its defaults, on made-up text that has the lengths of WMT's."""

import json
import os
import re
import string
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.processes import JobError

TRAIN = Path(__file__).parents[2] / "train.py"


def write_corpus(folder, shapes):
    """Words are drawn by Zipf's law, so that most become one piece. Sentences have about 28 tokens, and up to 250."""
    random = np.random.default_rng(0)
    letters, size = np.array(list(string.ascii_lowercase)), 2 * shapes.models["base"].vocabulary_size
    words = np.array(["".join(random.choice(letters, length)) for length in random.integers(3, 9, size)])
    odds = 1 / np.arange(1, size + 1)
    sources = np.clip(random.lognormal(3.0, 0.6, shapes.pairs), 1, shapes.most_words).astype(int)
    targets = np.maximum(1, sources * random.uniform(0.8, 1.25, shapes.pairs)).astype(int)
    for side, lengths in (("source", sources), ("target", targets)):
        lines = np.split(random.choice(words, lengths.sum(), p=odds / odds.sum()), np.cumsum(lengths)[:-1])
        Path(folder, side).write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")


def time_run(folder, shapes, name, backend, devices):
    """The mean update of the run's second half, by its own log."""
    run = Path(folder, f"{name}-{backend}-{devices}")
    flags = [f"--preset=transformer_{name}_ende", f"--train={folder}/source,{folder}/target", f"--output_dir={run}"]
    flags += [f"--steps={shapes.steps}", "--set=average_last=1", *shapes.flags]
    if backend == "torch" and devices > 1:
        command = ["-m", "torch.distributed.run", "--standalone", f"--nproc_per_node={devices}", TRAIN, *flags]
    else:
        command = [TRAIN, *flags, f"--devices={devices}"]
    done = subprocess.run(
        [sys.executable, *command], env=os.environ | {"KERAS_BACKEND": backend}, capture_output=True, text=True
    )
    if done.returncode:
        raise JobError(f"{done.args} failed:\n{done.stderr[-3000:]}")
    log = [entry for entry in map(json.loads, (run / "log.jsonl").read_text().splitlines()) if "loss" in entry]
    middle, *later = log[len(log) // 2 - 1 :]
    steps = later[-1]["step"] - middle["step"]
    seconds = (later[-1]["seconds"] - middle["seconds"]) / steps
    return {
        "seconds": seconds,
        "tokens": seconds / np.mean([1 / entry["tokens_per_second"] for entry in later]),
        "flops": (later[-1]["flops"] - middle["flops"]) / steps,
        "note": f"{later[-1]['padding']:.1%} padding; " + re.search("The step is (.*)\\.", done.stderr)[1],
    }
