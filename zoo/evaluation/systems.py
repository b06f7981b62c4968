"""Scores several systems on one test set. A system is a model, or a file of some model's output."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo.corpora.corpus import Corpus
from zoo.corpora.files import existing_file
from zoo.evaluation.held_out import HeldOutSet
from zoo.evaluation.scoring import hypotheses_and_perplexity, perplexity, term_use
from zoo.messages import say
from zoo.metrics.brackets import Rules, parser_scores
from zoo.metrics.scorer import Report, Scored, Scorer
from zoo.text.glossary import Glossary


@dataclasses.dataclass
class System:
    """Without a model, its name is that of its file. Scoring fills in the last two fields."""

    name: str
    model: Any = None
    search_options: dict[str, Any] = dataclasses.field(default_factory=dict)
    hypotheses: list[str] = dataclasses.field(default_factory=list)
    report: Report = dataclasses.field(default_factory=dict)

    def run(self, corpus: Corpus) -> float | None:
        """Has any model write its hypotheses, and gives its perplexity."""
        if self.model is None:
            return None
        say(f"Running {self.name} on {len(corpus.sources):,} lines.")
        self.hypotheses, surprise = hypotheses_and_perplexity(self.model, corpus, **self.search_options)
        return surprise


def score_texts(systems: Sequence[System], test: HeldOutSet, scorer: Scorer, glossary: Glossary | None) -> list[Scored]:
    """Each system after the first is also compared with the first."""
    for system in systems:  # a bad file is refused before any search takes its minutes
        if system.model is None:
            system.hypotheses = test.translations(Path(system.name), "hyp")
    baseline = {"hypotheses" if systems[0].model is None else "preset": systems[0].name}
    scored = []
    for system in systems:
        surprise = system.run(test.corpus)
        scored.append(scorer(system.hypotheses))
        system.report = scored[-1].report() | {"perplexity": surprise}
        if glossary is not None:
            system.report |= term_use(glossary, test.corpus.sources, system.hypotheses)
        if system is not systems[0]:
            system.report["baseline"] = baseline | scored[-1].compared_with(scored[0])
    return scored


def score_trees(systems: Sequence[System], test: HeldOutSet, rules: Rules | None) -> None:
    for system in systems:
        surprise = system.run(test.corpus)
        if system.model is None:
            scores, system.hypotheses = test.score_trees(existing_file(system.name, or_folder=True), rules)
        else:
            scores = parser_scores(system.hypotheses, test.corpus.targets, rules)
        system.report = scores | {"perplexity": surprise}


def score_language_models(systems: Sequence[System], texts: Corpus) -> None:
    say(f"Scoring {len(texts.targets):,} texts.")
    for system in systems:
        system.report = {"perplexity": perplexity(system.model, texts)}
