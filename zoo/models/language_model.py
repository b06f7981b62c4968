"""The language modelling task: a decoder alone, which goes on from a prompt."""

from collections.abc import Mapping
from typing import Any

import keras
import keras_hub
import numpy as np

from zoo.decoding.line_search import LineSearch
from zoo.decoding.results import hypotheses
from zoo.errors import ConfigError, CorpusError
from zoo.metrics.perplexity import perplexity_of
from zoo.models.attention_maps import Attention, attention_of
from zoo.models.backbones import DecoderBackbone
from zoo.models.decoder_preprocessors import LanguageModelPreprocessor
from zoo.models.decoding_task import DecodingTask
from zoo.models.generating import continuations, generate_ids
from zoo.models.hidden_states import HiddenStates, hidden_states_of
from zoo.settings.base import check_count
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import MOST_SAMPLES, Sampling
from zoo.tokenizers.strings import as_pairs, as_strings

_MOST_NEW_TOKENS = 1_000_000


@keras.saving.register_keras_serializable(package="zoo")
class LanguageModel(DecodingTask, keras_hub.models.CausalLM):
    """A model that continues text. `fit(texts)` trains it, and `fit(prompts, completions)` on the completions only.

    Args:
        backbone: A `DecoderBackbone`.
        preprocessor: A `Preprocessor`. Without one the model takes ids only.
        recipe: The training and decoding settings; by default the paper's, without label smoothing.

    Example:
        >>> from zoo.models import Preprocessor
        >>> sizes = {"num_layers": 1, "num_heads": 2, "hidden_dim": 8, "intermediate_dim": 16}
        >>> model = LanguageModel(DecoderBackbone(vocabulary_size=270, **sizes), Preprocessor())
        >>> model.adapt(["the cat sat", "the cat ate"])
        >>> model.generate("the cat", max_new_tokens=3).startswith("the cat")
        True
    """

    backbone_cls = DecoderBackbone
    preprocessor_cls = LanguageModelPreprocessor
    task_name = "language_modelling"
    backbone_stacks = ("decoder",)
    default_recipe = Recipe(
        task="language_modelling", source_language="und", target_language="und", label_smoothing=0.0, max_length=512
    )

    def adapt(self, texts: Any) -> None:
        """Learns a vocabulary from the texts. The token table keeps its size, and spare rows are never emitted."""
        self._learn_vocabulary(("", text) for text in as_strings(texts, "texts")[0])

    def _line_search(self, recipe: Recipe, max_new_tokens: int | None, **options: Any) -> LineSearch:
        count = max(1, recipe.extra_length, recipe.min_output_length) if max_new_tokens is None else max_new_tokens
        check_count("max_new_tokens", count, _MOST_NEW_TOKENS)
        return LineSearch(self.engine(), self.preprocessor, recipe.replace(extra_length=count), count, **options)

    def _limited(self, min_new_tokens: int | None, no_repeat_ngram_size: int | None) -> Recipe:
        min_length = min_new_tokens and min_new_tokens + 1  # a recipe's lengths count a start token
        return self.recipe.with_limits(min_length, None, no_repeat_ngram_size)

    def generate(
        self,
        inputs: Any,
        max_length: int | None = None,
        stop_token_ids: Any = "auto",
        strip_prompt: bool = False,
        *,
        max_new_tokens: int | None = None,
    ) -> Any:
        """Each prompt, and then its likeliest tokens one by one. After `compile(sampler=...)` it samples instead.

        It ends at the end token, at the model's last position, or after `max_new_tokens`, which by default are the
        recipe's `extra_length`. As in KerasHub, `max_length` counts the prompt too, and `inputs` may be a dict of
        `token_ids` and `padding_mask`.
        """
        greedy = self.recipe.replace(beam_size=1)
        for name, count in (("max_length", max_length), ("max_new_tokens", max_new_tokens)):
            check_count(name, 1 if count is None else count, _MOST_NEW_TOKENS)
        if isinstance(inputs, Mapping):
            return generate_ids(self, inputs, max_length, stop_token_ids, strip_prompt, greedy, max_new_tokens)
        prompts, single = as_strings(inputs, "prompts")
        requests = self._line_search(greedy, max_new_tokens or max_length).requests(prompts)
        if max_length is not None:
            if (longest := max((len(request.source) for request in requests), default=0)) >= max_length:
                raise ConfigError(f"A prompt has {longest} tokens, which leaves no room in max_length={max_length}.")
            requests = [one._replace(limit=min(one.limit, max_length - len(one.source))) for one in requests]
        each = zip(prompts, continuations(self, requests, stop_token_ids, greedy), strict=True)
        results = [("" if strip_prompt else prompt) + self.preprocessor.text_of(ids, prompt) for prompt, ids in each]
        return results[0] if single else results

    def search(
        self,
        prompts: Any,
        n_best: int = 1,
        *,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        max_new_tokens: int | None = None,
        min_new_tokens: int | None = None,
        no_repeat_ngram_size: int | None = None,
    ) -> Any:
        """For each prompt its `n_best` continuations, each a `Hypothesis`; for one string, one such list."""
        recipe = self._limited(min_new_tokens, no_repeat_ngram_size).for_search(beam_size, length_penalty, n_best)
        return hypotheses(self._line_search(recipe, max_new_tokens, n_best=n_best), prompts, "")

    def sample(
        self,
        prompts: Any,
        n: int = 1,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        epsilon: float | None = None,
        seed: int | None = None,
        max_new_tokens: int | None = None,
        min_new_tokens: int | None = None,
        no_repeat_ngram_size: int | None = None,
    ) -> Any:
        """As `search`, but each prompt's `n` continuations are drawn at random, as in `Translator.sample`."""
        check_count("n", n, MOST_SAMPLES)
        sampling = Sampling(temperature=temperature, top_k=top_k, top_p=top_p, epsilon=epsilon, seed=seed)
        recipe = self._limited(min_new_tokens, no_repeat_ngram_size).replace(beam_size=1)
        line_search = self._line_search(recipe, max_new_tokens, sampling=sampling, n_best=n)
        return hypotheses(line_search, prompts, "")

    def score(self, texts: Any, completions: Any = None) -> np.ndarray:
        """Each text's summed log-probability, end token included. With `completions`, theirs after these prompts."""
        return np.array([of_tokens.sum() for of_tokens in self._log_probs(texts, completions)])

    def perplexity(self, texts: Any, completions: Any = None) -> float:
        """Per token, over all that `score` counts."""
        if not (log_probs := self._log_probs(texts, completions)):
            raise CorpusError("There are no texts, and so no perplexity.")
        return perplexity_of(np.concatenate(log_probs).mean())

    def _log_probs(self, texts: Any, completions: Any) -> list[np.ndarray]:
        engine = self._scoring_engine()
        pairs = as_pairs(*self.preprocessor.split(texts, completions))
        return engine.log_probs(*LineSearch(engine, self.preprocessor, self.recipe).encode_pairs(*pairs))

    def hidden_states(self, text: str) -> HiddenStates:
        """The text's tokens, and their vectors before the first block and after each."""
        if not isinstance(text, str):
            raise CorpusError("hidden_states takes one text, as a string.")
        line_search = LineSearch(self.engine(), self.preprocessor, self.recipe)
        (source,), (target,) = line_search.encode_pairs(*as_pairs(text, ""))
        return hidden_states_of(self.backbone, self.preprocessor, source, target)

    def attention(self, text: str, completion: str | None = None) -> Attention:
        """The tokens of the text and of any `completion`, and every layer's and head's attention weights."""
        self.engine()
        if not isinstance(text, str):
            raise CorpusError("attention takes one text, as a string.")
        (source,), (target,) = self.preprocessor.encode_pairs([text], [completion or ""])
        return attention_of(self, source, target)
