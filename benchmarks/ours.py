"""The zoo's side of each comparison, with its defaults."""

import contextlib
import itertools
import os
import tempfile
from pathlib import Path

import numpy as np

import zoo
from benchmarks import work
from benchmarks.turns import EpochClock
from zoo.backends.startup import load_quietly
from zoo.cli.main import main
from zoo.corpora.corpus import stream_pairs
from zoo.fitting.batch_plan import BatchPlan
from zoo.training import prepared
from zoo.training.cost import training_flops


def step(shape, jit_compile="auto", scope=contextlib.nullcontext):
    with scope():
        model = zoo.models.Translator(zoo.models.TransformerBackbone(**work.SHAPES[shape].architecture.get_config()))
    model.compile(jit_compile=jit_compile)
    sources, targets, labels = work.random_batch(shape)
    inputs = {"encoder_token_ids": sources, "decoder_token_ids": targets}
    inputs |= dict.fromkeys(("encoder_padding_mask", "decoder_padding_mask"), np.ones(labels.shape, bool))
    return work.timed_steps(lambda: model.train_on_batch(inputs, labels), shape)


def step_on_two_devices(shape):
    """Not the default: two logical devices on the CPU, each with half of its cores."""
    os.environ["TF_NUM_INTRAOP_THREADS"] = str(max(1, (os.cpu_count() or 1) // 2))
    from zoo.backends import backend

    return step(shape, scope=backend.start_cluster(2).scope)


def prepare_corpus(name, folder):
    """The text, and for the peers the ids that `train.py` will make of it."""
    files, count = work.CORPORA[name]
    pairs = list(itertools.islice(stream_pairs(files), count))
    for side, lines in zip(("source", "target"), zip(*pairs, strict=True), strict=True):
        Path(folder, f"{side}.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
    preprocessor = zoo.models.Preprocessor()
    preprocessor.learn(pairs, vocabulary_size=work.TINY["vocabulary_size"])
    prepared.write_prepared(Path(folder), [(pairs, preprocessor.encode_pairs)], 256)
    corpus = prepared.open_prepared(Path(folder))
    tokens = [int(side.lengths.sum()) for side in (corpus.sources, corpus.targets)]
    return {"tokens": tokens[1], "flops": training_flops(work.SHAPES["tiny"].architecture, len(corpus), *tokens)}


def epoch(folder):
    """One epoch of `train.py`, with nothing compiled before."""
    os.environ["ZOO_HOME"] = tempfile.mkdtemp(dir=folder)
    load_quietly()
    corpus = prepared.open_prepared(Path(folder))
    steps = len(BatchPlan(corpus.sources.lengths, corpus.targets.lengths, batch_tokens=work.EPOCH_BATCH_TOKENS))
    clock, update_from = EpochClock(steps), zoo.models.Translator.update_from
    shapes, places = set(), []

    def timed(model, batch):
        clock.before_step()
        logs = update_from(model, batch)
        masks = [batch[0][f"{side}_padding_mask"] for side in ("encoder", "decoder")]
        clock.after_step(int(masks[1].sum()))
        shapes.add((masks[0].shape, masks[1].shape))
        # A packed batch's empty micro-batches are skipped.
        places.extend(mask[:, mask.any(axis=(0, 2))].size if mask.ndim == 3 else mask.size for mask in masks)
        if len(clock.seconds) == steps:
            results.update(clock.result())
        return logs

    zoo.models.Translator.update_from, results = timed, {}
    flags = [f"--train={folder}/source.txt,{folder}/target.txt", f"--output_dir={tempfile.mkdtemp(dir=folder)}"]
    flags += [f"--batch_tokens={work.EPOCH_BATCH_TOKENS}", *(f"--set={key}={n}" for key, n in work.TINY.items())]
    assert main(["train", "--preset=transformer_base_ende", f"--steps={steps}", *flags]) == 0
    real = corpus.sources.lengths.sum() + corpus.targets.lengths.sum()
    return results | {"padding": 1 - real / sum(places), "shapes": len(shapes)}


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
    compiles_each_shape = engine == "keras" and backend.COMPILES_EACH_SHAPE
    return work.timed_translating(model.best_translations, warm_up_on_all=compiles_each_shape)


def one_sentence():
    model = zoo.from_preset("transformer_tiny_ende")
    return work.steady(lambda: model.translate(work.SENTENCE), 10, work.SENTENCE_WARM_UPS) | {
        "text": model.translate(work.SENTENCE)
    }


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
