"""A test set, and the scores of a file of hypotheses on it."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

from zoo.corpora.corpus import Corpus, holds_trees
from zoo.corpora.files import existing_file
from zoo.corpora.formats.aligned import read_segments
from zoo.corpora.reading import Reading
from zoo.corpora.tokenised_text import warn_if_preprocessed
from zoo.corpora.treebank import read_hypotheses
from zoo.languages import language_code
from zoo.metrics.bleu import translation_scores
from zoo.metrics.brackets import Rules, bracket_scores
from zoo.settings.recipe import Recipe
from zoo.trees import Tree


class HeldOutSet(NamedTuple):
    """A corpus to score on, and the language of its targets."""

    corpus: Corpus
    language: str

    @classmethod
    def read(cls, files: list[Path], reading: Reading, recipe: Recipe | None, language: str | None) -> "HeldOutSet":
        """The sides are those that `reading` names, else the model's; without either, `language` is the target."""
        if recipe is not None:
            reading = reading.for_recipe(recipe)
        elif not reading.languages:
            target = language or "de"
            reading = dataclasses.replace(reading, languages=("de" if target == "en" else "en", target))
        own = reading.languages[1] if reading.languages else (recipe or Recipe()).target_language
        return cls(Corpus.read(files, reading), language or language_code(own))

    @property
    def holds_trees(self) -> bool:
        return holds_trees(self.corpus.targets[0])

    def score_file(self, path: Path, rules: Rules | None, encoding: str | None) -> tuple[dict[str, Any], list[str]]:
        """Every score that needs no model, and the file's hypotheses."""
        targets = self.corpus.targets
        if self.holds_trees:
            trees = read_hypotheses(path, len(targets), encoding)
            scores = bracket_scores(trees, [Tree.from_string(tree) for tree in targets], rules)
            lines = [str(tree or "") for tree in trees]
        else:
            lines = list(read_segments(existing_file(path), encoding))
            while len(lines) > len(targets) and not lines[-1]:
                lines.pop()
            warn_if_preprocessed(lines, str(path))
            scores = translation_scores(lines, targets, self.language)
        return scores | {"perplexity": None}, lines
