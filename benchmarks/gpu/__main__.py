"""Checks a GPU machine, and prints Markdown tables. It needs no network and no data.

python -m benchmarks.gpu [--backends=tensorflow,jax,torch] [--models=base,big]

Without a GPU it runs the same code on tiny shapes. The exit status is 1 if a check or a job failed.
"""

import concurrent.futures
import importlib.util
import itertools
import sys
import tempfile

from absl import app, flags

from benchmarks.gpu import training
from benchmarks.gpu.shapes import ON_A_CPU, ON_A_GPU
from benchmarks.processes import JobError, job

INSTALLED = [name for name in ("tensorflow", "jax", "torch") if importlib.util.find_spec(name)]
BACKENDS = flags.DEFINE_list("backends", INSTALLED, "The Keras backends to check.")
MODELS = flags.DEFINE_list("models", ["base"], "Which of base and big `train.py` is timed on.")
PEER = "`torch.nn.Transformer`, compiled"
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


def time_training(failures):
    """On one GPU, and on all. It yields each contender's name, its work and its result."""
    gpus = {backend: job("gpu.checks.count_gpus", backend=backend)["count"] for backend in BACKENDS.value}
    shapes = ON_A_GPU if any(gpus.values()) else ON_A_CPU
    with tempfile.TemporaryDirectory() as folder:
        training.write_corpus(folder, shapes)
        for name, (backend, count) in itertools.product(MODELS.value, gpus.items()):
            for devices in sorted({1, count or 1}) if name in shapes.models and (count or shapes is ON_A_CPU) else ():
                if result := attempt(failures, training.time_run, folder, shapes, name, backend, devices):
                    yield f"`train.py` on {backend}, {devices} of {count} GPUs", f"{name} update", result


def print_speeds(failures):
    jobs = {PEER: ("gpu.peer.measure", "torch")} if "torch" in INSTALLED else {}
    jobs |= {f"zoo on {backend}": ("gpu.search.measure", backend) for backend in BACKENDS.value}
    contenders = {name: attempt(failures, job, function, backend=backend) for name, (function, backend) in jobs.items()}
    contenders = {name: found for name, found in contenders.items() if found}
    if not contenders:
        return
    rate = max(found["matmul_rate"] for found in contenders.values())
    peer = contenders.get(PEER, {"work": {}})["work"]
    print(
        f"\nThe best of these libraries multiplies matrices in bfloat16 at {rate / 1e9:,.0f} GFLOP/s on one device.\n"
    )
    print_row("work", "contender", "time", "tokens/s", "against the peer", "of matmul rate", "")
    print_row(*["---"] * 7)
    measured = [(name, *work) for name, found in contenders.items() for work in found["work"].items()]
    for name, title, result in itertools.chain(measured, time_training(failures)):
        seconds, speed = result["seconds"], result["tokens"] / result["seconds"]
        against = f"{speed * peer[title]['seconds'] / peer[title]['tokens']:.2f}×" if title in peer else ""
        share = f"{result['flops'] / seconds / rate:.0%}" if "flops" in result else ""
        print_row(title, name, f"{1000 * seconds:,.0f} ms", f"{speed:,.0f}", against, share, result["note"])


def main(_):
    if missing := set(BACKENDS.value) - set(INSTALLED):
        raise app.UsageError(f"--backends takes {', '.join(INSTALLED)} here, not {', '.join(missing)}.")
    if unknown := set(MODELS.value) - set(ON_A_GPU.models):
        raise app.UsageError(f"--models takes base and big, not {', '.join(unknown)}.")
    failures = []
    print_checks(failures)
    print_speeds(failures)
    return 1 if failures else 0


if __name__ == "__main__":
    app.run(main)
