"""`fairseq-train`, with the same ids, sizes and dropout. This runs in fairseq's own environment."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from fairseq import trainer
from fairseq_cli import train

from benchmarks.turns import EpochClock


def _write_ids_as_words(prepared, folder, vocabulary_size):
    for side in ("source", "target"):
        ids, lengths = (np.fromfile(Path(prepared, f"{side}.{kind}"), "int32") for kind in ("ids", "lengths"))
        # fairseq adds its own end token, and four special ones.
        lines = [" ".join(map(str, row[:-1])) + "\n" for row in np.split(ids, np.cumsum(lengths)[:-1])]
        Path(folder, f"train.source-target.{side}").write_text("".join(lines))
        Path(folder, f"dict.{side}.txt").write_text("".join(f"{word} 1\n" for word in range(4, vocabulary_size)))


def epoch(prepared, sizes, batch_tokens):
    folder = tempfile.mkdtemp(dir=prepared)
    _write_ids_as_words(prepared, folder, sizes["vocabulary_size"])
    clock, get_iterator, train_step = EpochClock(0), trainer.Trainer.get_train_iterator, trainer.Trainer.train_step

    def counted(self, *arguments, **options):
        iterator = get_iterator(self, *arguments, **options)
        clock.steps = len(iterator)
        return iterator

    def timed(self, samples):
        clock.before_step()
        logs = train_step(self, samples)
        clock.after_step(samples[0]["ntokens"])
        return logs

    trainer.Trainer.get_train_iterator, trainer.Trainer.train_step = counted, timed
    names = {"layers": "num_layers", "attention-heads": "num_heads"}
    names |= {"embed-dim": "hidden_dim", "ffn-embed-dim": "intermediate_dim"}
    sys.argv[1:] = [
        folder,
        *(f"--{stack}-{theirs}={sizes[ours]}" for stack in ("encoder", "decoder") for theirs, ours in names.items()),
        *f"--max-tokens={batch_tokens} --max-epoch=1 -s source -t target --dataset-impl=raw".split(),
        *"--arch=transformer --share-all-embeddings --dropout=0.1 --optimizer=adam --lr=1e-4".split(),
        *"--criterion=label_smoothed_cross_entropy --label-smoothing=0.1".split(),
        *"--valid-subset=train --disable-validation --no-save --log-format=none".split(),
        *"--num-workers=0 --required-batch-size-multiple=1".split(),
    ]
    train.cli_main()
    return clock.result()
