"""The translation task."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np

from zoo.backends import backend, keras_internals
from zoo.decoding.compiled import CompiledBackbone
from zoo.decoding.directions import directed
from zoo.decoding.keras_engine import KerasEngine
from zoo.decoding.keras_hub_samplers import sampler_engine
from zoo.decoding.line_search import LineSearch
from zoo.decoding.translating import Translating, hypotheses
from zoo.errors import ConfigError, CorpusError, UntrainedError
from zoo.fitting.batches import INPUT_DTYPES, Batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.inputs import as_array, holds_ids
from zoo.fitting.streams import is_dataset
from zoo.fitting.task import TrainableTask
from zoo.models import new_tokens, preset_folder
from zoo.models.attention_maps import Attention, attention_of
from zoo.models.backbone import TransformerBackbone
from zoo.models.finite import SavesOnlyFiniteWeights, check_finite
from zoo.models.keras_export import export_options
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Ids, Sequences
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe
from zoo.text.translating import translate_texts
from zoo.tokenizers.language_tags import written_tag
from zoo.tokenizers.strings import as_pairs, as_strings

_COMPILING = threading.Lock()


@keras.saving.register_keras_serializable(package="zoo")
class Translator(Translating, SavesOnlyFiniteWeights, TrainableTask):
    """A model that translates text, and trains on it with `fit`. Called on ids, it gives logits.

    Args:
        backbone: A `TransformerBackbone`.
        preprocessor: A `Preprocessor`. Without one the model takes ids only.
        recipe: The languages, and the training and decoding settings; by default the paper's.

    Example:
        >>> import zoo
        >>> zoo.from_preset("transformer_tiny_ende").translate("I am tired.")
        'Ich bin müde.'
    """

    backbone_cls = TransformerBackbone
    preprocessor_cls = Preprocessor
    task_name = "translation"

    def __init__(
        self,
        backbone: TransformerBackbone,
        preprocessor: Preprocessor | None = None,
        *,
        recipe: Recipe | Mapping[str, Any] | None = None,
        card: Card | Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self.backbone = backbone
        self.preprocessor: Any = preprocessor
        self.recipe = recipe if isinstance(recipe, Recipe) else Recipe.from_config(recipe or {})
        self.recipe = self.recipe.replace(task=self.task_name)
        self.card = card if isinstance(card, Card) else Card.from_config(card or {})
        self._compiled_backbone: CompiledBackbone | None = None
        logits = backbone.logits(backbone(backbone.input)["decoder_sequence_output"])
        super().__init__(inputs=backbone.input, outputs=logits, **kwargs)

    def adapt(self, sources: Any, targets: Any, *, target_language: Any = ()) -> None:
        """Learns a vocabulary from the pairs. The token table keeps its size, and spare rows are never emitted.

        If `target_language` lists several, as it may for `fit`, the vocabulary gets a tag for each.
        """
        tokenizer = self._text_preprocessor().tokenizer
        if tokenizer.has_vocabulary:
            raise ConfigError("This model has a vocabulary already, and a new one would not match its weights.")
        architecture = self.backbone.architecture
        tags = sorted(set(map(written_tag, as_strings(target_language, "target_language")[0])))
        tags = tags if len(tags) > 1 else []
        self.preprocessor.learn(
            zip(*as_pairs(sources, targets), strict=True),
            vocabulary_size=min(architecture.vocabulary_size, architecture.target_vocabulary_size) - len(tags),
            algorithm=self.recipe.vocabulary_algorithm,
        )
        if tags:
            tokenizer.add_control_tokens(tags)

    def extend_vocabulary(
        self, sources: Any, targets: Any, *, source_language: str | None = None, target_language: str | None = None
    ) -> list[str]:
        """Adds the pairs' characters and language tags that the vocabulary lacks, and gives the new tokens.

        Each starts from the row of its nearest kin, as Ö does from ö. Text without them keeps its ids. The languages,
        if a multilingual model lacks them, are added to those that it has. The optimizer starts afresh.
        """
        backend.sync(self)
        preprocessor = self._text_preprocessor()
        pairs = zip(*as_pairs(sources, targets), strict=True)
        added = new_tokens.extend(self.backbone, preprocessor, pairs, source_language, target_language)
        languages = new_tokens.languages_to_set(preprocessor, source_language, target_language)
        self.preprocessor, self.recipe = directed(preprocessor, self.recipe, *languages)
        if added:
            self._after_new_weights()
        return added

    def quantize(self, mode: str | None = None, **options: Any) -> None:
        """With `"int8"`, the model takes a quarter of the memory, and so does its preset. It gets no faster."""
        backend.sync(self)
        self.backbone.quantize(mode, **options)
        self._after_new_weights()

    def _after_new_weights(self) -> None:
        self._compiled_backbone = self.predict_function = None
        self.card = self.card.replace(scores={})
        keras_internals.track_variables(self)
        self.forget_weights_shapes()

    def export(self, filepath: Any, format: str = "tf_saved_model", *args: Any, **kwargs: Any) -> None:
        """Keras's export, from ids to logits, at any length. For text, see `zoo export`."""
        backend.sync(self)
        super().export(os.fspath(filepath), format, *args, **export_options(format) | kwargs)

    def export_to_transformers(self, path: str | os.PathLike[str]) -> None:
        """Writes a folder that transformers loads, or says by name what transformers cannot express."""
        from zoo.exporters.hugging_face.folder import export

        export(self, Path(path).expanduser())

    def engine(self) -> KerasEngine:
        """What `translate` and `search` run on. It refuses a model that has no weights or no vocabulary yet."""
        self._text_preprocessor()
        if self.card.advice and self.backbone.is_fresh():
            raise UntrainedError(self.card.advice)
        return self._scoring_engine()

    def _scoring_engine(self) -> KerasEngine:
        """Fresh weights have scores too."""
        self._text_preprocessor().tokenizer.require_vocabulary()
        return KerasEngine(self._compiled(), self.preprocessor, self.card, self._batch_of)

    def _batch_of(self, sources: Ids, targets: Ids) -> Batch:
        corpus = EncodedCorpus(Sequences.of(sources), Sequences.of(targets))
        return self.batcher(tokens_at_once=None).of_pairs(corpus, np.arange(len(corpus)))

    def attention(self, source: str, target: Any = None) -> Attention:
        """The tokens, and every layer's and head's attention weights. By default the target is the model's own."""
        lines, single = as_strings(source, "source")
        if not single:
            raise CorpusError("attention takes one sentence, as a string.")
        line_search = LineSearch(self.engine(), self.preprocessor, self.recipe)
        source_ids = line_search.requests(lines)[0].source
        if target is None:
            target_ids = line_search.search(lines)[0][0].ids
        else:
            (target_ids,) = self.preprocessor.encode_pairs(*as_pairs(lines, target))[1]
        return attention_of(self, source_ids, target_ids)

    def generate(
        self, inputs: Any, max_length: int | None = None, stop_token_ids: Any = "auto", strip_prompt: bool = False
    ) -> Any:
        """KerasHub's name for `translate`. After `compile(sampler=...)` it samples instead.

        A `"decoder_text"` is continued, as `search` does a prefix, and `strip_prompt` leaves it out of the result.
        `max_length` bounds the target's tokens, its start token included, as in KerasHub.
        Only the end token stops it.
        """
        prompts: Any = ""
        if isinstance(inputs, Mapping):
            inputs, prompts = inputs.get("encoder_text"), inputs.get("decoder_text", "")
        if stop_token_ids != "auto" and list(stop_token_ids or ()) != [
            self._text_preprocessor().tokenizer.end_token_id
        ]:
            raise ConfigError(f"generate stops at the end token alone, but stop_token_ids is {stop_token_ids}.")
        if max_length is not None and max_length < 2:
            raise ConfigError(f"max_length must leave room for a token after the start token, but is {max_length}.")

        (texts, single), (prompts, for_all) = as_strings(inputs), as_strings(prompts, "decoder_text")
        engine, sampling = (self.engine(), None) if self.sampler is None else sampler_engine(self)
        line_search = LineSearch(engine, self.preprocessor, self.recipe, max_length and max_length - 1, sampling)
        if any(prompts):
            prompts = prompts * len(texts) if for_all else prompts
            found = zip(hypotheses(line_search, texts, prompts), prompts, strict=True)
            results = [best.text.removeprefix(prompt if strip_prompt else "") for (best,), prompt in found]
        else:
            results = [one.text for one in translate_texts(texts, line_search, each_anew=bool(sampling))]
        return results[0] if single else results

    def predict(self, x: Any = None, batch_size: int | None = None, **kwargs: Any) -> Any:
        """Logits, for a dict of ids and masks, or of `"encoder_text"` and `"decoder_text"`."""
        if is_dataset(x):
            return super().predict(x, batch_size, **kwargs)
        # KerasHub's way needs TensorFlow, even for arrays.
        inputs = keras.utils.unpack_x_y_sample_weight(self.preprocess_samples(x))[0]
        arrays = {name: as_array(inputs[name], dtype) for name, dtype in INPUT_DTYPES.items()}
        return keras.Model.predict(self, arrays, batch_size, **kwargs)

    def preprocess_samples(self, x: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """What `predict` does to its input: ids pass as they are."""
        if holds_ids(x):
            return keras.utils.pack_x_y_sample_weight(x, y, sample_weight)
        if y is None and not (isinstance(x, Mapping) and "decoder_text" in x):
            raise ConfigError("predict gives logits, and so needs the decoder's side too; for text, use translate.")
        return super().preprocess_samples(x, y, sample_weight)

    def banned_token_ids(self) -> list[int]:
        return self.preprocessor.banned_token_ids(self.backbone.architecture.target_vocabulary_size)

    def _text_preprocessor(self) -> Preprocessor:
        if self.preprocessor is None:
            raise CorpusError("This model has no preprocessor, so it cannot take text.")
        return self.preprocessor

    def _compiled(self) -> CompiledBackbone:
        with _COMPILING:
            backend.sync(self)
            if self._compiled_backbone is None or not self._compiled_backbone.is_current:
                self._compiled_backbone = CompiledBackbone(self.backbone)
            return self._compiled_backbone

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
        **overrides: Any,
    ) -> "Translator":
        """Loads a folder; for names, use `zoo.from_preset`. As in KerasHub, `preprocessor=` replaces its own.

        The result has the class that was saved, or this one if it is a subclass of that for the same task.
        """
        preprocessor = overrides.pop("preprocessor", ...)
        with keras.saving.custom_object_scope({cls.__name__: cls, **(custom_objects or {})}):
            task_class = preset_folder.saved_task_class(Path(preset), Translator)
            if issubclass(cls, task_class) and cls.task_name == task_class.task_name:
                task_class = cls
            model = preset_folder.load(Path(preset), task_class, load_weights=load_weights, **overrides)
        if preprocessor is not ...:
            model.preprocessor = preprocessor
        return model

    def get_config(self) -> dict[str, Any]:
        preprocessor = self.preprocessor and keras.layers.serialize(self.preprocessor)
        return {
            "backbone": keras.layers.serialize(self.backbone),
            "preprocessor": preprocessor,
            "recipe": self.recipe.get_config(),
            "card": self.card.get_config(),
            "name": self.name,
        }
