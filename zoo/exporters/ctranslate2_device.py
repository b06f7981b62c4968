"""Puts a CTranslate2 model on the device that was asked for, or says why it cannot."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

from zoo.errors import ConfigError, ZooWarning
from zoo.exporters.ctranslate2_model import library


def check_device(device: str | None) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device or "auto"):
        raise ConfigError(f"device must be auto, cpu, cuda or cuda:N, but is {device!r}.")


def load_on(device: str | None, folder: Path, token: str) -> Any:
    """By default on a GPU, and on the CPU with a warning if the GPU that is there fails. `token` is any source's."""
    is_chosen = device not in (None, "auto")
    if device != "cpu" and (is_chosen or library().get_cuda_device_count()):
        try:
            return _on_gpu(folder, int((device or "").partition(":")[2] or 0), token)
        except (RuntimeError, ValueError) as error:
            why = f"CTranslate2 cannot use the GPU: {str(error).rstrip('.')}."
            if "cublas" in why.lower():
                why += " It needs CUDA 12's cuBLAS on the library path, as from the package nvidia-cublas-cu12."
            if is_chosen:
                raise ConfigError(why) from None
            warnings.warn(f"{why} It runs on the CPU.", ZooWarning, stacklevel=2)
    # With 0 it obeys OMP_NUM_THREADS, and without that variable would take four cores at most.
    threads = 0 if "OMP_NUM_THREADS" in os.environ else os.cpu_count() or 0
    return library().Translator(str(folder), device="cpu", intra_threads=threads)


def _on_gpu(folder: Path, index: int, token: str) -> Any:
    translator = library().Translator(str(folder), device="cuda", device_index=index)
    translator.translate_batch([[token]], max_decoding_length=1)  # it loads its libraries at the first product
    return translator
