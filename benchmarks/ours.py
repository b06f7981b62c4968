"""The zoo's side of each comparison, with its defaults."""

import contextlib
import cProfile
import itertools
import os
import pstats
import tempfile
from pathlib import Path

import numpy as np

import zoo
from benchmarks import work
from benchmarks.turns import EpochClock
from zoo.backends.startup import load_quietly
from zoo.catalog.locating import locate
from zoo.cli.main import main
from zoo.corpora.corpus import stream_pairs
from zoo.datasets import numbers
from zoo.training import corpus_on_disk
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
    corpus_on_disk.write_prepared(Path(folder), [(pairs, preprocessor.encode_for_training)], 256)
    corpus = corpus_on_disk.open_prepared(Path(folder))
    tokens = [int(side.lengths.sum()) for side in (corpus.sources, corpus.targets)]
    return {"tokens": tokens[1], "flops": training_flops(work.SHAPES["tiny"].architecture, len(corpus), *tokens)}


def epoch(folder, *flags):
    """One epoch of `train.py`, with nothing compiled before."""
    os.environ["ZOO_HOME"] = tempfile.mkdtemp(dir=folder)
    load_quietly()
    from zoo.backends import backend
    from zoo.fitting.planner import Planner  # it loads Keras, which must come after the command's settings

    corpus = corpus_on_disk.open_prepared(Path(folder))
    planner = Planner(work.EPOCH_BATCH_TOKENS, packs=backend.compiling_pays() or "--jit_compile" in flags)
    steps = len(planner.plan(corpus.sources.lengths, corpus.targets.lengths))
    clock, update_from = EpochClock(steps), zoo.models.Translator.update_from
    shapes, places = set(), []

    def timed(model, batches):
        clock.before_step()
        batches = list(batches)
        logs = update_from(model, batches)
        clock.after_step(*(int(weights.sum()) for _, _, weights in batches))
        for inputs, labels, _ in batches:
            shapes.add((inputs["encoder_token_ids"].shape, labels.shape))
            places.append(inputs["encoder_token_ids"].size + labels.size)
        if len(clock.seconds) == steps:
            results.update(clock.result())
        return logs

    zoo.models.Translator.update_from, results = timed, {}
    flags += (f"--train={folder}/source.txt,{folder}/target.txt", f"--output_dir={tempfile.mkdtemp(dir=folder)}")
    flags += (f"--batch_tokens={work.EPOCH_BATCH_TOKENS}", *(f"--set={key}={n}" for key, n in work.TINY.items()))
    assert main(["train", "--preset=transformer_base_ende", f"--steps={steps}", *flags]) == 0
    real = corpus.sources.lengths.sum() + corpus.targets.lengths.sum()
    return results | {"padding": 1 - real / sum(places), "shapes": len(shapes)}


def python_calls(steps=1000):
    """The main thread's calls for each compiled update of `train.py`, with all that its loop does between them.

    The model has the paper's 6+6 layers. Its width changes nothing here, so it is narrow. In a run of 1,000 steps the
    host reads the loss every ten.
    """
    load_quietly()
    profile, update_from, counts = cProfile.Profile(), zoo.models.Translator.update_from, []

    def counted(model, batches):
        if len(counts) == 3:  # the first ones compile
            profile.enable()
        if sum(counts[3:]) >= 90:
            profile.disable()
            raise KeyboardInterrupt
        logs = update_from(model, batches)
        counts.append(len(logs))
        return logs

    zoo.models.Translator.update_from = counted
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in numbers.splits()["train"]), "utf-8")
        flags = [f"--train={folder}/train.tsv", f"--output_dir={folder}/run", f"--steps={steps}", "--batch_tokens=256"]
        flags += ["--set=hidden_dim=32", "--set=intermediate_dim=64", "--set=vocabulary_size=400", "--jit_compile"]
        main(["train", "--preset=transformer_base_ende", *flags])
    return {"calls": pstats.Stats(profile).total_calls / sum(counts[3:])}


def fetch_t5():
    """Downloads and converts, so that no timed job does."""
    from zoo.exporters.ctranslate2_engine import CTranslate2Translator

    for quantize in (None, "int8"):
        CTranslate2Translator(locate("t5_small_ende"), quantize=quantize)
    return {}


def t5(engine):
    from zoo.exporters.ctranslate2_engine import CTranslate2Translator

    if engine == "keras":
        model = zoo.from_preset("t5_small_ende")
    else:
        model = CTranslate2Translator(locate("t5_small_ende"), quantize=None if engine == "float32" else engine)
    return work.timed_translating(model.best_translations)


def fetch(preset):
    locate(preset)
    return {}


def generate():
    model = zoo.from_preset("smollm2_135m")
    timing, texts = work.timed_on_new_lines(
        lambda own: model.generate(own, max_new_tokens=work.NEW_TOKENS), work.prompts
    )
    return timing | {"texts": texts}


def embed():
    return work.timed_on_new_lines(zoo.from_preset("minilm_multi").embed, work.thousand_sentences)[0]


def one_sentence():
    model = zoo.from_preset("transformer_tiny_ende")
    return work.timed_sentence(lambda: model.translate(work.SENTENCE))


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
