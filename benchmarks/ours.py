"""The zoo's side of each comparison, with its defaults."""

import contextlib
import json
import os
import tempfile
from pathlib import Path

import numpy as np

import zoo
from benchmarks import work
from zoo.cli.main import main
from zoo.corpora.corpus import stream_pairs
from zoo.fitting.batch_plan import BatchPlan
from zoo.metrics.bleu import bleu
from zoo.training import prepared


def step(shape, scope=contextlib.nullcontext):
    with scope():
        model = zoo.models.Translator(zoo.models.TransformerBackbone(**work.SHAPES[shape].architecture.get_config()))
    sources, targets, labels = work.random_batch(shape)
    inputs = {"encoder_token_ids": sources, "decoder_token_ids": targets}
    inputs |= dict.fromkeys(("encoder_padding_mask", "decoder_padding_mask"), np.ones(labels.shape, bool))
    return work.timed_steps(lambda: model.train_on_batch(inputs, labels), shape)


def step_on_two_devices(shape):
    """Not the default: two logical devices on the CPU, each with half of its cores."""
    os.environ["TF_NUM_INTRAOP_THREADS"] = str(max(1, (os.cpu_count() or 1) // 2))
    from zoo.backends import backend

    return step(shape, backend.start_cluster(2).scope)


def prepare_multi30k(folder):
    """The ids that `train.py` will make, for the peer to train on."""
    preprocessor = zoo.models.Preprocessor()
    preprocessor.learn(stream_pairs(work.MULTI30K), vocabulary_size=work.TINY["vocabulary_size"])
    prepared.write_prepared(Path(folder), stream_pairs(work.MULTI30K), preprocessor.encode_pairs, 256)
    return {}


def epoch(folder):
    corpus = prepared.open_prepared(Path(folder))
    steps = len(BatchPlan(corpus.sources.lengths, corpus.targets.lengths, batch_tokens=work.EPOCH_BATCH_TOKENS))
    with tempfile.TemporaryDirectory() as run:
        flags = [f"--train={','.join(map(str, work.MULTI30K))}", f"--output_dir={run}", f"--steps={steps}"]
        flags += [f"--batch_tokens={work.EPOCH_BATCH_TOKENS}", *(f"--set={key}={n}" for key, n in work.TINY.items())]
        assert main(["train", "--preset=transformer_base_ende", *flags]) == 0
        log = [entry for entry in map(json.loads, Path(run, "log.jsonl").read_text().splitlines()) if "loss" in entry]
    times, flops = (np.diff([entry[key] for entry in log], prepend=0) for key in ("seconds", "flops"))
    tokens = times * [entry["tokens_per_second"] for entry in log]
    return work.timed_epoch(np.column_stack([times, tokens, flops]))


def fetch_t5():
    """Downloads and converts, so that no timed job does."""
    from zoo.catalog.locating import locate
    from zoo.exporters.ctranslate2_engine import CTranslate2Translator

    for quantize in (None, "int8"):
        CTranslate2Translator(locate("t5_small_ende"), quantize=quantize)
    return {}


def t5(engine):
    from zoo.backends import backend
    from zoo.catalog.locating import locate
    from zoo.exporters.ctranslate2_engine import CTranslate2Translator

    if engine == "keras":
        model = zoo.from_preset("t5_small_ende")
    else:
        model = CTranslate2Translator(locate("t5_small_ende"), quantize=None if engine == "float32" else engine)
    sources, targets = work.news()
    compiles_each_shape = engine == "keras" and backend.COMPILES_EACH_SHAPE
    model.best_translations(sources if compiles_each_shape else sources[:2])
    found = []
    timing = work.steady(lambda: found.extend(model.best_translations(sources)), 1, warm_ups=0)
    timing["working"] *= 1 + compiles_each_shape
    return timing | {"bleu": bleu(found, targets)}


def one_sentence():
    model = zoo.from_preset("transformer_tiny_ende")
    return work.steady(lambda: model.translate(work.SENTENCE), 10) | {"text": model.translate(work.SENTENCE)}


def save_as_marian(path):
    """The shipped weights under transformers' names, so that the peer runs the same search."""
    backbone = zoo.from_preset("transformer_tiny_ende").backbone
    state = {"shared.weight": backbone.token_embedding.embeddings.numpy()}
    parts = {"q_proj": "query", "k_proj": "key", "v_proj": "value", "out_proj": "combine"}
    for stack in ("encoder", "decoder"):
        for number, block in enumerate(getattr(backbone, stack).blocks):
            ffn = block.feed_forward
            layers = {"fc1": ffn.expand, "fc2": ffn.contract, "final_layer_norm": block.feed_forward_norm}
            for theirs, ours in (("self_attn", "self_attention"), ("encoder_attn", "cross_attention")):
                if attention := getattr(block, ours, None):
                    layers |= {f"{theirs}.{name}": getattr(attention, part) for name, part in parts.items()}
                    layers[f"{theirs}_layer_norm"] = getattr(block, f"{ours}_norm")
            for name, layer in layers.items():
                for kind, value in zip(("weight", "bias"), layer.get_weights(), strict=True):
                    state[f"{stack}.layers.{number}.{name}.{kind}"] = value.T
        zeros = np.zeros((1, 1024, backbone.hidden_dim), "float32")
        state[f"{stack}.embed_positions.weight"] = np.array(backbone.encoder.positions(zeros))[0]
    np.savez(path, **state)
    return {}
