"""The translation task, with all of its public methods.

`Translating` has those that need only an engine, which ensembles and CTranslate2 share. `Translator` adds training
and saving.
"""

import contextlib
import dataclasses
import os
import random
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import keras
import keras_hub
import numpy as np

from zoo.backends import backend, keras_internals
from zoo.decoding.compiled import CompiledBackbone
from zoo.decoding.directions import directed, offered_languages
from zoo.decoding.engine import Engine
from zoo.decoding.explaining import Explainer, Explanation
from zoo.decoding.keras_engine import KerasEngine
from zoo.decoding.keras_hub_samplers import sampler_engine
from zoo.decoding.line_search import LineSearch
from zoo.decoding.results import hypotheses, translations_of
from zoo.errors import ConfigError, CorpusError, UntrainedError, ZooWarning
from zoo.fitting.batches import INPUT_DTYPES, Batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.inputs import as_array, hold_out, holds_ids
from zoo.fitting.planner import LEAST_FINETUNING_BATCHES
from zoo.fitting.streams import is_dataset, is_stream
from zoo.fitting.trainable import TrainableTask, scorers_first
from zoo.languages import target_language_of
from zoo.models import new_tokens, preset_folder
from zoo.models.attention_maps import Attention, attention_of
from zoo.models.backbone import TransformerBackbone
from zoo.models.finite import SavesOnlyFiniteWeights, check_finite
from zoo.models.keras_export import export_options
from zoo.models.preprocessor import Preprocessor
from zoo.optimization import SmoothedCrossEntropy
from zoo.sequences import Ids, Sequences
from zoo.settings.base import check_count
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import Sampling
from zoo.text.glossary import GlossaryLike, as_glossary
from zoo.text.pipeline import Result, translate_segments
from zoo.text.plain_text import Translation, translate_texts
from zoo.text.segment import Segment
from zoo.text.terms import drafts_with_terms, warn_of_lost_terms
from zoo.tokenizers.language_tags import written_tag
from zoo.tokenizers.strings import as_pairs, as_strings

MOST_SAMPLES, MOST_FOR_CONSENSUS = 100_000, 1000
_COMPILING = threading.Lock()


