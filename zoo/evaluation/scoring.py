"""A model's scores on a corpus."""

import math
from typing import TYPE_CHECKING, Any

from zoo.data import Corpus
from zoo.metrics.bleu import translation_scores

if TYPE_CHECKING:
    from zoo.models import Translator

_LARGEST_EXPONENT = 700


def perplexity(model: "Translator", corpus: Corpus) -> float:
    """Per piece, end tokens included, without smoothing."""
    tokens = sum(len(ids) + 1 for ids in model.preprocessor.tokenizer.encode(corpus.targets, target=True))
    return math.exp(min(-model.score(*corpus).sum() / tokens, _LARGEST_EXPONENT))


def evaluate(model: Any, corpus: Corpus, **search_options: Any) -> tuple[dict[str, Any], list[str]]:
    """Every score, and the translations. An engine that only translates gets no perplexity."""
    hypotheses = model.best_translations(corpus.sources, **search_options)
    scores = translation_scores(hypotheses, corpus.targets, model.recipe.target_language)
    return scores | {"perplexity": perplexity(model, corpus) if hasattr(model, "score") else None}, hypotheses
