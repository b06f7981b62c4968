"""A model's scores on a corpus."""

import collections
from collections.abc import Sequence
from typing import Any

from zoo.corpora.corpus import Corpus
from zoo.errors import ConfigError
from zoo.languages import language_code
from zoo.metrics.base import Metric, References
from zoo.metrics.perplexity import perplexity_of
from zoo.metrics.scorer import Scorer
from zoo.text.glossary import Glossary
from zoo.text.stretches import runs_spelt_as
from zoo.text.terms import COMPOUND


def perplexity(model: Any, corpus: Corpus, **languages: str | None) -> float:
    """Per piece, end tokens included, without smoothing."""
    from zoo.decoding.directions import directed  # it loads Keras, which scoring a file does without

    if model.recipe.task == "language_modelling":
        return model.perplexity(corpus.targets)
    direction = languages.get("source_language"), languages.get("target_language")
    preprocessor, _ = directed(model.preprocessor, model.recipe, *direction)
    tokens = sum(map(len, preprocessor.encode_pairs(*corpus)[1]))
    return perplexity_of(model.score(*corpus, **languages).sum() / tokens)


def hypotheses_and_perplexity(
    model: Any, corpus: Corpus, *, in_training: bool = False, **search_options: Any
) -> tuple[list[str], float | None]:
    """Perplexity is left to Keras, whose weights are exact. A language model has no hypotheses."""
    if model.recipe.task == "language_modelling":
        return [], perplexity(model, corpus)
    model.check_search(corpus.sources, **search_options)  # so that too much work of either kind is refused at once
    languages = {key: value for key, value in search_options.items() if key.endswith("_language")}
    # For speech it would double the time, and it needs the language.
    has_perplexity = model.runs_on_keras and (in_training or model.recipe.task != "transcription")
    surprise = perplexity(model, corpus, **languages) if has_perplexity else None
    return model.best_translations(corpus.sources, **search_options), surprise


def evaluate(model: Any, corpus: Corpus, metrics: Sequence[Metric], **search_options: Any) -> dict[str, float]:
    """The metrics' scores in their order, and then the perplexity."""
    language = language_code(search_options.get("target_language") or model.recipe.target_language)
    scorer = Scorer(References([corpus.targets], language, corpus.sources), metrics)
    hypotheses, surprise = hypotheses_and_perplexity(model, corpus, in_training=True, **search_options)
    scores = (scorer(hypotheses).values() if metrics else {}) | {"perplexity": surprise}
    if lacking := [key for key, value in scores.items() if value is None]:
        raise ConfigError(f"{lacking[0]} cannot be measured for this model in {language!r}; choose other --metrics.")
    return {key: value for key, value in scores.items() if value is not None}


def term_use(glossary: Glossary, sources: Sequence[str], hypotheses: Sequence[str]) -> dict[str, float | None]:
    """How many terms the sources have, and the percentage that their translations have at the start of a word."""
    wanted = used = 0
    for source, hypothesis in zip(sources, hypotheses, strict=True):
        for target, count in collections.Counter(term.target for term in glossary.find(source)).items():
            wanted += count
            used += min(count, len(runs_spelt_as(target, hypothesis, ending=COMPOUND)))
    return {"terms": wanted, "term_use": 100 * used / wanted if wanted else None}
