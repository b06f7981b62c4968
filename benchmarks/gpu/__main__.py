"""Checks a GPU machine, and prints Markdown tables. It needs no network and no data.

python -m benchmarks.gpu [--backends=tensorflow,jax,torch] [--micro_batch_tokens=32768]

Without a GPU it runs the same code on tiny shapes. The exit status is 1 if a check or a job failed.
"""

import concurrent.futures
import importlib.util
import sys
import tempfile

from absl import app, flags

from benchmarks.processes import JobError, job

INSTALLED = [name for name in ("tensorflow", "jax", "torch") if importlib.util.find_spec(name)]
BACKENDS = flags.DEFINE_list("backends", INSTALLED, "The Keras backends to check.")
TOKENS_AT_ONCE = flags.DEFINE_integer("micro_batch_tokens", 32768, "Lower it for a card with less than 40 GB.")
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu", "KERAS_TORCH_DEVICE": "cpu"}
SHARING_THE_GPU = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
# The most relative error in the loss and the gradient, and the least share of equal lines.
# In float32 a GPU may multiply with 10 bits of mantissa; bfloat16 has 7.
BOUNDS = {"float32": (2e-3, 2e-2, 0.95), "mixed_bfloat16": (3e-2, 0.2, 0.8)}
LEAST_DEMO_SCORE = 99


def check(backend):
    """Rows of what was checked, what was found, and whether that passes."""
    with tempfile.TemporaryDirectory() as folder:
        job("gpu.checks.save_reference", folder, backend=backend, **NO_GPU)
        found = job("gpu.checks.compare_and_train", folder, list(BOUNDS), backend=backend, **SHARING_THE_GPU)
    rows = []
    for dtype, (loss, gradient, text) in BOUNDS.items():
        errors = found[dtype]
        rows += [
            (f"{dtype}: error of the loss", f"{errors['loss']:.1e}", errors["loss"] <= loss),
            (f"{dtype}: error of the gradient", f"{errors['gradient']:.1e}", errors["gradient"] <= gradient),
            (f"{dtype}: same greedy text", f"{errors['text']:.0%}", errors["text"] >= text),
        ]
    demo = found["demo"]
    if found["on_gpu"]:
        rows.append(("the demo, exactly right", f"{demo['exact']:.1f}%", demo["exact"] >= LEAST_DEMO_SCORE))
    else:
        losses = demo["losses"]
        rows.append(("the demo's first steps, loss", f"{losses[0]:.2f} to {losses[-1]:.2f}", losses[-1] < losses[0]))
    return found["device"], rows


def attempt(failures, function, *arguments, **options):
    """One job's failure leaves the others' figures."""
    try:
        return function(*arguments, **options)
    except JobError as error:
        failures.append(error)
        print(error, file=sys.stderr)
        return None


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_checks(failures):
    print_row("device", "against float32 on the CPU", "found", "")
    print_row(*["---"] * 4)
    # Nothing here is timed, so the backends run side by side.
    with concurrent.futures.ThreadPoolExecutor() as threads:
        for result in threads.map(lambda backend: attempt(failures, check, backend), BACKENDS.value):
            device, rows = result or ("", [])
            for name, found, passed in rows:
                print_row(device, name, found, "passed" if passed else "FAILED")
                if not passed:
                    failures.append(name)


def print_speeds(failures):
    contenders = {}
    if "torch" in INSTALLED:
        contenders["`torch.nn.Transformer`, compiled"] = attempt(failures, job, "gpu.peer.measure", backend="torch")
    for backend in BACKENDS.value:
        found = attempt(failures, job, "gpu.speeds.measure", TOKENS_AT_ONCE.value, backend=backend)
        contenders[f"zoo on {backend}"] = found
    contenders = {name: found for name, found in contenders.items() if found}
    if not contenders:
        return
    rate = max(found["matmul_rate"] for found in contenders.values())
    peer = contenders.get("`torch.nn.Transformer`, compiled", {"work": {}})["work"]
    print(f"\nIn bfloat16. The best of these libraries multiplies matrices at {rate / 1e9:,.0f} GFLOP/s.\n")
    print_row("work", "contender", "time", "speed against the peer", "tokens/s", "of matmul rate", "peak memory")
    print_row(*["---"] * 7)
    for name, found in contenders.items():
        for title, result in found["work"].items():
            seconds = result["seconds"]
            against = f"{peer[title]['seconds'] / seconds:.2f}×" if title in peer else ""
            share = f"{result['flops'] / seconds / rate:.0%}" if "flops" in result else ""
            speed, memory = f"{result['tokens'] / seconds:,.0f}", f"{result['peak_bytes'] / 1e9:.1f} GB"
            print_row(title, name, f"{1000 * seconds:,.0f} ms", against, speed, share, memory)


def main(_):
    if missing := set(BACKENDS.value) - set(INSTALLED):
        raise app.UsageError(f"--backends takes {', '.join(INSTALLED)} here, not {', '.join(missing)}.")
    failures = []
    print_checks(failures)
    print_speeds(failures)
    return 1 if failures else 0


if __name__ == "__main__":
    app.run(main)
