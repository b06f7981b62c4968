"""`zoo.from_preset`."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.backends.startup import import_keras
from zoo.catalog.locating import PresetName, advice, definition_of, locate
from zoo.errors import ZooWarning
from zoo.settings.card import Card

if TYPE_CHECKING:
    from zoo.models import Translator


def from_preset(
    preset: PresetName,
    *,
    load_weights: bool = True,
    dtype: Any = None,
    source_prefix: str | None = None,
    custom_objects: Mapping[str, Any] | None = None,
    **overrides: Any,
) -> "Translator":
    """Loads a model, compiled and ready for `translate` and `fit`.

    Args:
        preset: A name from `list_presets`, a folder, or `"hf://owner/repo"`. A known name wins over
            a folder of that name; `"./name"` is the folder.
        load_weights: If false, the weights are fresh and the vocabulary is kept.
        dtype: A Keras dtype policy, such as `"mixed_bfloat16"`.
        source_prefix: Replaces the text put before every source, such as T5's task or `">>deu<< "`.
        custom_objects: By name, your own classes that the preset needs. Registered ones are found without this.
        **overrides: Changes to the backbone's config, such as `dropout=0.2` or `attention_class=MyAttention`.

    Example:
        >>> from_preset("transformer_tiny_ende", dropout=0.2).backbone.dropout
        0.2
    """
    found = locate(preset)
    # A misspelt name is refused before the seconds that the frameworks take to load.
    import_keras()
    import keras

    from zoo.models import TransformerBackbone, Translator
    from zoo.models.parser import task_class

    if isinstance(found, Path):
        model = Translator.from_preset(
            found, load_weights, dtype=dtype, source_prefix=source_prefix, custom_objects=custom_objects, **overrides
        )
        if (definition := definition_of(preset)) and definition.earlier:
            model.backbone.unmarked_adapters_fit = definition.earlier[0].name
        return model
    architecture, recipe = found.settings()
    with keras.saving.custom_object_scope(dict(custom_objects or {})):
        backbone = TransformerBackbone(**architecture.replace(**overrides).get_config(), dtype=dtype)
    card = Card(description=found.description, advice=advice(found.name))
    if load_weights:
        warnings.warn(advice(found.name), ZooWarning, stacklevel=2)
    task = task_class(recipe)
    return task(backbone, task.preprocessor_cls(source_prefix=source_prefix or ""), recipe=recipe, card=card)
