"""Runs commands and scripts, here or in a fresh process."""

import contextlib
import io
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import keras

from tests.support.quick_jax import XLA_FLAGS
from zoo.cli.main import main

ROOT = Path(__file__).parents[2]


def zoo(*arguments, stdin=b""):
    """Runs a command in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
    ):
        code = main([str(argument) for argument in arguments])
    return SimpleNamespace(code=code, out=out.buffer.getvalue().decode(), err=err.getvalue())


def start(*arguments, cwd=ROOT, **env):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | env
    if environment.get("KERAS_BACKEND") == "jax":
        environment |= XLA_FLAGS
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, *map(str, arguments)], cwd=cwd, env=environment, encoding="utf-8", **pipes)


@contextlib.contextmanager
def serving(*flags, **options):
    """The process of `zoo serve`, on a free port, with its `url`."""
    with start("-m", "zoo", "serve", *flags, "--port=0", **options) as process:
        try:
            process.url = process.stdout.readline().strip()
            assert process.url.startswith("http://127.0.0.1:"), process.stderr.read()
            yield process
        finally:
            process.kill()


def finish(process, stdin=""):
    """The output of a process that must succeed."""
    try:
        out, err = process.communicate(stdin, timeout=600)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return SimpleNamespace(out=out, err=err)


def python(*arguments, stdin="", **options):
    return finish(start(*arguments, **options), stdin)


def on_two_workers(*arguments):
    """Runs a script in two processes on loopback, as this backend's users would. Gives all that they printed."""
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = [server.getsockname()[1] for server in (first, second)]
    addresses = [f"127.0.0.1:{port}" for port in ports]
    backend = keras.config.backend()
    if backend == "torch":
        launcher = ["-m", "torch.distributed.run", "--nproc_per_node=2"]
        arguments = (*launcher, "--master_addr=127.0.0.1", f"--master_port={ports[0]}", *arguments)
        environments = [{}]
    elif backend == "jax":
        common = {"KERAS_DISTRIBUTION_JOB_ADDRESSES": addresses[0], "KERAS_DISTRIBUTION_NUM_PROCESSES": "2"}
        common["JAX_COORDINATOR_BIND_ADDRESS"] = addresses[0]
        environments = [common | {"KERAS_DISTRIBUTION_PROCESS_ID": str(index)} for index in range(2)]
    else:
        configs = [{"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}} for index in range(2)]
        environments = [{"TF_CONFIG": json.dumps(config)} for config in configs]
    processes = [start(*arguments, **environment) for environment in environments]
    try:
        results = [finish(process) for process in processes]
    finally:
        for process in processes:
            process.kill()
    return SimpleNamespace(out="".join(one.out for one in results), err="".join(one.err for one in results))
