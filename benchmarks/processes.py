"""Runs each job in a process of its own, for a clean start and its own peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time

from benchmarks import work

_CALL = "import importlib, json; print(json.dumps(importlib.import_module('benchmarks.{}').{}(*{!r}), default=float))"


def run(arguments, backend, *, stdin="", first_line=False):
    """A Python process's last line, its seconds (until it ends, or until its first line) and its peak gigabytes."""
    with tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        process = subprocess.Popen(
            [sys.executable, *arguments], env=os.environ | {"KERAS_BACKEND": backend}, text=True, **pipes
        )
        process.stdin.write(stdin)
        process.stdin.close()
        lines = [(line, time.perf_counter() - began) for line in process.stdout]
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{arguments} failed on {backend}:\n{errors.read()[-3000:]}")
    return *lines[0 if first_line else -1], usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def job(name, *arguments, backend="tensorflow"):
    """The result of `benchmarks.NAME(*arguments)`. Whatever time was not steady work is start-up."""
    line, seconds, memory = run(["-c", _CALL.format(*name.rsplit(".", 1), arguments)], backend)
    result = json.loads(line)
    return result | {"start_up": seconds - result.get("working", 0), "memory": memory}


def cold_start(backend, *, translate):
    """The best of three times to a first line of output."""
    arguments = ["-m", "zoo", "translate", "--preset=transformer_tiny_ende"]
    arguments = arguments if translate else ["-c", "import keras_hub; print(flush=True)"]
    runs = [run(arguments, backend, stdin=f"{work.SENTENCE}\n" * translate, first_line=True) for _ in range(3)]
    return {"seconds": min(seconds for _, seconds, _ in runs), "memory": runs[0][2]}
