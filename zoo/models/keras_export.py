"""Which of Keras's own export formats work on which backend."""

import importlib
from typing import Any

import keras

from zoo.errors import ConfigError
from zoo.settings.architecture import Architecture

# On the others, Keras cannot take a dict of inputs, or would fix their lengths.
_BACKENDS = {"tf_saved_model": ("tensorflow", "jax"), "torch": ("torch",)}
_BACKENDS |= dict.fromkeys(("onnx", "litert", "openvino"), ("tensorflow",))
_COMMANDS = {"tf_saved_model": "saved_model", "onnx": "onnx"}


def export_options(format: str, architecture: Architecture) -> dict[str, Any]:
    """Refuses a format that needs another backend, and says how to get it."""
    if architecture.source_embedding:
        raise ConfigError("A model with a source_embedding cannot be exported. Save it with save_to_preset.")
    current = keras.config.backend()
    if current not in (backends := _BACKENDS.get(format, (current,))):
        command = (
            f" For one that translates, run `zoo export --format={_COMMANDS[format]}`." if format in _COMMANDS else ""
        )
        raise ConfigError(
            f"This model cannot be exported as {format} on {current}. Save it with save_to_preset, and load and "
            f"export it with KERAS_BACKEND={backends[0]}.{command}"
        )
    if current == "jax":  # it must be told that ids and their mask are equally long
        prefixes, parts = architecture.input_prefixes, ("token_ids", "padding_mask")
        shapes = {prefix + part: f"batch, {prefix}length" for prefix in prefixes for part in parts}
        return {"jax2tf_kwargs": {"polymorphic_shapes": [shapes]}}
    if format != "torch":
        return {}
    any_size = importlib.import_module("torch").export.Dim.AUTO
    return {"dynamic_shapes": [{name: {0: any_size, 1: any_size} for name in architecture.input_dtypes}]}
