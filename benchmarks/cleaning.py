"""How many mismatched pairs `zoo inspect` finds in Multi30k once a fifth of its targets are shuffled.

python -m benchmarks.cleaning [FLAG ...], with flags such as --preset=transformer_tiny_ende --drop=0.2
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import zoo
from benchmarks.work import DATA
from zoo.cli.main import main
from zoo.corpora.writing import write_pairs

sources, right = zoo.data.read_corpus([DATA / f"multi30k/train.{side}.gz" for side in ("en", "de")])
rows, targets = np.random.default_rng(0).permutation(len(sources))[: len(sources) // 5], list(right)
for row, other in zip(rows, np.roll(rows, 1), strict=True):
    targets[row] = right[other]

with tempfile.TemporaryDirectory() as scratch:
    noisy, clean = Path(scratch, "noisy.jsonl"), Path(scratch, "clean.jsonl")
    write_pairs([noisy], zip(sources, targets, strict=True))
    main(["inspect", str(noisy), f"--output={clean}", *sys.argv[1:]])
    kept = set(zip(*zoo.data.read_corpus(clean), strict=True))
dropped = np.array([pair not in kept for pair in zip(sources, targets, strict=True)])
found = dropped[rows].sum()
print(f"found {found:,} of {len(rows):,} bad pairs; dropped {dropped.sum() - found:,} good ones")
