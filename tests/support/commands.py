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
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, *map(str, arguments)], cwd=cwd, env=environment, encoding="utf-8", **pipes)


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


def worker_configs():
    """`TF_CONFIG` for each of two workers, on free loopback ports."""
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        workers = [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]
    return [json.dumps({"cluster": {"worker": workers}, "task": {"type": "worker", "index": i}}) for i in range(2)]
