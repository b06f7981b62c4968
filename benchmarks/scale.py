"""Time and peak memory at the paper's scale, on news text that is repeated and varied.

python -m benchmarks.scale prepare 450000 4500000   # learning the vocabulary and tokenising
python -m benchmarks.scale update                   # one whole update of transformer_big_ende
python -m benchmarks.scale translate 100000 1000000  # streaming lines through zoo translate
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.work import DATA
from zoo.data import read_corpus

PREPARE = """
import sys
from zoo.fitting.planner import Planner
from zoo.training import corpora, corpus_on_disk, preparing
from zoo.training.options import RunOptions
from zoo.training.plan import resolve
plan = resolve(RunOptions(preset="transformer_base_ende", train=[sys.argv[1]], output_dir=sys.argv[2]))
preparing.prepare(plan, corpora.find_corpora(plan))
corpus = corpus_on_disk.open_prepared(plan.corpus_dir)
batches = Planner(25_000, packs=True).plan(corpus.sources.lengths, corpus.targets.lengths).epoch(0)
print(corpus.report(), len(batches), "batches;", len(corpus.targets.ids), "target tokens")
"""
TRANSLATE = """
import sys
from zoo.cli.main import main
assert main(["translate", "--preset=transformer_tiny_ende", sys.argv[1], f"--output={sys.argv[2]}"]) == 0
print(*(sum(1 for _ in open(name, "rb")) for name in sys.argv[1:]), "lines in and out")
"""
UPDATE = """
import sys, time, numpy as np, zoo
from zoo.fitting.planner import Planner
model = zoo.from_preset("transformer_big_ende")
model.compile(micro_batch_tokens=2048)
sources, targets = zoo.data.read_corpus(sys.argv[1])
model.adapt(sources, targets)
corpus = model.preprocessor.encode_corpus(sources, targets)
def shorter_side(rows):
    return min(corpus.sources.lengths[rows].sum(), corpus.targets.lengths[rows].sum())
rows = max(Planner(25_000).plan(corpus.sources.lengths, corpus.targets.lengths).epoch(0), key=shorter_side)
pairs = [sources[row] for row in rows], [targets[row] for row in rows]
before, began = model.score(pairs[0][:4], pairs[1][:4]), time.time()
history = model.fit(*pairs, verbose=0).history
tokens = " + ".join(str(side.lengths[rows].sum()) for side in (corpus.sources, corpus.targets))
print(f"{int(model.optimizer.iterations)} update of {tokens} tokens,",
      f"loss {history['loss'][0]:.3f}, {time.time() - began:.0f} s")
after = model.score(pairs[0][:4], pairs[1][:4])
model.save_to_preset(sys.argv[2])
reloaded = zoo.from_preset(sys.argv[2]).score(pairs[0][:4], pairs[1][:4])
print("log-probability gained:", (after - before).sum(), "; the same once reloaded:", np.array_equal(after, reloaded))
"""


def write_corpus(folder, pairs):
    """Each pair is a news pair whose words are turned by a random amount, with a number added."""
    news = read_corpus([DATA / f"wmt/newstest2013.{side}" for side in ("en", "de")])
    sentences, draw = [[line.split() for line in pair] for pair in zip(*news, strict=True)], random.Random(0)
    with (folder / "train.en").open("w") as source, (folder / "train.de").open("w") as target:
        for _ in range(pairs):
            turn, number = draw.randrange(8), draw.randrange(100_000)
            for file, words in zip((source, target), draw.choice(sentences), strict=True):
                file.write(f"{' '.join(words[turn:] + words[:turn])} {number}\n")
    return f"{folder / 'train.en'},{folder / 'train.de'}"


def write_lines(folder, count):
    """Every line differs, but the model sees few sentences, so that a million lines take minutes."""
    forms = ["{}", "-- {} --", "See https://example.com/{} today.", "{} 🎵", "  I am tired. {{user{}}} is here."]
    (folder / "lines").write_text("".join(forms[n % 5].format(n) + "\n" for n in range(count)), "utf-8")
    return folder / "lines"


def measure(script, pairs, write=write_corpus):
    with tempfile.TemporaryDirectory() as name:
        corpus, began = write(Path(name), pairs), time.monotonic()
        process = subprocess.Popen([sys.executable, "-c", script, corpus, Path(name, "out")])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The measured process failed.")
        seconds = f"{time.monotonic() - began:.0f} s ({usage.ru_utime + usage.ru_stime:.0f} s of CPU)"
        print(f"{pairs:,}: {seconds}, peak memory {usage.ru_maxrss * 1024 / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "update":
        measure(UPDATE, 50_000)
    for size in sys.argv[2:]:
        if sys.argv[1] == "translate":
            measure(TRANSLATE, int(size), write_lines)
        else:
            measure(PREPARE, int(size))
