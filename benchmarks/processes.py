"""Runs each job in a process of its own, for a clean start and its own peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from benchmarks import work
from benchmarks.turns import TURNS

_CALL = "import importlib, json; print(json.dumps(importlib.import_module('benchmarks.{}').{}(*{!r}), default=float))"


class JobError(Exception):
    """A job's process ended without its result."""


class Process:
    def __init__(self, arguments, backend, turns=0, python=sys.executable, **variables):
        self.started = time.time()
        self.errors, self.began = tempfile.TemporaryFile("w+"), time.perf_counter()  # noqa: SIM115
        environment = os.environ | {"KERAS_BACKEND": backend, TURNS: str(turns)} | variables
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        self.child = subprocess.Popen([python, *arguments], env=environment, text=True, **pipes)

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
    timing = {"start_up": seconds - result.get("working", 0), "started": process.started}
    return result | timing | {"memory": process.peak_gigabytes()}


def job(name, *arguments, backend="tensorflow", **variables):
    """The result of `benchmarks.NAME(*arguments)`, with these variables added to its environment."""
    return _result(_start(name, *arguments, backend=backend, **variables))


class Job(NamedTuple):
    name: str
    arguments: Sequence[Any] = ()
    backend: str = "tensorflow"
    python: str = sys.executable


def in_turns(jobs, *, turns):
    """Each job's result, by its title. They take turns, so that a machine's slow spells fall on all."""
    processes = []
    for name, arguments, backend, python in jobs.values():
        processes.append(_start(name, *arguments, backend=backend, turns=turns, python=python))
        processes[-1].wait_for(TURNS)
    for process in processes * turns:
        process.tell()
        process.wait_for(TURNS)
    return {title: process.tell() or _result(process) for title, process in zip(jobs, processes, strict=True)}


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
