"""usage: zoo export --preset=NAME --format=ctranslate2|transformers|saved_model|onnx --output_dir=FOLDER

Writes a preset as a folder that CTranslate2, transformers, TensorFlow Serving or onnxruntime runs without the zoo."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path

from absl import flags

from zoo.catalog.locating import short_name
from zoo.cli.flags import define_language_flags, define_preset_flags, define_quantize_flag
from zoo.cli.loading import load_model
from zoo.errors import ConfigError, MissingExtraError

# Each has a function `export(model, folder)`.
_MODULES = {
    "ctranslate2": "zoo.exporters.ctranslate2_model",
    "transformers": "zoo.exporters.hugging_face.folder",
    "saved_model": "zoo.exporters.graphs.saved_model",
    "onnx": "zoo.exporters.graphs.onnx",
}


def define_flags(values: flags.FlagValues) -> None:
    define_preset_flags(values)
    define_language_flags(values)
    flags.DEFINE_enum("format", "ctranslate2", list(_MODULES), "The format to write.", flag_values=values)
    flags.DEFINE_string("output_dir", None, "The folder to write; by default exports/PRESET.", flag_values=values)
    flags.DEFINE_alias("output", "output_dir", flag_values=values)
    define_quantize_flag(values)


def run(values: flags.FlagValues) -> None:
    if values.quantize and values.format != "ctranslate2":
        raise ConfigError("--quantize needs --format=ctranslate2.")
    if values.format in ("saved_model", "onnx"):
        _use_tensorflow(values.format)
    model = load_model(values)
    folder = Path(values.output_dir or Path("exports", short_name(values.preset))).expanduser()
    options = {"quantize": values.quantize} if values.quantize else {}
    importlib.import_module(_MODULES[values.format]).export(model, folder, **options)
    print(folder)


def _use_tensorflow(kind: str) -> None:
    """A preset is the same on every backend."""
    if not importlib.util.find_spec("tensorflow"):
        raise MissingExtraError(f"--format={kind} is traced by TensorFlow, which is not installed.")
    if "keras" not in sys.modules:
        os.environ["KERAS_BACKEND"] = "tensorflow"
