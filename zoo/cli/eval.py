"""usage: zoo eval --preset=NAME --test=CORPUS [--json]

Scores a preset, or with --hypotheses a file of its output. Translations get sacreBLEU, chrF, the paper's BLEU
and perplexity; trees get EVALB's bracket scores. A CORPUS is one file of pairs, SOURCE,TARGET, or a treebank."""

import contextlib
import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

from absl import flags

from zoo.cli.score_tables import print_scores
from zoo.cli.shared import (
    define_engine_flags,
    define_preset_flags,
    define_reading_flags,
    define_search_flags,
    load_engine,
    reading_options,
    search_options,
)
from zoo.cli.streaming import open_output
from zoo.data import Corpus, named
from zoo.data.corpus import corpus_files, holds_trees
from zoo.data.files import existing_file
from zoo.data.formats.aligned import read_segments
from zoo.data.formats.sides import language_code
from zoo.data.lines import read_lines
from zoo.data.preprocessed import warn_if_preprocessed
from zoo.data.treebank import read_hypotheses
from zoo.errors import ConfigError
from zoo.evaluation.scoring import evaluate
from zoo.messages import say
from zoo.metrics.bleu import paired_bootstrap, translation_scores
from zoo.metrics.brackets import Rules, bracket_scores
from zoo.trees import Tree


def define_flags(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, default=None, flag_values=values)
    define_preset_flags(values)
    text("test", help="The corpus to score on.")
    text("dataset", help="Scores on a named dataset's test set instead.")
    text("hypotheses", help="Scores this file of translations or trees, one a line, and needs no preset.")
    define_reading_flags(values)
    text("target_language", help="Whose rules tokenise the paper's BLEU; by default the target's, else de.")
    text("evalb_params", help="An EVALB parameter file, in place of the rules of COLLINS.prm.")
    text("baseline", help="A preset to compare with, by sacreBLEU's paired bootstrap.")
    text("output", help="Also writes the translations or trees to this file.")
    flags.DEFINE_bool("json", False, "Prints one JSON object.", flag_values=values)
    define_search_flags(values)
    define_engine_flags(values)


def run(values: flags.FlagValues) -> None:
    if bool(values.test) == bool(values.dataset):
        raise ConfigError("Give one of --test and --dataset.")
    if bool(values.preset) == bool(values.hypotheses):
        raise ConfigError("Give one of --preset and --hypotheses.")
    files = corpus_files(values.test) if values.test else named.fetch(values.dataset, "test")[0]
    given = [existing_file(values.hypotheses, or_folder=True)] if values.hypotheses else []
    rules = values.evalb_params and Rules.from_lines(
        read_lines(existing_file(values.evalb_params)), values.evalb_params
    )
    with open_output(values.output, files + given) if values.output else contextlib.nullcontext() as output:
        engine = values.preset and load_engine(values.preset, values, values.source_prefix)
        corpus, language = _test_set(values, files, engine)
        trees = holds_trees(corpus.targets[0])
        if values.baseline if trees else rules:
            raise ConfigError("--baseline compares translations." if trees else "--evalb_params applies to trees.")
        baseline = values.baseline and load_engine(values.baseline, values)
        if engine:
            engine.recipe = engine.recipe.replace(target_language=language)
            say(f"{'Parsing' if trees else 'Translating'} {len(corpus.sources):,} lines.")
            scores, hypotheses = evaluate(engine, corpus, rules=rules, **search_options(values))
        else:
            scores, hypotheses = _score_file(given[0], corpus, language, rules, values.encoding)
        if output:
            output.writelines(f"{line}\n".encode() for line in hypotheses)
    if baseline:
        others = baseline.best_translations(corpus.sources, **search_options(values))
        scores["baseline"] = {"preset": values.baseline, **paired_bootstrap(hypotheses, others, corpus.targets)}
    if values.json:
        print(json.dumps(scores))
    else:
        print_scores(scores)


def _test_set(values: flags.FlagValues, files: list[Path], engine: Any) -> tuple[Corpus, str]:
    """The corpus, and its target language."""
    reading = reading_options(values)
    if values.dataset:
        reading = dataclasses.replace(reading, languages=tuple(named.languages(values.dataset).values()))  # type: ignore[arg-type]
    if engine:
        reading = reading.for_recipe(engine.recipe)
    elif not reading.languages:
        target = values.target_language or "de"
        reading = dataclasses.replace(reading, languages=("de" if target == "en" else "en", target))
    language = reading.languages[1] if reading.languages else engine.recipe.target_language
    return Corpus.read(files, reading), values.target_language or language_code(language)


def _score_file(
    path: Path, corpus: Corpus, language: str, rules: Rules | None, encoding: str | None
) -> tuple[dict[str, Any], list[str]]:
    if holds_trees(corpus.targets[0]):
        trees = read_hypotheses(path, len(corpus.targets), encoding)
        scores = bracket_scores(trees, [Tree.from_string(tree) for tree in corpus.targets], rules)
        lines = [str(tree or "") for tree in trees]
    else:
        lines = list(read_segments(existing_file(path), encoding))
        while len(lines) > len(corpus.targets) and not lines[-1]:
            lines.pop()
        warn_if_preprocessed(lines, str(path))
        scores = translation_scores(lines, corpus.targets, language)
    return scores | {"perplexity": None}, lines