class Translating:
    """The methods of whatever has a preprocessor, a recipe and an engine."""

    preprocessor: Any
    recipe: Recipe
    runs_on_keras = True

    def engine(self) -> Engine:
        raise NotImplementedError

    @property
    def target_language(self) -> str:
        """The one that the source prefix asks for, as `>>deu<<` does, else the recipe's."""
        return target_language_of(self.preprocessor.source_prefix, self.recipe.target_language)

    @property
    def languages(self) -> tuple[list[str], list[str]]:
        """The codes of those that it translates from, and of those that it translates into. Empty if unknown."""
        return offered_languages(self.preprocessor, self.recipe)

    def _line_search(
        self,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
        n_best: int = 1,
        mbr: int | None = None,
    ) -> LineSearch:
        if mbr is not None:
            check_count("mbr", mbr, MOST_FOR_CONSENSUS)
            check_count("n_best", n_best, mbr)
            if beam_size is not None:
                raise ConfigError("mbr chooses among samples, and has no beam; leave beam_size out.")
        recipe = self.recipe.for_search(beam_size, length_penalty, 1 if mbr else n_best)
        direction = directed(self.preprocessor, recipe, source_language, target_language)
        return LineSearch(self.engine(), *direction, mbr=mbr, n_best=n_best)

    def translate(
        self,
        text: Any,
        *,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        split_sentences: bool = True,
        source_language: str | None = None,
        target_language: str | None = None,
        glossary: GlossaryLike | None = None,
        mbr: int | None = None,
    ) -> Any:
        """A string for a string, and a list for a list. The search's options and the languages default to the model's.

        Each sentence is translated alone, unless `split_sentences` is false. Layout, links, placeholders and
        emoji arrive as they are, and whatever had to be cut is reported; see docs/translating.md.

        Args:
            glossary: The terms to use: a dict, or the path of a TSV, CSV or TBX file.
            mbr: In place of the search, takes the consensus of so many samples.
        """
        texts, single = as_strings(text)
        line_search = self._line_search(beam_size, length_penalty, source_language, target_language, mbr=mbr)
        results = [one.text for one in translations_of(texts, line_search, split_sentences, glossary)]
        return results[0] if single else results

    def translate_segments(
        self,
        segments: list[Segment],
        *,
        split_sentences: bool = True,
        glossary: GlossaryLike | None = None,
        **options: Any,
    ) -> list[Result]:
        """`translate` for `zoo.documents`, whose formats have found their own codes."""
        line_search = self._line_search(**options)
        terms = as_glossary(glossary, line_search.source_language, line_search.target_language(""))
        return translate_segments(segments, line_search, split_sentences=split_sentences, glossary=terms)

    def explain(
        self, text: Any, *, split_sentences: bool = True, glossary: GlossaryLike | None = None, **options: Any
    ) -> Any:
        """An `Explanation` of each sentence, or a list of them for each text. It has `translate`'s options."""
        texts, single = as_strings(text)
        line_search = self._line_search(**options)
        translations = translations_of(texts, line_search, split_sentences, glossary)
        explainer = Explainer(translations, line_search)
        results = [list(map(explainer.sentence, translation.sentences)) for translation in translations]
        return results[0] if single else results

    def alternatives(
        self,
        text: Any,
        n_best: int = 1,
        *,
        split_sentences: bool = True,
        glossary: GlossaryLike | None = None,
        **options: Any,
    ) -> Any:
        """`translate`'s text and then the runners-up, up to `n_best` different ones, each as one `Explanation`.

        The nth has each sentence's nth hypothesis. It has `translate`'s options, and gives a list for each text.
        """
        texts, single = as_strings(text)
        line_search = self._line_search(n_best=n_best, **options)
        distinct: list[dict[str, Translation]] = [{} for _ in texts]
        for rank in range(n_best):
            ranked = translations_of(texts, dataclasses.replace(line_search, rank=rank), split_sentences, glossary)
            for own, translation in zip(distinct, ranked, strict=True):
                own.setdefault("".join(translation.text.split()), translation)  # French has several spaces for "?"
        explainer = Explainer([translation for own in distinct for translation in own.values()], line_search)
        results: list[list[Explanation]] = [list(map(explainer.whole, own.values())) for own in distinct]
        return results[0] if single else results

    def search(
        self,
        lines: Any,
        n_best: int = 1,
        *,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
        prefix: Any = "",
    ) -> Any:
        """For each line its `n_best` `Hypothesis`, best first; for one string, one such list.

        The beam is the recipe's, widened to `n_best` if need be. `beam_size=1` is greedy decoding. Every hypothesis
        begins with `prefix`, which may end inside a word; give one for all lines, or one for each.
        """
        line_search = self._line_search(beam_size, length_penalty, source_language, target_language, n_best)
        return hypotheses(line_search, lines, prefix)

    def sample(
        self,
        lines: Any,
        n: int = 1,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        epsilon: float | None = None,
        seed: int | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
        prefix: Any = "",
    ) -> Any:
        """As `search`, but each line's `n` hypotheses are drawn at random, and come in no order.

        A token is drawn from the `top_k` likeliest, from the fewest that hold `top_p` of the probability, and from
        those with at least `epsilon`. With a `seed`, a line gets the same samples whatever other lines are there.
        """
        check_count("n", n, MOST_SAMPLES)
        sampling = Sampling(temperature=temperature, top_k=top_k, top_p=top_p, epsilon=epsilon, seed=seed)
        line_search = self._line_search(1, None, source_language, target_language)
        return hypotheses(dataclasses.replace(line_search, sampling=sampling, n_best=n), lines, prefix)

    def score(
        self, sources: Any, targets: Any, *, source_language: str | None = None, target_language: str | None = None
    ) -> np.ndarray:
        """Each pair's summed log-probability, end token included."""
        pairs, engine = as_pairs(sources, targets), self._scoring_engine()
        line_search = LineSearch(engine, *directed(self.preprocessor, self.recipe, source_language, target_language))
        return np.array([own.sum() for own in engine.log_probs(*line_search.encode_pairs(*pairs))])

    def _scoring_engine(self) -> Engine:
        return self.engine()

    def align(
        self, source: Any, target: Any = None, *, source_language: str | None = None, target_language: str | None = None
    ) -> Any:
        """The links `(i, j)` from word i of the source to word j of the target; lists of them for lists.

        Words are what spaces separate, from 0. By default the target is the best that `search` finds.
        """
        sources, single = as_strings(source, "source")
        languages = {"source_language": source_language, "target_language": target_language}
        sources, targets = as_pairs(sources, self.best_translations(sources, **languages) if target is None else target)
        line_search = self._line_search(None, None, source_language, target_language)
        line_search.encode_pairs(sources, targets)
        each = zip(line_search.alignments(sources, targets), sources, targets, strict=True)
        results = [tokens.links(one_source, one_target) for tokens, one_source, one_target in each]
        return results[0] if single else results

    def check_search(self, lines: list[str], *, glossary: GlossaryLike | None = None, **options: Any) -> None:
        """Refuses now what `best_translations` would."""
        self._line_search(**options).requests(lines)

    def best_translations(self, lines: list[str], *, glossary: GlossaryLike | None = None, **options: Any) -> list[str]:
        """The text of each line's best hypothesis, with the lines taken exactly as they are."""
        if glossary is None and "mbr" not in options:
            return [found[0].text for found in self.search(lines, **options)]
        line_search = self._line_search(**options)
        terms = as_glossary(glossary, line_search.source_language, line_search.target_language(""))
        drafts = drafts_with_terms(line_search, lines, [terms.find(line) for line in lines])
        warn_of_lost_terms(zip(lines, drafts, strict=True))
        return [draft.text for draft in drafts]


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

    def compile(
        self,
        optimizer: Any = "auto",
        loss: Any = "auto",
        *,
        sampler: Any = None,
        micro_batch_tokens: int | Literal["auto"] = "auto",
        **kwargs: Any,
    ) -> None:
        """Configures training. A model comes compiled, so this is only for changing something.

        As everywhere in Keras, each call starts afresh: what it does not name returns to its default.

        Args:
            optimizer: By default the recipe's Adam: with the paper's schedule for fresh weights,
                and with a gentle plain rate for trained ones.
            loss: By default the recipe's `SmoothedCrossEntropy`. Any other loss gets labels and logits.
            sampler: A KerasHub sampler for `generate`, in place of beam search.
            micro_batch_tokens: The most tokens that a device holds at once; by default as many as a GPU's memory
                safely holds. The update does not depend on it.
            **kwargs: As for `keras.Model.compile`. `jit_compile="auto"` compiles the step on JAX, and on a GPU.
        """
        if micro_batch_tokens != "auto" and (isinstance(micro_batch_tokens, str) or micro_batch_tokens < 1):
            raise ConfigError(f'micro_batch_tokens must be above 0, or "auto", but is {micro_batch_tokens!r}.')
        keras_internals.forget_compiled(self)
        self._default_rate = self.recipe.finetune_learning_rate if optimizer == "auto" and self.card.trained else None
        with backend.scope(self):
            optimizer = self._recipe_optimizer() if optimizer == "auto" else optimizer
            loss = SmoothedCrossEntropy(self.recipe.label_smoothing) if loss == "auto" else loss
            keras.Model.compile(self, optimizer=optimizer, loss=loss, **kwargs)
        if kwargs.get("jit_compile", "auto") == "auto" and not backend.COMPILES_EACH_SHAPE:
            # A user's own Python may be more than the compiler can follow.
            is_stock = self._may_pack() and not self.backbone.architecture.own_classes
            self.jit_compile = is_stock and not self.run_eagerly and backend.compiling_pays()
        self.sampler = keras_hub.samplers.get(sampler)
        self.micro_batch_tokens = micro_batch_tokens
        self._finetuning = self.card.trained
        self._step = None
        self._trainable_paths = None

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        sample_weight: Any = None,
        validation_data: Any = None,
        validation_split: float | None = None,
        *,
        batch_tokens: int | None = None,
        shuffle: bool = True,
        target_language: Any = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Trains on text or on ids: in lists or arrays, or from a dataset, a `DataLoader` or a generator.

        Pairs are shuffled and batched by `batch_tokens` (by default the recipe's), unless `batch_size`
        gives a number of sentences. `sample_weight` is per pair. For a multilingual model, `target_language` is
        that of all pairs, or a list with each one's. The rest is as in `keras.Model.fit`.
        """
        if kwargs.get("class_weight") is not None:
            raise ConfigError("class_weight does not apply to sequences; use sample_weight.")
        if self.backbone.quantization and not any(weight.name.startswith("lora_") for weight in self.weights):
            message = (
                "Weights in int8 do not train, so only the norms and biases will. Use LoRA, or quantize after fit."
            )
            warnings.warn(message, ZooWarning, stacklevel=2)
        if target_language is not None:
            x, y = self._with_target_languages(x, y, target_language)
            if validation_data is not None and isinstance(target_language, str):
                sources, targets, weights = keras.utils.unpack_x_y_sample_weight(validation_data)
                validation_data = *self._with_target_languages(sources, targets, target_language), weights
        if validation_split and validation_data is None:
            if is_stream(x, y):
                raise ConfigError("validation_split needs lists or arrays; with a Dataset, give validation_data.")
            (x, y, sample_weight), validation_data = hold_out(x, y, sample_weight, validation_split)
        least_batches = LEAST_FINETUNING_BATCHES if self._finetuning and batch_tokens is None else 1
        if batch_tokens is None:
            batch_tokens = self.recipe.finetune_batch_tokens if self._finetuning else self.recipe.batch_tokens
        if isinstance(kwargs.get("callbacks"), list | tuple):
            kwargs["callbacks"] = scorers_first(kwargs["callbacks"])
        max_length = self.backbone.architecture.within_limit(self.recipe.max_length)
        seed = random.getrandbits(32)  # follows keras.utils.set_random_seed
        batcher = self.batcher(
            batch_size,
            batch_tokens,
            training=True,
            least_batches=least_batches,
            max_length=max_length,
            shuffle=shuffle,
            seed=seed,
        )
        several_epochs = kwargs.get("epochs", 1) > 1

        with contextlib.ExitStack() as stack:
            batches = batcher.epochs(x, y, sample_weight, replay=several_epochs and not kwargs.get("steps_per_epoch"))
            data = stack.enter_context(batches.for_keras())
            if validation_data is not None:
                parts = keras.utils.unpack_x_y_sample_weight(validation_data)
                batcher = self.batcher(kwargs.pop("validation_batch_size", None))
                validation_data = stack.enter_context(batcher.epochs(*parts, replay=several_epochs).for_keras())
            self.prepare_to_train()
            with self._changing_weights():
                return keras.Model.fit(self, data, validation_data=validation_data, shuffle=False, **kwargs)

    def evaluate(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, sample_weight: Any = None, **kwargs: Any
    ) -> Any:
        """The compiled loss and metrics over all the pairs, in any form that `fit` takes."""
        if keras_internals.is_validation_of_fit(kwargs):
            return keras.Model.evaluate(self, x, **kwargs)
        batches = self.batcher(batch_size).epochs(x, y, sample_weight)
        self._prepare_objective()
        with batches.for_keras() as data:
            return keras.Model.evaluate(self, data, **kwargs)

    def train_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        """Makes one update from a batch of text, or of ids with labels and token weights."""
        batch = self.batcher(training=True).batch(x, y, sample_weight)
        self.prepare_to_train()
        (logs,) = self.update_from([batch])
        return logs if return_dict else keras_internals.logs_as_list(self, logs)

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        self._prepare_objective()
        with self.batcher().as_one_batch(x, y, sample_weight).for_keras() as data:
            return keras.Model.evaluate(self, data, verbose=0, return_dict=return_dict)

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
        keras_internals.sync_state(self)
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
        keras_internals.sync_state(self)
        self.backbone.quantize(mode, **options)
        self._after_new_weights()

    def _after_new_weights(self) -> None:
        self._compiled_backbone = self.predict_function = None
        self.card = self.card.replace(scores={})
        keras_internals.track_variables(self)
        self.forget_weights_shapes()

    def export(self, filepath: Any, format: str = "tf_saved_model", *args: Any, **kwargs: Any) -> None:
        """Keras's export, from ids to logits, at any length. For text, see `zoo export`."""
        keras_internals.sync_state(self)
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
            keras_internals.sync_state(self)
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
