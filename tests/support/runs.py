"""Flags for a run that takes seconds."""

import json

import h5py
import numpy as np

from tests.support.models import SOURCES, TARGETS


def write_pairs(path, rows=slice(None)):
    path.write_text("".join(f"{s}\t{t}\n" for s, t in zip(SOURCES[rows], TARGETS[rows], strict=True)), "utf-8")
    return path


def small_run(folder, name="run", **settings):
    settings = {"num_layers": 1, "hidden_dim": 16, "intermediate_dim": 24, "dropout": 0.2, "extra_length": 3} | settings
    return [
        "train",
        "--preset=transformer_numbers_ende",
        f"--train={write_pairs(folder / 'train.tsv')}",
        f"--output_dir={folder / name}",
        "--batch_tokens=60",
        *(f"--set={key}={value}" for key, value in settings.items()),
    ]


def saved_weights(preset):
    """A preset's weights as one vector, read without Keras."""
    arrays = []
    with h5py.File(preset / "model.weights.h5") as file:
        file.visititems(lambda _, item: arrays.append(item[()].ravel()) if isinstance(item, h5py.Dataset) else None)
    return np.concatenate(arrays)


def log_of(run):
    return [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]
