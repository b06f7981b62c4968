"""Loads the frameworks."""

import ctypes
import importlib
import logging
import os
import platform
import sys
import tempfile

from zoo import storage
from zoo.errors import ConfigError, MissingExtraError
from zoo.extras import install_command

_BACKENDS = ("tensorflow", "jax", "torch")
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from malloc.h


def import_keras() -> None:
    """Imports Keras and KerasHub, or says what to do about a backend that is not installed."""
    try:
        importlib.import_module("keras_hub")
    except ModuleNotFoundError as error:
        name = (error.name or "").partition(".")[0]
        if name not in _BACKENDS:
            raise
        if name == "tensorflow":
            message = "Keras is set to run on TensorFlow, which is not installed. Set KERAS_BACKEND to jax or torch."
        else:
            message = f"KERAS_BACKEND={name} needs the `{name}` extra: run {install_command(name)}."
        raise MissingExtraError(message) from None


def keep_freed_memory(backend_name: str) -> None:
    """Has glibc reuse large blocks. It would hand them back to the system, and each step would fault them in anew.

    This holds for the whole process, so only the commands ask for it. It must come before any threads start.
    """
    if platform.libc_ver()[0] != "glibc" or any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ):
        return
    set_option = ctypes.CDLL(None).mallopt
    set_option(_M_TRIM_THRESHOLD, -1)
    set_option(_M_MMAP_MAX, 0)
    # JAX allocates in threads of its own, and only the first arena has blocks of any size. Many cores would queue.
    if backend_name == "jax" and (os.cpu_count() or 1) <= 8:
        set_option(_M_ARENA_MAX, 1)


def load_quietly() -> None:
    """For a command: without the frameworks' start-up noise."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # it would take all of every GPU's memory at once
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # it turns these kernels on by itself only on some processors
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    name = os.environ.get("KERAS_BACKEND") or "tensorflow"
    if name not in _BACKENDS:
        raise ConfigError(f"KERAS_BACKEND must be tensorflow, jax or torch, but is {name!r}.")
    if name == "jax" and "jax" not in sys.modules:
        # A start then reads the programs that earlier starts compiled. The least used go once the folder is full.
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(storage.home() / "compiled"))
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2 * 10**9))
    if name == "torch":  # oneDNN would keep 1,024 kernels twice over, and a step uses about 20
        os.environ.setdefault("LRU_CACHE_CAPACITY", "64")
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    if "keras_hub" not in sys.modules:
        keep_freed_memory(name)
    # Some of it comes from C++ before any log level applies.
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 2)
        try:
            import_keras()
        finally:
            os.dup2(original, 2)
            os.close(original)
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
