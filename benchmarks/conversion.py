"""The memory that converting and then loading a model takes, beside transformers' loading of the same folder.

python -m benchmarks.conversion [PRESET ...]

With presets, it measures only the zoo's loading of those, once they are converted.

Each is the rise in a fresh process's peak, after its imports. NLLB's shape has the largest share in one token table.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import huggingface_hub
import transformers

from benchmarks.work import DATA
from zoo.catalog.locating import locate

MEASURE = """
import re, sys, {imports}
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before = peak()
model = {load}
print(peak() - before)
"""
LOADERS = {
    "zoo": {"imports": "zoo.models", "load": "zoo.from_preset(sys.argv[1])"},
    "transformers": {
        "imports": "torch, transformers.modeling_utils",
        # It maps the file, so the weights count only once they are read.
        "load": "[p.sum() for p in transformers.AutoModelForSeq2SeqLM.from_pretrained(sys.argv[1]).parameters()]",
    },
}


def nllb_in_shards(folder):
    """The shape of NLLB's 600M model, with random weights and M2M100's tokenizer."""
    shutil.copytree(DATA / "m2m100", folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    config = transformers.AutoConfig.from_pretrained(folder, vocab_size=256_206)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder, max_shard_size="500MB")
    return folder


def rise(loader, folder, **variables):
    command = [sys.executable, "-c", MEASURE.format(**LOADERS[loader]), str(folder)]
    return int(subprocess.run(command, env=os.environ | variables, capture_output=True, check=True).stdout)


if sys.argv[1:]:
    for preset in sys.argv[1:]:
        size = (locate(preset) / "model.weights.h5").stat().st_size
        print(f"{preset}, {size / 1e9:.2f} GB: {rise('zoo', preset) / size:.2f} times its size", flush=True)
    sys.exit()

with tempfile.TemporaryDirectory() as scratch:
    names = ("tokenizer.json", "config.json", "model.safetensors")
    bart = next(Path(huggingface_hub.hf_hub_download("facebook/bart-large-cnn", name)) for name in names).parent
    for name, folder in {"bart-large-cnn": bart, "NLLB's shape": nllb_in_shards(Path(scratch, "nllb"))}.items():
        size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
        for loader in LOADERS:
            times = rise(loader, folder, ZOO_HOME=str(Path(scratch, "home"))) / size
            print(f"{name}, {size / 1e9:.2f} GB, {loader}: {times:.2f} times its size", flush=True)
