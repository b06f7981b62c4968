"""Measures the zoo beside its peers, and prints Markdown tables. Run it on an idle machine.

python -m benchmarks [--backends=tensorflow,jax,torch] [--only=tiny,base,epoch,long,calls,t5,generate,embed,...]
"""

import functools

from absl import app, flags

from benchmarks import comparisons
from benchmarks.processes import job

BACKENDS = flags.DEFINE_list("backends", ["tensorflow", "jax", "torch"], "The Keras backends to measure.")
ONLY = flags.DEFINE_list("only", None, "Some of the comparisons; by default all.")


COMPARISONS = {
    "tiny": ("Training step, tiny shape", comparisons.tiny),
    "base": ("Training step, base shape", comparisons.base),
    "epoch": ("A Multi30k epoch", functools.partial(comparisons.epoch, "multi30k")),
    "long": ("An epoch of 5,000 Europarl pairs", functools.partial(comparisons.epoch, "europarl")),
    "calls": ("Python calls for each update", comparisons.calls),
    "t5": ("t5-small, beam 4, 200 lines", comparisons.t5),
    "generate": (
        "SmolLM2, greedy, 16 prompts",
        functools.partial(comparisons.single_stack, "generate", "smollm2_135m"),
    ),
    "embed": ("MiniLM, 1,000 sentences", functools.partial(comparisons.single_stack, "embed", "minilm_multi")),
    "sentence": ("One short sentence, warm", comparisons.sentence),
    "cold": ("Cold start to the first line", comparisons.cold),
    "tricks": ("Tricks for a CPU", comparisons.tricks),
}


def cells(result, peer, rate, *, as_speed):
    if "calls" in result:
        return {"calls": f"{result['calls']:,.0f}"}
    seconds = result["seconds"]
    row = {"time": f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"}
    ratio = peer and (peer["seconds"] / seconds if as_speed else seconds / peer["seconds"])
    row["speed against the peer" if as_speed else "time against the import"] = f"{ratio:.2f}×" if peer else ""
    if "tokens" in result:
        row |= {
            "tokens/s": f"{result['tokens'] / seconds:,.0f}",
            "of matmul rate": f"{result['flops'] / seconds / rate:.0%}",
        }
    if "step_seconds" in result:
        row["padding"] = f"{result['padding']:.0%}" if "padding" in result else ""
        row["shapes"] = str(result.get("shapes", ""))
    if "first_steps" in result:
        row[f"first {comparisons.FIRST_STEPS} steps"] = f"{result['first_steps']:.0f} s"
    if "first_call" in result:
        row["first call"] = f"{result['first_call']:.1f} s"
    if "bleu" in result:
        row["BLEU"] = f"{result['bleu']:.1f}"
    if "start_up" in result:
        row["start-up"] = f"{result['start_up']:.0f} s"
    return row | {"memory": f"{result['memory']:.1f} GB"}


def main(_):
    if unknown := set(ONLY.value or ()) - set(COMPARISONS):
        raise app.UsageError(f"--only takes {', '.join(COMPARISONS)}, not {', '.join(unknown)}.")
    rates = {}
    for backend in BACKENDS.value:
        for library, rate in job("matmul.rates", backend=backend)["rates"].items():
            rates[library] = max(rate, rates.get(library, 0))
    print("GFLOP/s in float32:", ", ".join(f"{library} {rate / 1e9:.0f}" for library, rate in rates.items()))
    for key in ONLY.value or COMPARISONS:
        title, contenders = COMPARISONS[key]
        for number, (name, result, peer) in enumerate(contenders(BACKENDS.value)):
            row = cells(result, peer, max(rates.values()), as_speed=key != "cold")
            if number == 0:
                print(f"\n| {title} | {' | '.join(row)} |\n{'|---' * (len(row) + 1)}|")
            print(f"| {name} | {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    app.run(main)
