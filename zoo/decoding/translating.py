"""`translate`, `search` and their kin, which are the same on every engine."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from zoo.decoding.directions import directed, offered_languages
from zoo.decoding.engine import Engine
from zoo.decoding.explaining import Explainer, Explanation
from zoo.decoding.line_search import LineSearch
from zoo.errors import ConfigError, CorpusError
from zoo.languages import target_language_of
from zoo.settings.base import check_count
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import Sampling
from zoo.text.glossary import GlossaryLike, as_glossary
from zoo.text.stretches import beginning_with
from zoo.text.terms import drafts_with_terms, warn_of_lost_terms
from zoo.text.translating import Translation, translate_texts
from zoo.tokenizers.strings import as_pairs, as_strings

MOST_SAMPLES, MOST_FOR_CONSENSUS = 100_000, 1000


class Hypothesis(NamedTuple):
    """A translation, its summed log-probability, and that divided by the length penalty."""

    text: str
    log_prob: float
    score: float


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
        results = [one.text for one in _translations(texts, line_search, split_sentences, glossary)]
        return results[0] if single else results

    def explain(
        self, text: Any, *, split_sentences: bool = True, glossary: GlossaryLike | None = None, **options: Any
    ) -> Any:
        """An `Explanation` of each sentence, or a list of them for each text. It has `translate`'s options."""
        texts, single = as_strings(text)
        line_search = self._line_search(**options)
        translations = _translations(texts, line_search, split_sentences, glossary)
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
            ranked = _translations(texts, dataclasses.replace(line_search, rank=rank), split_sentences, glossary)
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


def _translations(
    texts: list[str], line_search: LineSearch, split_sentences: bool, glossary: GlossaryLike | None
) -> list[Translation]:
    terms = as_glossary(glossary, line_search.source_language, line_search.target_language(""))
    return translate_texts(
        texts, line_search, split_sentences=split_sentences, glossary=terms, warn=not line_search.rank
    )


def hypotheses(line_search: LineSearch, lines: Any, prefix: Any) -> Any:
    """What `search` and `sample` give."""
    (lines, single), (prefixes, for_all) = as_strings(lines, "lines"), as_strings(prefix, "prefix")
    if for_all:
        prefixes *= len(lines)
    if len(prefixes) != len(lines):
        raise CorpusError(f"There are {len(lines)} lines but {len(prefixes)} prefixes; give one, or one for each line.")
    found = line_search.search(lines, prefixes)
    rows = [row for row, own in enumerate(found) for _ in own]
    texts = line_search.texts([lines[row] for row in rows], [one.ids for own in found for one in own])
    in_order = (beginning_with(prefixes[row], text) for row, text in zip(rows, texts, strict=True))
    results = [[Hypothesis(next(in_order), one.log_prob, one.score) for one in own] for own in found]
    return results[0] if single else results
