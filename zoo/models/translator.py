"""The translation task."""

import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from zoo.backends import backend
from zoo.data.batching import group_by_length
from zoo.data.encoded import Ids
from zoo.errors import ConfigError, CorpusError, UntrainedError
from zoo.models import preset_folder, sampling
from zoo.models.attention_maps import Attention, attention_of
from zoo.models.backbone import TransformerBackbone
from zoo.models.decoding import Runner
from zoo.models.feeding import check_length
from zoo.models.preprocessor import Preprocessor
from zoo.models.trainable import TrainableTask
from zoo.search.beam import Finished
from zoo.search.guides import FreeText, Guide
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe
from zoo.text.translating import Draft, translate_texts
from zoo.tokenizers.strings import as_pairs, as_strings

_SCORING_TOKENS = 2000


class Hypothesis(NamedTuple):
    """A translation, its summed log-probability, and that divided by the length penalty."""

    text: str
    log_prob: float
    score: float


@keras.saving.register_keras_serializable(package="zoo")
class Translator(TrainableTask):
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
        self._runner: Runner | None = None
        logits = backbone.logits(backbone(backbone.input)["decoder_sequence_output"])
        super().__init__(inputs=backbone.input, outputs=logits, **kwargs)

    def adapt(self, sources: Any, targets: Any) -> None:
        """Learns a vocabulary from the pairs. The token table keeps its size, and spare rows are never emitted."""
        tokenizer = self._text_preprocessor().tokenizer
        if tokenizer.has_vocabulary:
            raise ConfigError("This model has a vocabulary already, and a new one would not match its weights.")
        architecture = self.backbone.architecture
        self.preprocessor.learn(
            zip(*as_pairs(sources, targets), strict=True),
            vocabulary_size=min(architecture.vocabulary_size, architecture.target_vocabulary_size),
            algorithm=self.recipe.vocabulary_algorithm,
        )

    def translate(
        self,
        text: Any,
        *,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        split_sentences: bool = True,
    ) -> Any:
        """A string for a string, and a list for a list. The search's options default to the recipe's.

        Each sentence is translated alone, unless `split_sentences` is false. Layout, links, placeholders and
        emoji arrive as they are, and whatever had to be cut is reported; see docs/translating.md.
        """
        recipe = self.recipe.for_search(beam_size, length_penalty)
        return self._translate(text, functools.partial(self._best_ids, recipe=recipe), split_sentences)

    def _translate(self, text: Any, search: Callable[[Ids, list[int]], Ids], split_sentences: bool) -> Any:
        """`search` gives each source's target, with its end token unless it reached its limit."""
        texts, single = as_strings(text)
        preprocessor = self._text_preprocessor()
        self._require_weights()

        def drafts(sentences: list[str]) -> list[Draft]:
            targets, tokenizer = search(*self.encode_for_search(sentences)), preprocessor.tokenizer
            return [Draft(tokenizer.decode([ids])[0], ids[-1] != tokenizer.end_token_id) for ids in targets]

        results = translate_texts(
            texts,
            drafts,
            preprocessor=preprocessor,
            recipe=self.recipe,
            length_limit=self.backbone.architecture.length_limit,
            split_sentences=split_sentences,
        )
        return results[0] if single else results

    def _best_ids(self, sources: Ids, limits: list[int], recipe: Recipe) -> Ids:
        return [best[0].ids for best in self._beam_search(sources, limits, recipe, 1)]

    def best_translations(self, lines: list[str], **options: Any) -> list[str]:
        """The text of each line's best hypothesis, with the lines taken exactly as they are."""
        return [hypotheses[0].text for hypotheses in self.search(lines, **options)]

    def search(
        self, lines: Any, n_best: int = 1, *, beam_size: int | None = None, length_penalty: float | None = None
    ) -> Any:
        """For each line its `n_best` `Hypothesis`, best first; for one string, one such list.

        The beam is the recipe's, widened to `n_best` if need be. `beam_size=1` is greedy decoding.
        """
        recipe = self.recipe.for_search(beam_size, length_penalty, n_best)
        lines, single = as_strings(lines, "lines")
        found = self._beam_search(*self.encode_for_search(lines), recipe, n_best)
        results = [
            [Hypothesis(self._text_of(one.ids, line), one.log_prob, one.score) for one in best]
            for line, best in zip(lines, found, strict=True)
        ]
        return results[0] if single else results

    def _text_of(self, ids: list[int], line: str) -> str:
        return self.preprocessor.tokenizer.decode([ids])[0]

    def _guide(self, sources: Ids, limits: list[int]) -> Guide:
        return FreeText(self._banned(), self.preprocessor.tokenizer.start_token_id)

    def _beam_search(self, sources: Ids, limits: list[int], recipe: Recipe, n_best: int) -> list[list[Finished]]:
        found = self._current_runner().search(
            sources,
            limits,
            self._guide,
            end_id=self.preprocessor.tokenizer.end_token_id,
            beam_size=recipe.beam_size,
            alpha=recipe.length_penalty,
            n_best=n_best,
        )
        if not all(found):
            raise UntrainedError("The model's scores are not finite, so its weights hold NaN or overflow its dtype.")
        return found

    def score(self, sources: Any, targets: Any) -> np.ndarray:
        """Each pair's summed log-probability, end token included."""
        preprocessor = self._text_preprocessor()
        corpus = preprocessor.encode_corpus(sources, targets)
        lengths = np.maximum(corpus.sources.lengths, corpus.targets.lengths).tolist()
        runner, feeder, scores = self._current_runner(), self._feeder(), np.zeros(len(corpus))
        for rows in group_by_length(lengths, _SCORING_TOKENS, _SCORING_TOKENS):
            scores[rows] = runner.log_probs(feeder.batch(*preprocessor.batch(corpus, rows)))[: len(rows)]
        return scores

    def attention(self, source: str, target: Any = None) -> Attention:
        """The tokens, and every layer's and head's attention weights. By default the target is the model's own."""
        lines, single = as_strings(source, "source")
        if not single:
            raise CorpusError("attention takes one sentence, as a string.")
        sources, limits = self.encode_for_search(lines)
        if target is None:
            (ids,) = self._best_ids(sources, limits, self.recipe)
        else:
            (ids,) = self.preprocessor.encode_pairs(*as_pairs(lines, target))[1]
        backend.sync(self)
        return attention_of(self, sources[0], ids)

    def generate(
        self, inputs: Any, max_length: int | None = None, stop_token_ids: Any = "auto", strip_prompt: bool = False
    ) -> Any:
        """KerasHub's name for `translate`. After `compile(sampler=...)` it samples instead.

        `max_length` bounds the target's tokens, its start token included, as in KerasHub. The end token
        is the only stop, and there is no prompt to strip.
        """
        if isinstance(inputs, Mapping):
            if any(as_strings(inputs.get("decoder_text", ""))[0]):
                raise ConfigError('generate cannot continue a "decoder_text"; leave it empty.')
            inputs = inputs.get("encoder_text")
        if stop_token_ids != "auto" and list(stop_token_ids or ()) != [
            self._text_preprocessor().tokenizer.end_token_id
        ]:
            raise ConfigError(f"generate stops at the end token alone, but stop_token_ids is {stop_token_ids}.")
        if max_length is not None and max_length < 2:
            raise ConfigError(f"max_length must leave room for a token after the start token, but is {max_length}.")

        def draw(sources: Ids, limits: list[int]) -> Ids:
            limits = [min(limit, max_length - 1) for limit in limits] if max_length else limits
            if self.sampler is None:
                return self._best_ids(sources, limits, self.recipe)
            return sampling.sample(self, sources, limits, self._banned())

        return self._translate(inputs, draw, split_sentences=True)

    def encode_for_search(self, lines: list[str]) -> tuple[Ids, list[int]]:
        """Each line's ids, and the most tokens that its translation may have."""
        preprocessor, architecture = self._text_preprocessor(), self.backbone.architecture
        self._require_weights()
        sources = preprocessor.encode_sources(lines)
        check_length(max(map(len, sources), default=0), architecture)
        return sources, [architecture.within_limit(len(ids) + self.recipe.extra_length) for ids in sources]

    def _require_weights(self) -> None:
        if self.card.advice and self._current_runner().backbone.is_fresh():
            raise UntrainedError(self.card.advice)

    def banned_token_ids(self) -> list[int]:
        """The ids that search never emits: the tokenizer's own, and the table's spare rows."""
        tokenizer = self.preprocessor.tokenizer
        spare = range(tokenizer.vocabulary_size(target=True), self.backbone.architecture.target_vocabulary_size)
        return [*tokenizer.banned_token_ids, *spare]

    def _banned(self) -> np.ndarray:
        banned = np.zeros(self.backbone.architecture.target_vocabulary_size, "float32")
        banned[self.banned_token_ids()] = -np.inf
        return banned

    def _text_preprocessor(self) -> Preprocessor:
        if self.preprocessor is None:
            raise CorpusError("This model has no preprocessor, so it cannot take text.")
        return self.preprocessor

    def _current_runner(self) -> Runner:
        backend.sync(self)
        if self._runner is None or not self._runner.is_current:
            self._runner = Runner(self.backbone)
        return self._runner

    def save_to_preset(self, preset_dir: str | os.PathLike[str], max_shard_size: float | None = None) -> None:
        """Writes a preset folder, whole or not at all. LoRA's adapters are merged into the saved weights."""
        if max_shard_size is not None:
            raise ConfigError("A preset keeps its weights in one file; leave max_shard_size out.")
        backend.sync(self)
        with preset_folder.staged(Path(preset_dir)) as folder:
            super().save_to_preset(str(folder), max_shard_size=None)
            self.card.write(folder)

    @classmethod
    def from_preset(cls, preset: str | os.PathLike[str], load_weights: bool = True, **overrides: Any) -> "Translator":
        """Loads a folder; for names, use `zoo.from_preset`. As in KerasHub, `preprocessor=` replaces its own."""
        preprocessor = overrides.pop("preprocessor", ...)
        model = preset_folder.load(Path(preset), load_weights=load_weights, **overrides)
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
