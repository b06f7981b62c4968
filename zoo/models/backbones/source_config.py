"""A `source_embedding` as JSON. Building one from that imports nothing, and calls no function that it names."""

import inspect
import json
from typing import Any

import keras

from zoo.backends import keras_internals
from zoo.errors import ConfigError

Config = dict[str, Any]
_PLAIN_VALUES = {"__tuple__", "__keras_tensor__", "__slice__", "__ellipsis__", "__numpy__", "__tensor__"}
# These hold code, or read files that their config names.
_UNSAFE = {"Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
_UNSAFE |= {"StringLookup", "IntegerLookup", "TextVectorization"}
_KERAS_PARTS = {
    "keras.layers": keras.layers,
    "keras.initializers": keras.initializers,
    "keras.regularizers": keras.regularizers,
    "keras.constraints": keras.constraints,
}
_KERAS_NAMES = {("keras", "Sequential"), ("keras", "DTypePolicy")}


def config_of(layer: keras.Layer) -> Config:
    return json.loads(json.dumps(keras.saving.serialize_keras_object(layer)))


def layer_from(config: Config) -> keras.Layer:
    check_classes(config)
    try:
        return keras.saving.deserialize_keras_object(config, safe_mode=True)
    except (TypeError, ValueError, KeyError) as error:
        raise ConfigError(f"source_embedding cannot be built: {str(error).splitlines()[-1]}") from error


def check_classes(config: Any) -> None:
    """Allows Keras's own layers and operations, and whatever the program has registered."""
    if isinstance(config, dict):
        if "class_name" in config and not _is_allowed(config):
            name = config["config"] if config["class_name"] == "function" else config["class_name"]
            if name in _UNSAFE:
                raise ConfigError(f"source_embedding holds a {name}, which a preset may not. Write a layer for it.")
            raise ConfigError(
                f"source_embedding needs {name}, which this program has not supplied. Import the code that registers "
                f'it (in a command, --import=FILE.py), or pass custom_objects={{"{name}": ...}}.'
            )
        config = list(config.values())
    for part in config if isinstance(config, list) else ():
        check_classes(part)


def _is_allowed(config: Config) -> bool:
    module, name = str(config.get("module")), str(config["class_name"])
    if name in _PLAIN_VALUES:
        return True
    if name == "function":
        return keras.saving.get_registered_object(str(config.get("config"))) is not None
    # Keras looks among the registered classes first, by these two names.
    if any(keras.saving.get_registered_object(str(key)) for key in (name, config.get("registered_name"))):
        return True
    if config.get("registered_name") not in (None, name) or name in _UNSAFE:
        return False
    if module in _KERAS_PARTS:
        return inspect.isclass(getattr(_KERAS_PARTS[module], name, None))
    return (module, name) in _KERAS_NAMES or (module, name) in keras_internals.functional_classes()


def with_dtype(config: Any, dtype: Config) -> Any:
    """The config, with this policy for every layer."""
    if isinstance(config, list):
        return [with_dtype(part, dtype) for part in config]
    if not isinstance(config, dict):
        return config
    is_policy = config.get("class_name") == "DTypePolicy"
    return dtype if is_policy else {key: with_dtype(value, dtype) for key, value in config.items()}
