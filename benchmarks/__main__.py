"""Measures the zoo beside its peers, and prints Markdown tables. Run it on an idle machine.

python -m benchmarks [--backends=tensorflow,jax,torch] [--only=tiny,base,epoch,t5,sentence,cold]
"""

import functools
import tempfile

from absl import app, flags

from benchmarks import work
from benchmarks.processes import cold_start, in_turns, job

BACKENDS = flags.DEFINE_list("backends", ["tensorflow", "jax", "torch"], "The Keras backends to measure.")
ONLY = flags.DEFINE_list("only", None, "Some of the comparisons; by default all.")


@functools.cache
def machine():
    return job("peers.torch_transformer.matmul_rate")


# Each comparison yields a contender's name, its result, and the peer's result that it is held against.
def step(shape):
    # One backend at a time, as all their models of the base shape would not fit in memory together.
    for backend in BACKENDS.value:
        names = ["peers.torch_transformer.step", "peers.keras_hub_layers.step", "ours.step"]
        if backend == "tensorflow" and machine()["device"] == "the CPU":
            names.append("ours.step_on_two_devices")
        torch, hub, *ours = in_turns([(name, [shape], backend) for name in names], turns=work.SHAPES[shape].turns)
        yield "`torch.nn.Transformer`", torch, None
        yield f"KerasHub's layers on {backend}", hub, None
        for name, result in zip((f"**zoo on {backend}**", "the same on two logical devices"), ours, strict=False):
            yield name, result, min(torch, hub, key=lambda peer: peer["seconds"])


def epoch():
    with tempfile.TemporaryDirectory() as folder:
        job("ours.prepare_multi30k", folder)
        peer = job("peers.torch_transformer.epoch", folder)
        yield "`torch.nn.Transformer`", peer, None
        for backend in BACKENDS.value:
            yield f"**zoo on {backend}**", job("ours.epoch", folder, backend=backend), peer


def t5():
    job("ours.fetch_t5")
    peer = job("peers.hugging_face.t5")
    yield "transformers", peer, None
    for backend in BACKENDS.value:
        yield f"**zoo on {backend}**", job("ours.t5", "keras", backend=backend), peer
    for precision in ("float32", "int8"):
        yield f"**zoo on CTranslate2, {precision}**", job("ours.t5", precision), peer


def sentence():
    with tempfile.TemporaryDirectory() as folder:
        job("ours.save_as_marian", weights := f"{folder}/weights.npz")
        jobs = [("ours.one_sentence", [], backend) for backend in BACKENDS.value]
        peer, *results = in_turns([("peers.hugging_face.one_sentence", [weights], "torch"), *jobs], turns=20)
    yield "transformers' Marian", peer, None
    for backend, result in zip(BACKENDS.value, results, strict=True):
        assert result["text"] == peer["text"]
        yield f"**zoo on {backend}**", result, peer


def cold():
    for backend in BACKENDS.value:
        peer = cold_start(backend, translate=False)
        yield f"`import keras_hub` on {backend}", peer, None
        yield f"**`zoo translate` on {backend}**", cold_start(backend, translate=True), peer


COMPARISONS = {
    "tiny": ("Training step, tiny shape", functools.partial(step, "tiny")),
    "base": ("Training step, base shape", functools.partial(step, "base")),
    "epoch": ("A Multi30k epoch", epoch),
    "t5": ("t5-small, beam 4, 200 lines", t5),
    "sentence": ("One short sentence, warm", sentence),
    "cold": ("Cold start to the first line", cold),
}


def cells(result, peer, rate, *, as_speed):
    seconds = result["seconds"]
    row = {"time": f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"}
    ratio = peer and (peer["seconds"] / seconds if as_speed else seconds / peer["seconds"])
    row["speed against the peer" if as_speed else "time against the import"] = f"{ratio:.2f}×" if peer else ""
    if "tokens" in result:
        row |= {
            "tokens/s": f"{result['tokens'] / seconds:,.0f}",
            "of matmul rate": f"{result['flops'] / seconds / rate:.0%}",
        }
    if "bleu" in result:
        row["BLEU"] = f"{result['bleu']:.1f}"
    if "start_up" in result:
        row["start-up"] = f"{result['start_up']:.0f} s"
    return row | {"memory": f"{result['memory']:.1f} GB"}


def main(_):
    if unknown := set(ONLY.value or ()) - set(COMPARISONS):
        raise app.UsageError(f"--only takes {', '.join(COMPARISONS)}, not {', '.join(unknown)}.")
    device, rate = machine()["device"], machine()["rate"]
    print(f"On {device}, which multiplies float32 matrices at {rate / 1e9:.0f} GFLOP/s.")
    for key in ONLY.value or COMPARISONS:
        title, contenders = COMPARISONS[key]
        for number, (name, result, peer) in enumerate(contenders()):
            row = cells(result, peer, rate, as_speed=key != "cold")
            if number == 0:
                print(f"\n| {title} | {' | '.join(row)} |\n{'|---' * (len(row) + 1)}|")
            print(f"| {name} | {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    app.run(main)
