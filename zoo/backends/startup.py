"""Loads the frameworks for a command, without their start-up noise."""

import gc
import importlib
import logging
import os
import sys
import tempfile

from zoo.errors import ConfigError
from zoo.extras import require


def load_quietly() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    name = os.environ.get("KERAS_BACKEND") or "tensorflow"
    if name not in ("tensorflow", "jax", "torch"):
        raise ConfigError(f"KERAS_BACKEND must be tensorflow, jax or torch, but is {name!r}.")
    if name != "tensorflow":
        require(name, extra=name, purpose=f"KERAS_BACKEND={name}")
    first_time = "keras_hub" not in sys.modules
    # Some of it comes from C++ before any log level applies.
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 2)
        gc.disable()  # it would walk the frameworks' million lasting objects again and again
        try:
            importlib.import_module("keras_hub")
        finally:
            if first_time:
                gc.freeze()
            gc.enable()
            os.dup2(original, 2)
            os.close(original)
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
