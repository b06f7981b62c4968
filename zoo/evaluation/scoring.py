"""A model's scores on a corpus."""

import collections
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from zoo.corpora.corpus import Corpus
from zoo.languages import language_code
from zoo.metrics.bleu import References
from zoo.metrics.brackets import Rules, bracket_scores
from zoo.metrics.perplexity import perplexity_of
from zoo.text.glossary import Glossary
from zoo.text.stretches import runs_spelt_as
from zoo.text.terms import COMPOUND
from zoo.trees import Tree

if TYPE_CHECKING:
    from zoo.models import Translator

# For each task, the scores that a card keeps. The first decides which model is better.
MAIN_SCORES = {
    "translation": ("bleu", "chrf", "perplexity"),
    "parsing": ("f1", "precision", "recall", "perplexity"),
    "language_modelling": ("perplexity",),
}


def perplexity(model: Any, corpus: Corpus, **languages: str | None) -> float:
    """Per piece, end tokens included, without smoothing."""
    from zoo.decoding.directions import directed  # it loads Keras, which scoring a file does without

    if model.recipe.task == "language_modelling":
        return model.perplexity(corpus.targets)
    direction = languages.get("source_language"), languages.get("target_language")
    preprocessor, _ = directed(model.preprocessor, model.recipe, *direction)
    tokens = sum(map(len, preprocessor.encode_pairs(*corpus)[1]))
    return perplexity_of(model.score(*corpus, **languages).sum() / tokens)


def evaluate(
    model: Any, corpus: Corpus, references: References | None = None, rules: Rules | None = None, **search_options: Any
) -> tuple[dict[str, Any], list[str]]:
    """Every score, and the model's output. Perplexity is left to Keras, whose weights are exact."""
    if model.recipe.task == "language_modelling":
        return {"perplexity": perplexity(model, corpus)}, []
    model.check_search(corpus.sources, **search_options)  # so that too much work of either kind is refused at once
    languages = {key: value for key, value in search_options.items() if key.endswith("_language")}
    surprise = perplexity(model, corpus, **languages) if model.runs_on_keras else None
    hypotheses = model.best_translations(corpus.sources, **search_options)
    if model.recipe.task == "parsing":
        scores = _parse_scores(hypotheses, corpus.targets, rules)
    else:
        scores = (references or _references(model, corpus, languages)).scores(hypotheses)
    return scores | {"perplexity": surprise}, hypotheses


def term_use(glossary: Glossary, sources: Sequence[str], hypotheses: Sequence[str]) -> dict[str, Any]:
    """How many terms the sources have, and the percentage that their translations have at the start of a word."""
    wanted = used = 0
    for source, hypothesis in zip(sources, hypotheses, strict=True):
        for target, count in collections.Counter(term.target for term in glossary.find(source)).items():
            wanted += count
            used += min(count, len(runs_spelt_as(target, hypothesis, ending=COMPOUND)))
    return {"terms": wanted, "term_use": 100 * used / wanted if wanted else None}


def greedy_score(model: "Translator", corpus: Corpus, **languages: str | None) -> float:
    """The task's first score alone, and quickly."""
    hypotheses = model.best_translations(corpus.sources, beam_size=1, **languages)
    if model.recipe.task == "parsing":
        return _parse_scores(hypotheses, corpus.targets, None)["f1"]
    return _references(model, corpus, languages).bleu(hypotheses)


def _references(model: Any, corpus: Corpus, languages: dict[str, Any]) -> References:
    return References([corpus.targets], language_code(languages.get("target_language") or model.target_language))


def _parse_scores(hypotheses: Sequence[str], gold: Sequence[str], rules: Rules | None) -> dict[str, Any]:
    trees = [[Tree.from_string(brackets).simplified() for brackets in side] for side in (hypotheses, gold)]
    return bracket_scores(trees[0], trees[1], rules, gold_tags=True)
