"""usage: zoo eval --preset=NAME --test=CORPUS [--json]

Scores a preset, or with --hypotheses a file of its output. Translations get sacreBLEU, chrF, the paper's BLEU
and perplexity; trees get EVALB's bracket scores. A CORPUS is one file of pairs, SOURCE,TARGET, or a treebank."""

import contextlib
import dataclasses
import functools
import json

from absl import flags

from zoo.cli.flags import (
    define_engine_flags,
    define_preset_flags,
    define_reading_flags,
    define_search_flags,
    reading_options,
    search_options,
)
from zoo.cli.loading import load_translator
from zoo.cli.score_tables import print_scores
from zoo.cli.streaming import open_output
from zoo.corpora.corpus import corpus_files
from zoo.corpora.files import existing_file
from zoo.corpora.lines import read_lines
from zoo.datasets import named
from zoo.errors import ConfigError
from zoo.evaluation.held_out import HeldOutSet
from zoo.evaluation.scoring import against_baseline, evaluate
from zoo.messages import say
from zoo.metrics.brackets import Rules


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
    reading = reading_options(values)
    if values.dataset:
        languages = named.languages(values.dataset)
        reading = dataclasses.replace(reading, languages=(languages["source_language"], languages["target_language"]))

    with open_output(values.output, files + given) if values.output else contextlib.nullcontext() as output:
        model = load_translator(values.preset, values, values.source_prefix) if values.preset else None
        test = HeldOutSet.read(files, reading, model.recipe if model else None, values.target_language)
        if test.holds_trees and values.baseline:
            raise ConfigError("--baseline compares translations.")
        if rules and not test.holds_trees:
            raise ConfigError("--evalb_params applies to trees.")
        baseline = load_translator(values.baseline, values) if values.baseline else None
        if model:
            say(f"{'Parsing' if test.holds_trees else 'Translating'} {len(test.corpus.sources):,} lines.")
            scores, hypotheses = evaluate(
                model, test.corpus, language=test.language, rules=rules, **search_options(values)
            )
        else:
            scores, hypotheses = test.score_file(given[0], rules, values.encoding)
        if output:
            output.writelines(f"{line}\n".encode() for line in hypotheses)
    if baseline:
        comparison = against_baseline(hypotheses, baseline, test.corpus, **search_options(values))
        scores["baseline"] = {"preset": values.baseline, **comparison}
    if values.json:
        print(json.dumps(scores))
    else:
        print_scores(scores)
