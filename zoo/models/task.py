"""What every task shares: its parts, and how it is saved and loaded."""

import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import keras

from zoo.backends import keras_internals
from zoo.decoding.compiled import CompiledBackbone
from zoo.errors import ConfigError, CorpusError, PresetError, UntrainedError, ZooWarning
from zoo.languages import language_code
from zoo.models import names, new_tokens, preset_folder
from zoo.models.backbones import BACKBONES, Backbone, TransformerBackbone, backbone_for
from zoo.models.finite import SavesOnlyFiniteWeights, check_finite
from zoo.models.keras_export import export_options
from zoo.models.preprocessor import Preprocessor
from zoo.models.preset_configs import TASKS
from zoo.settings.architecture import Architecture
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe
from zoo.tokenizers.strings import as_strings

_COMPILING = threading.Lock()


class _Presets:
    """KerasHub's `presets`: the built-in names of a class's task, each with its description."""

    def __get__(self, model: object, task: type["Task"]) -> dict[str, dict[str, Any]]:
        return {name: entry for name, entry in names.ENTRIES.items() if entry["metadata"]["task"] == task.task_name}


class Task(SavesOnlyFiniteWeights, keras_internals.PartOfModel):
    """A backbone, a preprocessor, a recipe and a card. A subclass says what to make of the backbone's output."""

    task_name = ""
    other_task_names: tuple[str, ...] = ()  # those that a recipe may choose instead
    backbone_stacks: tuple[str, ...]
    default_recipe = Recipe()
    presets = _Presets()

    def __init__(
        self,
        backbone: Backbone,
        preprocessor: Preprocessor | None = None,
        *,
        recipe: Recipe | Mapping[str, Any] | None = None,
        card: Card | Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(backbone, Backbone) or backbone.stacks not in self.backbone_stacks:
            wanted = " or ".join(BACKBONES[stacks].__name__ for stacks in self.backbone_stacks)
            raise ConfigError(f"{type(self).__name__} takes {wanted}, but got {type(backbone).__name__}.")
        self.backbone = backbone
        self.preprocessor: Any = preprocessor and self.preprocessor_for(preprocessor, backbone.architecture, None)
        self.recipe = recipe if isinstance(recipe, Recipe) else self.default_recipe.replace(**recipe or {})
        if self.recipe.task not in self.other_task_names:
            self.recipe = self.recipe.replace(task=self.task_name)
        self.card = card if isinstance(card, Card) else Card.from_config(card or {})
        self._compiled_backbone: CompiledBackbone | None = None
        super().__init__(inputs=backbone.input, outputs=self._outputs_of(backbone), **kwargs)

    def _outputs_of(self, backbone: Backbone) -> keras.KerasTensor:
        raise NotImplementedError

    @classmethod
    def preprocessor_for(cls, given: Preprocessor, architecture: Architecture, prompt: str | None) -> Preprocessor:
        """`given`, or the same vocabulary in the class that this task needs."""
        if prompt is not None:
            raise ConfigError("A prompt makes a translator of a decoder alone. For this model, give a source_prefix.")
        return given if isinstance(given, cls.preprocessor_cls) else cls.preprocessor_cls.like(given)

    def _text_preprocessor(self) -> Any:
        if self.preprocessor is None:
            raise CorpusError("This model has no preprocessor, so it cannot take text.")
        return self.preprocessor

    def _learn_vocabulary(self, pairs: Any, spare_rows: int = 0) -> None:
        if self._text_preprocessor().tokenizer.has_vocabulary:
            raise ConfigError("This model has a vocabulary already, and a new one would not match its weights.")
        architecture = self.backbone.architecture
        size = min(architecture.vocabulary_size, architecture.target_vocabulary_size) - spare_rows
        self.preprocessor.learn(pairs, vocabulary_size=size, algorithm=self.recipe.vocabulary_algorithm)

    def _require_weights(self) -> None:
        if self.card.advice and self.backbone.is_fresh():
            raise UntrainedError(self.card.advice)

    def _compiled(self) -> CompiledBackbone:
        with _COMPILING:
            keras_internals.sync_state(self)
            if self._compiled_backbone is None or not self._compiled_backbone.is_current:
                self._compiled_backbone = CompiledBackbone(self.backbone)
            return self._compiled_backbone

    def summary(self, *arguments: Any, expand_nested: bool = True, **options: Any) -> None:
        """Keras's summary, with a row for each block."""
        super().summary(*arguments, expand_nested=expand_nested, **options)

    def quantize(self, mode: str | None = None, **options: Any) -> None:
        """With `"int8"`, the model takes a quarter of the memory, and so does its preset. It gets no faster."""
        keras_internals.sync_state(self)
        self.backbone.quantize(mode, **options)
        self._after_new_weights()

    def _after_new_weights(self) -> None:
        self._compiled_backbone = self.predict_function = None
        self.card = self.card.replace(scores={})
        keras_internals.track_variables(self)

    def add_tokens(self, tokens: str | Sequence[str]) -> list[str]:
        """Makes each word or separator one token, except inside a longer word, and gives the new tokens.

        Each starts as the mean of the pieces that spelt it. Text without them keeps its ids. The optimizer starts
        afresh.
        """
        keras_internals.sync_state(self)
        words = as_strings(tokens, "tokens")[0]
        if added := new_tokens.add_words(self.backbone, self._text_preprocessor().tokenizer, words):
            self._after_new_weights()
        return added

    def export(self, filepath: Any, format: str = "tf_saved_model", *args: Any, **kwargs: Any) -> None:
        """Keras's export, from ids of any length to the model's outputs. For text, see `zoo export`."""
        keras_internals.sync_state(self)
        super().export(
            os.fspath(filepath), format, *args, **export_options(format, self.backbone.architecture) | kwargs
        )

    def export_to_transformers(self, path: str | os.PathLike[str]) -> None:
        """Writes a folder that transformers loads, or says by name what transformers cannot express."""
        from zoo.exporters.hugging_face.folder import export

        export(self, Path(path).expanduser())

    def save_to_preset(self, preset_dir: str | os.PathLike[str], max_shard_size: float | None = None) -> None:
        """Writes a preset folder, whole or not at all. LoRA's adapters are merged into the saved weights."""
        if max_shard_size is not None:
            raise ConfigError("A preset keeps its weights in one file; leave max_shard_size out.")
        check_finite(self)
        with preset_folder.staged(Path(preset_dir)) as folder:
            super().save_to_preset(str(folder), max_shard_size=None)
            self.card.write(folder)

    @classmethod
    def from_preset(
        cls,
        preset: str | os.PathLike[str],
        load_weights: bool = True,
        *,
        custom_objects: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Self:
        """Loads what `zoo.from_preset` does, with its options. As in KerasHub, `preprocessor=` replaces its own.

        The result has the class that was saved, or this one if it is a subclass of that for the same task.
        """
        preprocessor = options.pop("preprocessor", ...)
        found = names.locate(preset, (options.get("source_language"), options.get("target_language")))
        with keras.saving.custom_object_scope({cls.__name__: cls, **(custom_objects or {})}):
            if isinstance(found, Path):
                task = cls._class_for(preset_folder.saved_task_class(found, Task), preset, options.get("prompt"))
                model = preset_folder.load(found, task, load_weights=load_weights, **options)
            else:
                task = cls._class_for(task_class(found.settings()[1]), preset, options.get("prompt"))
                model = task._with_fresh_weights(found, **options)
                if load_weights:
                    warnings.warn(str(model.card.advice), ZooWarning, stacklevel=2)
        if preprocessor is not ...:
            model.preprocessor = preprocessor
        return model

    @classmethod
    def _class_for(cls, saved: type["Task"], preset: object, prompt: str | None) -> Any:
        if prompt is not None and saved.task_name == "language_modelling":
            saved = task_class(Recipe(task="translation"))
        if issubclass(cls, saved) and cls.task_name == saved.task_name:
            return cls
        if cls is not Task and not issubclass(saved, cls) and not issubclass(cls, saved):
            hint = ", or give a prompt to make it a translator" if saved.task_name == "language_modelling" else ""
            raise PresetError(f"{preset} is a {saved.__name__}, not a {cls.__name__}. Use zoo.from_preset{hint}.")
        return saved

    @classmethod
    def _with_fresh_weights(
        cls,
        definition: Any,
        *,
        dtype: Any = None,
        prompt: str | None = None,
        task: str | None = None,
        source_prefix: str | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
        **overrides: Any,
    ) -> Self:
        architecture, recipe = definition.settings()
        if overrides.get("source_embedding") is None:
            backbone = backbone_for(architecture.replace(**overrides), dtype)
        else:  # only the backbone can make settings of a layer
            backbone = TransformerBackbone(**architecture.get_config() | overrides, dtype=dtype)
        recipe = recipe.for_task(task)
        languages = {"source_language": source_language, "target_language": target_language}
        recipe = recipe.replace(**{key: language_code(given) for key, given in languages.items() if given})
        preprocessor = cls.preprocessor_for(
            cls.preprocessor_cls(source_prefix=source_prefix or ""), backbone.architecture, prompt
        )
        card = Card(description=definition.description, advice=names.advice(definition.name))
        return cls(backbone, preprocessor, recipe=recipe, card=card)

    def get_config(self) -> dict[str, Any]:
        preprocessor = self.preprocessor and keras.layers.serialize(self.preprocessor)
        return {
            "backbone": keras.layers.serialize(self.backbone),
            "preprocessor": preprocessor,
            "recipe": self.recipe.get_config(),
            "card": self.card.get_config(),
            "name": self.name,
        }


def task_class(recipe: Recipe) -> type[Task]:
    return keras.saving.get_registered_object(TASKS[recipe.task])
