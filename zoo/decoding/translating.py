"""`translate` and `search`, which are the same on every engine."""

from typing import Any, NamedTuple

import numpy as np

from zoo.decoding.directions import directed
from zoo.decoding.engine import Engine
from zoo.decoding.line_search import LineSearch
from zoo.decoding.work import check_work
from zoo.languages import target_language_of
from zoo.settings.recipe import Recipe
from zoo.text.translating import translate_texts
from zoo.tokenizers.strings import as_pairs, as_strings


class Hypothesis(NamedTuple):
    """A translation, its summed log-probability, and that divided by the length penalty."""

    text: str
    log_prob: float
    score: float


class Translating:
    """The methods of whatever has a preprocessor, a recipe and an engine."""

    preprocessor: Any
    recipe: Recipe

    def engine(self) -> Engine:
        raise NotImplementedError

    @property
    def target_language(self) -> str:
        """The one that the source prefix asks for, as `>>deu<<` does, else the recipe's."""
        return target_language_of(self.preprocessor.source_prefix, self.recipe.target_language)

    def _line_search(
        self,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
        n_best: int = 1,
    ) -> LineSearch:
        recipe = self.recipe.for_search(beam_size, length_penalty, n_best)
        return LineSearch(self.engine(), *directed(self.preprocessor, recipe, source_language, target_language))

    def translate(
        self,
        text: Any,
        *,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        split_sentences: bool = True,
        source_language: str | None = None,
        target_language: str | None = None,
    ) -> Any:
        """A string for a string, and a list for a list. The search's options and the languages default to the model's.

        Each sentence is translated alone, unless `split_sentences` is false. Layout, links, placeholders and
        emoji arrive as they are, and whatever had to be cut is reported; see docs/translating.md.
        """
        texts, single = as_strings(text)
        line_search = self._line_search(beam_size, length_penalty, source_language, target_language)
        results = translate_texts(texts, line_search, split_sentences=split_sentences)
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
    ) -> Any:
        """For each line its `n_best` `Hypothesis`, best first; for one string, one such list.

        The beam is the recipe's, widened to `n_best` if need be. `beam_size=1` is greedy decoding.
        """
        lines, single = as_strings(lines, "lines")
        line_search = self._line_search(beam_size, length_penalty, source_language, target_language, n_best)
        found = line_search.search(lines, n_best)
        sources = [line for line, hypotheses in zip(lines, found, strict=True) for _ in hypotheses]
        texts = iter(line_search.texts(sources, [one.ids for hypotheses in found for one in hypotheses]))
        results = [[Hypothesis(next(texts), one.log_prob, one.score) for one in hypotheses] for hypotheses in found]
        return results[0] if single else results

    def score(
        self, sources: Any, targets: Any, *, source_language: str | None = None, target_language: str | None = None
    ) -> np.ndarray:
        """Each pair's summed log-probability, end token included."""
        sources, targets = as_pairs(sources, targets)
        engine = self._scoring_engine()
        preprocessor, _ = directed(self.preprocessor, self.recipe, source_language, target_language)
        source_ids, target_ids = preprocessor.encode_pairs(sources, targets)
        lengths = list(map(len, source_ids)), list(map(len, target_ids))
        engine.check_length(max(lengths[0] + lengths[1], default=0))
        check_work(engine.architecture, sources, *lengths)
        return np.array(engine.log_probs(source_ids, target_ids))

    def _scoring_engine(self) -> Engine:
        return self.engine()

    def check_search(self, lines: list[str], **options: Any) -> None:
        """Refuses now what `search` would."""
        self._line_search(**options).encode(lines)

    def best_translations(self, lines: list[str], **options: Any) -> list[str]:
        """The text of each line's best hypothesis, with the lines taken exactly as they are."""
        return [hypotheses[0].text for hypotheses in self.search(lines, **options)]
