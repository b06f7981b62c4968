"""Runs each job in a process of its own, for a clean start and its own peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time

from benchmarks import work

_CALL = "import importlib, json; print(json.dumps(importlib.import_module('benchmarks.{}').{}(*{!r}), default=float))"


class JobError(Exception):
    """A job's process ended without its result."""


class Process:
    def __init__(self, arguments, backend, turns=0, **variables):
        self.errors, self.began = tempfile.TemporaryFile("w+"), time.perf_counter()  # noqa: SIM115
        environment = os.environ | {"KERAS_BACKEND": backend, work.TURNS: str(turns)} | variables
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        self.child = subprocess.Popen([sys.executable, *arguments], env=environment, text=True, **pipes)

    def tell(self, line=""):
        print(line, file=self.child.stdin, flush=True)

    def wait_for(self, start):
        """Its next line that begins with `start`, and the seconds from its own start to then."""
        for line in self.child.stdout:
            if line.startswith(start):
                return line, time.perf_counter() - self.began
        self.errors.seek(0)
        raise JobError(f"{self.child.args} failed:\n{self.errors.read()[-3000:]}")

    def peak_gigabytes(self):
        self.child.stdin.close()
        _, self.child.returncode, usage = os.wait4(self.child.pid, 0)
        return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def _start(name, *arguments, backend="tensorflow", turns=0, **variables):
    return Process(["-c", _CALL.format(*name.rsplit(".", 1), arguments)], backend, turns, **variables)


def _result(process):
    """Whatever time was not steady work is start-up."""
    line, seconds = process.wait_for("{")
    result = json.loads(line)
    return result | {"start_up": seconds - result.get("working", 0), "memory": process.peak_gigabytes()}


def job(name, *arguments, backend="tensorflow", **variables):
    """The result of `benchmarks.NAME(*arguments)`, with these variables added to its environment."""
    return _result(_start(name, *arguments, backend=backend, **variables))


def in_turns(jobs, *, turns):
    """The result of each `(name, arguments, backend)`. They take turns, so that a machine's slow spells fall on all."""
    processes = []
    for name, arguments, backend in jobs:
        processes.append(_start(name, *arguments, backend=backend, turns=turns))
        processes[-1].wait_for(work.TURNS)
    for process in processes * turns:
        process.tell()
        process.wait_for(work.TURNS)
    return [process.tell() or _result(process) for process in processes]


def cold_start(backend, *, translate):
    """The best of three times to a first line of output."""
    arguments = ["-m", "zoo", "translate", "--preset=transformer_tiny_ende"]
    arguments = arguments if translate else ["-c", "import keras_hub; print(flush=True)"]
    runs = []
    for _ in range(3):
        process = Process(arguments, backend)
        process.tell(work.SENTENCE)
        runs.append({"seconds": process.wait_for("")[1], "memory": process.peak_gigabytes()})
    return min(runs, key=lambda run: run["seconds"])
