"""The translation task.

`Translating` has the methods that need only an engine, which ensembles and CTranslate2 share. `Translator` adds those
that need a Keras model. Training is in `decoding_task.py`, and saving in `task.py`, as other tasks have them too.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import keras
import keras_hub
import numpy as np

from zoo.backends import keras_internals
from zoo.decoding.directions import directed, offered_languages
from zoo.decoding.engine import Engine
from zoo.decoding.explaining import Explainer, Explanation
from zoo.decoding.keras_hub_samplers import sampler_engine
from zoo.decoding.line_search import LineSearch
from zoo.decoding.results import hypotheses, translations_of
from zoo.errors import ConfigError, CorpusError
from zoo.fitting.inputs import holds_ids, split_text
from zoo.fitting.streams import is_stream
from zoo.languages import target_language_of
from zoo.models import new_tokens
from zoo.models.array_preprocessor import ArrayPreprocessor
from zoo.models.attention_maps import Attention, attention_of
from zoo.models.backbones import Backbone, TransformerBackbone
from zoo.models.decoder_preprocessors import PromptPreprocessor
from zoo.models.decoding_task import DecodingTask
from zoo.models.generating import generate_ids
from zoo.models.hidden_states import HiddenStates, hidden_states_of
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Source
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_count
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import MOST_SAMPLES, Sampling
from zoo.text.glossary import GlossaryLike, as_glossary
from zoo.text.pipeline import Result, translate_segments
from zoo.text.plain_text import Translation, translate_texts
from zoo.text.segment import Segment
from zoo.text.terms import drafts_with_terms, warn_of_lost_terms
from zoo.tokenizers.language_tags import written_tag
from zoo.tokenizers.strings import as_pairs, as_strings

MOST_FOR_CONSENSUS = 1000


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

    @property
    def translates_text(self) -> bool:
        """If not, each source is taken whole, and nothing of it is put into the output."""
        return self.preprocessor.reads_text and self.recipe.task != "text_to_text"

    def _require_translator(self, what: str) -> None:
        if not self.translates_text:
            raise ConfigError(f"{what} is for translating text, and this model takes each source whole. Use search.")

    def _line_search(
        self,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
        n_best: int = 1,
        mbr: int | None = None,
        limits: tuple[int | None, int | None, int | None] = (None, None, None),
    ) -> LineSearch:
        if mbr is not None:
            check_count("mbr", mbr, MOST_FOR_CONSENSUS)
            check_count("n_best", n_best, mbr)
            if beam_size is not None:
                raise ConfigError("mbr chooses among samples, and has no beam; leave beam_size out.")
        recipe = self.recipe.for_search(beam_size, length_penalty, 1 if mbr else n_best).with_limits(*limits)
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
        line_search = self._line_search(beam_size, length_penalty, source_language, target_language, mbr=mbr)
        texts, single = self.preprocessor.as_sources(text, "text")
        if self.translates_text or glossary is not None:
            self._require_translator("A glossary")
            results = [one.text for one in translations_of(texts, line_search, split_sentences, glossary)]
        else:
            results = [found[0].text for found in hypotheses(line_search, texts, "")]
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
        self._require_translator("A document")
        terms = as_glossary(glossary, line_search.source_language, line_search.target_language(""))
        return translate_segments(segments, line_search, split_sentences=split_sentences, glossary=terms)

    def explain(
        self, text: Any, *, split_sentences: bool = True, glossary: GlossaryLike | None = None, **options: Any
    ) -> Any:
        """An `Explanation` of each sentence, or a list of them for each text. It has `translate`'s options."""
        line_search = self._line_search(**options)
        self._require_translator("explain")
        texts, single = as_strings(text)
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
        line_search = self._line_search(n_best=n_best, **options)
        self._require_translator("A list of alternatives")
        texts, single = as_strings(text)
        distinct: list[dict[str, Translation]] = [{} for _ in texts]
        for rank in range(n_best):
            ranked = translations_of(texts, dataclasses.replace(line_search, rank=rank), split_sentences, glossary)
            for by_text, translation in zip(distinct, ranked, strict=True):
                by_text.setdefault("".join(translation.text.split()), translation)  # French has several spaces for "?"
        explainer = Explainer([translation for by_text in distinct for translation in by_text.values()], line_search)
        results: list[list[Explanation]] = [list(map(explainer.whole, by_text.values())) for by_text in distinct]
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
        min_length: int | None = None,
        max_length: int | None = None,
        no_repeat_ngram_size: int | None = None,
    ) -> Any:
        """For each line its `n_best` `Hypothesis`, best first; for one string, one such list.

        The beam is the recipe's, widened to `n_best` if need be. `beam_size=1` is greedy decoding. Every hypothesis
        begins with `prefix`, which may end inside a word; give one for all lines, or one for each.

        Args:
            min_length, max_length: In tokens. As in transformers, they count the start token.
            no_repeat_ngram_size: No run of so many tokens comes twice. 0 allows any.
        """
        limits = min_length, max_length, no_repeat_ngram_size
        line_search = self._line_search(
            beam_size, length_penalty, source_language, target_language, n_best, limits=limits
        )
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
        min_length: int | None = None,
        max_length: int | None = None,
        no_repeat_ngram_size: int | None = None,
    ) -> Any:
        """As `search`, but each line's `n` hypotheses are drawn at random, and come in no order.

        A token is drawn from the `top_k` likeliest, from the fewest that hold `top_p` of the probability, and from
        those with at least `epsilon`. With a `seed`, a line gets the same samples whatever other lines are there.
        """
        check_count("n", n, MOST_SAMPLES)
        sampling = Sampling(temperature=temperature, top_k=top_k, top_p=top_p, epsilon=epsilon, seed=seed)
        line_search = self._line_search(
            1, None, source_language, target_language, limits=(min_length, max_length, no_repeat_ngram_size)
        )
        return hypotheses(dataclasses.replace(line_search, sampling=sampling, n_best=n), lines, prefix)

    def score(
        self, sources: Any, targets: Any, *, source_language: str | None = None, target_language: str | None = None
    ) -> np.ndarray:
        """Each pair's summed log-probability, end token included."""
        engine, pairs = self._scoring_engine(), as_pairs(sources, targets, self.preprocessor.as_sources)
        line_search = LineSearch(engine, *directed(self.preprocessor, self.recipe, source_language, target_language))
        return np.array([of_tokens.sum() for of_tokens in engine.log_probs(*line_search.encode_pairs(*pairs))])

    def _scoring_engine(self) -> Engine:
        return self.engine()

    def align(
        self, source: Any, target: Any = None, *, source_language: str | None = None, target_language: str | None = None
    ) -> Any:
        """The links `(i, j)` from word i of the source to word j of the target; lists of them for lists.

        Words are what spaces separate, from 0. By default the target is the best that `search` finds.
        """
        if not self._line_search().has_cross_attention:
            raise ConfigError("align reads the cross-attention, and a decoder alone has none.")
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
class Translator(DecodingTask, Translating, keras_hub.models.Seq2SeqLM):
    """A model that translates text, and trains on it with `fit`. Called on ids, it gives logits.

    Args:
        backbone: A `TransformerBackbone`, or a `DecoderBackbone`.
        preprocessor: A `Preprocessor`. Without one the model takes ids only.
        recipe: The languages, and the training and decoding settings; by default the paper's.
        prompt: What a decoder alone reads, with `{source}` for the source. By default that and a line break.

    Example:
        >>> import zoo
        >>> zoo.from_preset("transformer_tiny_ende").translate("I am tired.")
        'Ich bin müde.'
    """

    backbone_cls = TransformerBackbone
    preprocessor_cls = Preprocessor
    task_name = "translation"
    other_task_names: tuple[str, ...] = ("text_to_text",)
    backbone_stacks: tuple[str, ...] = ("both", "decoder")

    def __init__(
        self, backbone: Backbone, preprocessor: Preprocessor | None = None, *, prompt: str | None = None, **kwargs: Any
    ) -> None:
        if preprocessor is not None and isinstance(backbone, Backbone):
            preprocessor = self.preprocessor_for(preprocessor, backbone.architecture, prompt)
        super().__init__(backbone, preprocessor, **kwargs)

    @classmethod
    def preprocessor_for(cls, given: Preprocessor, architecture: Architecture, prompt: str | None) -> Preprocessor:
        if given.source_tokenizer is not None and (not architecture.source_embedding or architecture.reads_features):
            raise ConfigError("A source_tokenizer needs a backbone whose source_embedding reads its ids.")
        if architecture.source_embedding and given.source_tokenizer is None and cls.task_name != "parsing":
            kind = cls.preprocessor_cls if issubclass(cls.preprocessor_cls, ArrayPreprocessor) else ArrayPreprocessor
            arrays = given if isinstance(given, kind) else kind.like(given)
            arrays.source_shape = architecture.source_shape and tuple(architecture.source_shape)
            return super().preprocessor_for(arrays, architecture, prompt)
        if architecture.stacks != "decoder":
            return super().preprocessor_for(given, architecture, prompt)
        if isinstance(given, PromptPreprocessor) and prompt is None:
            return given
        return PromptPreprocessor.like(given, **({} if prompt is None else {"prompt": prompt}))

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        sample_weight: Any = None,
        validation_data: Any = None,
        validation_split: float | None = None,
        *,
        target_language: Any = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Trains on sources and targets, as text or as ids. `DecodingTask.fit` has the other arguments.

        For a multilingual model, `target_language` is that of all pairs, or a list with each one's.
        """
        if target_language is not None:
            x, y = self._with_target_languages(x, y, target_language)
            if validation_data is not None and isinstance(target_language, str):
                sources, targets, weights = keras.utils.unpack_x_y_sample_weight(validation_data)
                validation_data = *self._with_target_languages(sources, targets, target_language), weights
        return super().fit(x, y, batch_size, sample_weight, validation_data, validation_split, **kwargs)

    def _with_target_languages(self, x: Any, y: Any, languages: Any) -> tuple[Any, Any]:
        if is_stream(x, y) or holds_ids(x):
            raise ConfigError(
                "target_language needs lists of text; elsewhere, begin each source with its target's tag."
            )
        sources, targets = split_text(x, y)
        if self.preprocessor.tokenizer.language_tags:
            return self.preprocessor.with_target_tags(sources, languages), targets
        for language in set(as_strings(languages, "target_language")[0]):
            directed(self.preprocessor, self.recipe, None, language)  # refuses any but its own
        return sources, targets

    def adapt(self, sources: Any, targets: Any, *, target_language: Any = ()) -> None:
        """Learns a vocabulary from the pairs. The token table keeps its size, and spare rows are never emitted.

        If `target_language` lists several, as it may for `fit`, the vocabulary gets a tag for each. If the sources
        are arrays, it also builds the backbone's `source_embedding` for them.
        """
        tags = sorted(set(map(written_tag, as_strings(target_language, "target_language")[0])))
        tags = tags if len(tags) > 1 else []
        sources, targets = as_pairs(sources, targets, self._text_preprocessor().as_sources)
        if self.backbone.architecture.reads_features and not self.backbone.architecture.source_shape and sources:
            self._build_for(sources[0].shape)
        self._learn_vocabulary(zip(sources, targets, strict=True), spare_rows=len(tags))
        if tags:
            self.preprocessor.tokenizer.add_control_tokens(tags)

    def _build_for(self, shape: tuple[int, ...]) -> None:
        if len(shape) != 2:
            raise ConfigError(
                f"A source is (length, features) by default, but the first has the shape {shape}. Give the backbone "
                f"source_shape={(None, *shape[1:])}, or the whole shape if every source has it."
            )
        self.preprocessor.source_shape = (None, shape[1])
        self.backbone.build_source(self.preprocessor.source_shape)
        self._after_new_weights()

    def extend_vocabulary(
        self,
        sources: Any,
        targets: Any,
        *,
        source_language: str | None = None,
        target_language: str | None = None,
        max_pieces: int = new_tokens.MAX_PIECES,
    ) -> list[str]:
        """Adds the pairs' characters and language tags that the vocabulary lacks, and gives the new tokens.

        For a side that is in a new language it also learns up to `max_pieces` pieces. Text without the new tokens keeps
        its ids. A multilingual model gains the languages that it lacks, and any other is set to them. The optimizer
        starts afresh.
        """
        keras_internals.sync_state(self)
        preprocessor = self._text_preprocessor()
        pairs = zip(*as_pairs(sources, targets), strict=True)
        recipe = new_tokens.recipe_for(preprocessor, self.recipe, source_language, target_language)
        added = new_tokens.extend(self.backbone, preprocessor, pairs, source_language, target_language, max_pieces)
        languages = new_tokens.languages_to_set(preprocessor, source_language, target_language)
        self.preprocessor, self.recipe = directed(preprocessor, recipe, *languages)
        if added:
            self._after_new_weights()
        return added

    def attention(self, source: Any, target: Any = None) -> Attention:
        """The tokens, and every layer's and head's attention weights. By default the target is the model's own."""
        return attention_of(self, *self._one_pair(source, target))

    def hidden_states(self, source: Any, target: Any = None) -> HiddenStates:
        """The tokens, and their vectors before the first block and after each. By default the target is the model's."""
        return hidden_states_of(self.backbone, self.preprocessor, *self._one_pair(source, target))

    def _one_pair(self, source: Any, target: Any) -> tuple[Source, list[int]]:
        lines, single = self._text_preprocessor().as_sources(source, "source")
        if not single:
            raise CorpusError("attention or hidden_states takes one sentence, as a string, and no list of them.")
        line_search = LineSearch(self.engine(), self.preprocessor, self.recipe)
        if target is None:
            return line_search.requests(lines)[0].source, line_search.search(lines)[0][0].ids
        (source_ids,), (target_ids,) = line_search.encode_pairs(*as_pairs(lines, target, self.preprocessor.as_sources))
        return source_ids, target_ids

    def generate(
        self, inputs: Any, max_length: int | None = None, stop_token_ids: Any = "auto", strip_prompt: bool = False
    ) -> Any:
        """KerasHub's name for `translate`. After `compile(sampler=...)` it samples instead.

        A `"decoder_text"` is continued, as `search` does a prefix, and `strip_prompt` leaves it out of the result.
        `max_length` bounds the target's tokens, its start token included, as in KerasHub.
        Only the end token stops it. For a dict of ids and masks, see docs/models.md.
        """
        if isinstance(inputs, Mapping) and not {"encoder_text", "decoder_text"} & set(inputs):
            return generate_ids(self, inputs, max_length, stop_token_ids, strip_prompt, self.recipe)
        prompts: Any = ""
        if isinstance(inputs, Mapping):
            inputs, prompts = inputs.get("encoder_text"), inputs.get("decoder_text", "")
        if stop_token_ids != "auto" and list(stop_token_ids or ()) != [
            self._text_preprocessor().tokenizer.end_token_id
        ]:
            raise ConfigError(f"generate stops at the end token alone, but stop_token_ids is {stop_token_ids}.")
        if max_length is not None and max_length < 2:
            raise ConfigError(f"max_length must leave room for a token after the start token, but is {max_length}.")

        texts, single = self._text_preprocessor().as_sources(inputs, "text")
        prompts, for_all = as_strings(prompts, "decoder_text")
        engine, sampling = (self.engine(), None) if self.sampler is None else sampler_engine(self, self.engine())
        recipe = self.recipe if self.translates_text else self.recipe.with_limits(None, max_length, None)
        line_search = LineSearch(engine, self.preprocessor, recipe, max_length and max_length - 1, sampling)
        if any(prompts) or not self.translates_text:
            prompts = prompts * len(texts) if for_all else prompts
            found = zip(hypotheses(line_search, texts, prompts), prompts, strict=True)
            results = [best.text.removeprefix(prompt if strip_prompt else "") for (best,), prompt in found]
        else:
            results = [one.text for one in translate_texts(texts, line_search, each_anew=bool(sampling))]
        return results[0] if single else results
