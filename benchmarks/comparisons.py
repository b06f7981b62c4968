"""Each comparison yields a contender's title, its result, and the peer's result that it is held against."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from absl import flags

from benchmarks import work
from benchmarks.processes import Job, cold_start, in_turns, job

PLAIN, COMPILED = "`torch.nn.Transformer`", "the same with `torch.compile`"
FIRST_STEPS = 200
WITH_COMPILED = flags.DEFINE_bool(
    "compiled_peer", False, "Adds torch's peer under `torch.compile`, which takes minutes."
)


def _ours(name, arguments, backends):
    return {f"**zoo on {backend}**": Job(f"ours.{name}", arguments, backend) for backend in backends}


def _torch_peers(name, argument):
    name = f"peers.torch_transformer.{name}"
    return {PLAIN: Job(name, [argument])} | ({COMPILED: Job(name, [argument, True])} if WITH_COMPILED.value else {})


def _keras_hub(shape, backend):
    return {f"KerasHub's layers on {backend}": Job("peers.keras_hub_layers.step", [shape], backend)}


def _against_fastest(results, peers):
    fastest = min((results[title] for title in peers), key=lambda result: result["seconds"])
    for title, result in results.items():
        yield title, result, None if title in peers else fastest


def tiny(backends):
    peers, ours = _torch_peers("step", "tiny"), _ours("step", ["tiny"], backends)
    for backend in backends:
        peers |= _keras_hub("tiny", backend)
    if "tensorflow" in backends:
        ours["zoo on tensorflow, with `jit_compile=True`"] = Job("ours.step", ["tiny", True])
        ours["zoo on tensorflow, on two logical devices"] = Job("ours.step_on_two_devices", ["tiny"])
    yield from _against_fastest(in_turns(peers | ours, turns=work.SHAPES["tiny"].turns), peers)


def base(backends):
    """One backend at a time, with its own peers, as all these models would not fit in memory together."""
    for backend in backends:
        peers = _torch_peers("step", "base") if backend == "torch" else _keras_hub("base", backend)
        results = in_turns(peers | _ours("step", ["base"], [backend]), turns=work.SHAPES["base"].turns)
        yield from _against_fastest(results, peers)


def epoch(corpus, backends):
    with tempfile.TemporaryDirectory() as folder:
        size = job("ours.prepare_corpus", corpus, folder)
        peers, ours = _torch_peers("epoch", folder), _ours("epoch", [folder], backends)
        if command := shutil.which("fairseq-train"):
            arguments, python = (
                [folder, work.TINY, work.EPOCH_BATCH_TOKENS],
                Path(command).resolve().with_name("python"),
            )
            ours = {"fairseq": Job("peers.fairseq_train.epoch", arguments, python=str(python))} | ours
        results = in_turns(peers | ours, turns=15)
    timed = {title: result | _epoch_times(result) | {"flops": size["flops"]} for title, result in results.items()}
    yield from _against_fastest(timed, peers)


def _epoch_times(result):
    """A step that takes over four times the usual was compiling: it is timed at the others' pace."""
    times, tokens = np.array(result["step_seconds"]), np.array(result["step_tokens"])
    warm = times < 4 * np.median(times)
    steady = times[warm].sum() * tokens.sum() / tokens[warm].sum()
    before_steps = result["began"] - result["started"]
    first = {"first_steps": before_steps + times[:FIRST_STEPS].sum()} if len(times) >= FIRST_STEPS else {}
    return {"seconds": steady, "start_up": before_steps + times.sum() - steady, "tokens": tokens.sum()} | first


def t5(backends):
    job("ours.fetch_t5")
    with tempfile.TemporaryDirectory() as folder:
        job("peers.ctranslate2_alone.convert", folder)
        jobs = {"transformers": Job("peers.hugging_face.t5")} | _ours("t5", ["keras"], backends)
        for precision in ("float32", "int8"):
            jobs[f"CTranslate2 alone, {precision}"] = Job("peers.ctranslate2_alone.t5", [folder, precision])
            jobs[f"**zoo on CTranslate2, {precision}**"] = Job("ours.t5", [precision])
        yield from _against_fastest(in_turns(jobs, turns=2), ["transformers"])


def single_stack(name, preset, backends):
    job("ours.fetch", preset)
    results = in_turns({"transformers": Job(f"peers.hugging_face.{name}")} | _ours(name, [], backends), turns=3)
    assert len({str(result.get("texts")) for result in results.values()}) == 1
    yield from _against_fastest(results, ["transformers"])


def sentence(backends):
    title = "transformers' Marian"
    with tempfile.TemporaryDirectory() as folder:
        job("ours.save_as_marian", weights := f"{folder}/weights.npz")
        peer = {title: Job("peers.hugging_face.one_sentence", [weights])}
        results = in_turns(peer | _ours("one_sentence", [], backends), turns=20)
    assert len({result["text"] for result in results.values()}) == 1
    yield from _against_fastest(results, [title])


def calls(backends):
    for backend in backends:
        yield f"**zoo on {backend}**", job("ours.python_calls", backend=backend), None


def tricks(backends):
    """Each row is held against the same work as the library does it."""
    rows = [("The tiny step", backend, "with `mallopt`", "step_with_freed_memory_kept") for backend in backends]
    if "torch" in backends:
        rows.append(("The tiny step", "torch", "without oneDNN's products", "step_without_onednn"))
        rows.append(("One sentence", "torch", "without recording", "sentence_without_recording"))
    for work_name, backend, change, function in rows:
        usual = Job("ours.step", ["tiny"], backend) if "step" in function else Job("ours.one_sentence", [], backend)
        results = in_turns({"usual": usual, "changed": Job(f"tricks.{function}", [], backend)}, turns=5)
        results["changed"].pop("tokens", None)
        results["changed"].pop("first_call", None)
        yield f"{work_name} on {backend}, {change}", results["changed"], results["usual"]


def cold(backends):
    for backend in backends:
        peer = cold_start(backend, translate=False)
        yield f"`import keras_hub` on {backend}", peer, None
        yield f"**`zoo translate` on {backend}**", cold_start(backend, translate=True), peer
