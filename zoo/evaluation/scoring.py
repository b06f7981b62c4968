"""A model's scores on a corpus."""

import collections
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from zoo.corpora.corpus import Corpus
from zoo.metrics.bleu import References
from zoo.metrics.brackets import Rules, bracket_scores
from zoo.text.glossary import Glossary
from zoo.text.stretches import runs_spelt_as
from zoo.text.terms import COMPOUND
from zoo.trees import Tree

if TYPE_CHECKING:
    from zoo.models import Translator

_LARGEST_EXPONENT = 700
# For each task, the scores that a card keeps. The first decides which model is better.
MAIN_SCORES = {"translation": ("bleu", "chrf", "perplexity"), "parsing": ("f1", "precision", "recall", "perplexity")}


def perplexity(model: "Translator", corpus: Corpus) -> float:
    """Per piece, end tokens included, without smoothing."""
    tokens = sum(map(len, model.preprocessor.encode_pairs(*corpus)[1]))
    return math.exp(min(-model.score(*corpus).sum() / tokens, _LARGEST_EXPONENT))


def evaluate(
    model: Any, corpus: Corpus, references: References | None = None, rules: Rules | None = None, **search_options: Any
) -> tuple[dict[str, Any], list[str]]:
    """Every score, and the model's output. Perplexity is left to Keras, whose weights are exact."""
    model.check_search(corpus.sources, **search_options)  # so that too much work of either kind is refused at once
    surprise = perplexity(model, corpus) if hasattr(model, "backbone") or hasattr(model, "members") else None
    hypotheses = model.best_translations(corpus.sources, **search_options)
    if model.recipe.task == "parsing":
        scores = _parse_scores(hypotheses, corpus.targets, rules)
    else:
        scores = (references or References([corpus.targets], model.target_language)).scores(hypotheses)
    return scores | {"perplexity": surprise}, hypotheses


def term_use(glossary: Glossary, sources: Sequence[str], hypotheses: Sequence[str]) -> dict[str, Any]:
    """How many terms the sources have, and the percentage that their translations have at the start of a word."""
    wanted = used = 0
    for source, hypothesis in zip(sources, hypotheses, strict=True):
        for target, count in collections.Counter(term.target for term in glossary.find(source)).items():
            wanted += count
            used += min(count, len(runs_spelt_as(target, hypothesis, ending=COMPOUND)))
    return {"terms": wanted, "term_use": 100 * used / wanted if wanted else None}


def greedy_score(model: "Translator", corpus: Corpus) -> float:
    """The task's first score alone, and quickly."""
    hypotheses = model.best_translations(corpus.sources, beam_size=1)
    if model.recipe.task == "parsing":
        return _parse_scores(hypotheses, corpus.targets, None)["f1"]
    return References([corpus.targets], model.target_language).bleu(hypotheses)


def _parse_scores(hypotheses: Sequence[str], gold: Sequence[str], rules: Rules | None) -> dict[str, Any]:
    trees = [[Tree.from_string(brackets).simplified() for brackets in side] for side in (hypotheses, gold)]
    return bracket_scores(trees[0], trees[1], rules, gold_tags=True)
