"""The memory that converting and then loading a model takes, beside transformers' loading of the same folder.

python -m benchmarks.conversion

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


with tempfile.TemporaryDirectory() as scratch:
    names = ("tokenizer.json", "config.json", "model.safetensors")
    bart = next(Path(huggingface_hub.hf_hub_download("facebook/bart-large-cnn", name)) for name in names).parent
    for name, folder in {"bart-large-cnn": bart, "NLLB's shape": nllb_in_shards(Path(scratch, "nllb"))}.items():
        size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
        for loader, parts in LOADERS.items():
            command = [sys.executable, "-c", MEASURE.format(**parts), str(folder)]
            environment = os.environ | {"ZOO_HOME": str(Path(scratch, "home"))}
            rise = int(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)
            print(f"{name}, {size / 1e9:.2f} GB, {loader}: {rise / size:.2f} times its size", flush=True)
