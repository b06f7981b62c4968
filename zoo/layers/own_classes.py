"""Users' own classes in place of ours. A config holds a class's name, and the user's program supplies its code."""

import itertools
from typing import Any, TypeVar

import keras

from zoo.errors import ConfigError
from zoo.layers.attention import MultiHeadAttention
from zoo.layers.feed_forward import FeedForward
from zoo.layers.normalization import Normalization
from zoo.settings.architecture import BlockSettings

STOCK_CLASSES = {"attention_class": MultiHeadAttention, "feed_forward_class": FeedForward, "norm_class": Normalization}
_ATTRIBUTES = {
    "attention_class": ("self_attention", "cross_attention"),
    "feed_forward_class": ("feed_forward",),
    "norm_class": ("self_attention_norm", "cross_attention_norm", "feed_forward_norm", "final_norm"),
}
SomeSettings = TypeVar("SomeSettings", bound=BlockSettings)


def find_subclass(given: type | str, base: type, role: str) -> Any:
    """`given`, or the class of that name. Nothing is imported: it must be registered, or among the custom objects."""
    found: Any = given
    if isinstance(given, str):
        bare_name = given.rpartition(">")[2]  # as `custom_objects` usually has it
        found = keras.saving.get_registered_object(given) or keras.saving.get_registered_object(bare_name)
        if found is None:
            raise ConfigError(
                f"{role} is {given}, a class that this program has not supplied. Import the code that registers it "
                f'(in a command, --import=FILE.py), or pass custom_objects={{"{bare_name}": ...}}.'
            )
    if not (isinstance(found, type) and issubclass(found, base)):
        name = getattr(given, "__name__", given)
        raise ConfigError(f"{role} must be a subclass of the zoo's {base.__name__}, and {name} is not.")
    return found


def with_classes(settings: SomeSettings) -> SomeSettings:
    """The settings with a checked class for each name, and None for a class of our own."""
    classes = {}
    for option, stock in STOCK_CLASSES.items():
        if (given := getattr(settings, option)) is not None:
            found = find_subclass(given, stock, option)
            classes[option] = None if found is stock else found
    return settings.replace(**classes) if classes else settings


def config_with_names(settings: BlockSettings) -> dict[str, Any]:
    """The settings as JSON can hold them. Only users' classes are named."""
    config = settings.get_config()
    for option in STOCK_CLASSES:
        if (own_class := config.pop(option)) is not None:
            config[option] = keras.saving.get_registered_name(own_class)
    return config


def patched_layers(stack: Any) -> list[str]:
    """The sublayers that were swapped or patched by hand, and so are not what the stack's config would build."""
    patched = []
    for option, attributes in _ATTRIBUTES.items():
        expected = getattr(stack.settings, option) or STOCK_CLASSES[option]
        for owner, attribute in itertools.product([stack, *stack.blocks], attributes):
            layer = getattr(owner, attribute, None)
            if layer is not None and (type(layer) is not expected or {"attend", "call"} & set(vars(layer))):
                patched.append(f"the {stack.name}'s {attribute}")
    return list(dict.fromkeys(patched))
