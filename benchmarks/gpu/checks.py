"""Whether the device computes what the CPU does, and trains the demo to its score."""

import json
from pathlib import Path

import keras
import numpy as np

import zoo
from zoo.backends import backend
from zoo.cli.main import main
from zoo.datasets import numbers
from zoo.fitting.batch_plan import RowShape

SUBJECTS = {"I": "Ich", "Tom": "Tom", "She": "Sie", "My brother": "Mein Bruder"}
PREDICATES = {
    "was tired.": "war müde.",
    "wanted to go home.": "wollte nach Hause gehen.",
    "could not find the key yesterday.": "konnte den Schlüssel gestern nicht finden.",
    "was in the garden with the dog.": "war mit dem Hund im Garten.",
    "had to work.": "musste arbeiten.",
}
SOURCES = [f"{subject} {predicate}" for subject in SUBJECTS for predicate in PREDICATES]
TARGETS = [f"{subject} {predicate}" for subject in SUBJECTS.values() for predicate in PREDICATES.values()]
# As in a real run on a GPU, and wide enough for the fused kernels. The reference has a row for each pair.
WIDE_ROWS = RowShape(rows=3, source_width=128, target_width=128, most_tokens=128)
SHORT_DEMO = ["--steps=30", "--set=warmup_steps=20", "--set=num_layers=1", "--set=extra_length=1", "--beam_size=1"]


def _results(dtype, shape=None):
    """With plain SGD at rate 1, the gradient is the weights' change."""
    model = zoo.from_preset("transformer_tiny_ende", dropout=0.0, dtype=dtype)
    text = model.best_translations(SOURCES, beam_size=1)
    # Two micro-batches, whose gradients a CUDA graph must not overwrite.
    model.compile(keras.optimizers.SGD(1.0), micro_batch_tokens=256)
    before = model.get_weights()
    corpus = model.preprocessor.encode_corpus(SOURCES, TARGETS)
    model.prepare_to_train()
    (logs,) = model.update_from([model.batcher().of_pairs(corpus, np.arange(len(corpus)), shape)])
    changes = [(old - new).ravel() for old, new in zip(before, model.get_weights(), strict=True)]
    return {"text": np.array(text), "loss": np.array(logs["loss"]), "gradient": np.concatenate(changes)}


def count_gpus():
    if keras.config.backend() == "torch":
        import torch

        return {"count": torch.cuda.device_count()}
    cluster = backend.start_cluster(None)
    return {"count": cluster.replicas if cluster.on_gpu else 0}


def save_reference(folder):
    assert not backend.start_cluster(1).on_gpu
    np.savez(Path(folder, "reference.npz"), **_results("float32"))
    return {}


def compare_and_train(folder, dtypes):
    cluster = backend.start_cluster(1)
    reference = np.load(Path(folder, "reference.npz"))
    found = {"device": cluster.description, "on_gpu": cluster.on_gpu}
    for dtype in dtypes:
        results = _results(dtype, WIDE_ROWS)
        found[dtype] = {"text": np.mean(results["text"] == reference["text"])}
        for name in ("loss", "gradient"):
            found[dtype][name] = np.linalg.norm(results[name] - reference[name]) / np.linalg.norm(reference[name])
    return found | {"demo": _demo(Path(folder, "demo"), whole=cluster.on_gpu)}


def _demo(run, *, whole):
    assert main(["train", f"--output_dir={run}", "--devices=1", *([] if whole else SHORT_DEMO)]) == 0
    log = map(json.loads, (run / "log.jsonl").read_text().splitlines())
    sources, targets = zip(*numbers.splits()["test"], strict=True)
    hypotheses = zoo.from_preset(run / "preset").best_translations(sources)
    exact = 100 * np.mean(np.array(hypotheses) == np.array(targets))
    return {"losses": [entry["loss"] for entry in log if "loss" in entry], "exact": exact}
