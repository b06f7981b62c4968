"""`zoo.from_preset`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from zoo.backends.startup import import_keras
from zoo.catalog.locating import PresetName, advice, locate
from zoo.errors import ConfigError, UntrainedError
from zoo.settings.base import check_choice


def from_preset(
    preset: PresetName,
    *,
    load_weights: bool = True,
    dtype: Any = None,
    prompt: str | None = None,
    task: str | None = None,
    source_prefix: str | None = None,
    source_language: str | None = None,
    target_language: str | None = None,
    engine: str = "keras",
    quantize: str | None = None,
    device: str | None = None,
    custom_objects: Mapping[str, Any] | None = None,
    **overrides: Any,
) -> Any:
    """Loads a model, ready to use: a `Translator`, a `Parser`, a `LanguageModel`, a `TextEncoder` or a `Transcriber`.

    Args:
        preset: A name from `list_presets`, a folder, a fairseq archive or `"hf://owner/repo"`. A known name wins
            over a folder of that name; `"./name"` is the folder.
        load_weights: If false, the weights are fresh and the vocabulary is kept.
        dtype: A Keras dtype policy, such as `"mixed_bfloat16"`.
        prompt: Makes a `Translator` of a language model, as with `"English: {source}\\nGerman:"`.
        task: `"text_to_text"` has a translator take each input whole, and add nothing; `"translation"` undoes that.
        source_prefix: Replaces the text put before every source, such as T5's task or `">>deu<< "`.
        source_language, target_language: For a multilingual model, those that it takes unless a call names others.
        engine: `"ctranslate2"` gives a model that translates, searches and scores, but does not train.
        quantize: `"int8"`, on CTranslate2. On Keras, call the model's `quantize`.
        device: `"cpu"`, `"cuda"` or `"cuda:N"`, on CTranslate2. By default a GPU if it can use one.
        custom_objects: By name, your own classes that the preset needs. Registered ones are found without this.
        **overrides: Changes to the backbone's config, such as `dropout=0.2` or `attention_class=MyAttention`.

    Example:
        >>> from_preset("transformer_tiny_ende", dropout=0.2).backbone.dropout
        0.2
    """
    check_choice("engine", engine, ("keras", "ctranslate2"))
    if (quantize or device) and engine != "ctranslate2":
        raise ConfigError(f'{"quantize" if quantize else "device"} needs engine="ctranslate2".')
    found = locate(preset, (source_language, target_language))
    text: dict[str, Any] = {
        "task": task,
        "source_prefix": source_prefix,
        "source_language": source_language,
        "target_language": target_language,
    }
    # A misspelt name is refused before the seconds that the frameworks take to load.
    import_keras()
    if engine == "ctranslate2":
        if not isinstance(found, Path):
            raise UntrainedError(advice(found.name))
        if overrides or dtype or prompt or not load_weights:
            raise ConfigError("CTranslate2 takes a preset as it is: with its weights, and no dtype or other changes.")
        from zoo.exporters.ctranslate2_engine import CTranslate2Translator

        return CTranslate2Translator(found, quantize=quantize, device=device, **text)
    from zoo.models.task import Task

    options: dict[str, Any] = text | overrides | {"dtype": dtype, "prompt": prompt, "custom_objects": custom_objects}
    return Task.from_preset(found if isinstance(found, Path) else found.name, load_weights, **options)
