"""usage: zoo eval --preset=NAME --test=CORPUS [--json]

Scores a preset, or with --hypotheses a file of its output. Translations get sacreBLEU, chrF, the paper's BLEU
and perplexity; trees get EVALB's bracket scores; a language model gets its perplexity.
A CORPUS is one file of pairs, SOURCE,TARGET, a treebank, or for a language model a file of text."""

import contextlib
import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

from absl import flags

from zoo.catalog.conversions import Languages
from zoo.cli.flags import (
    define_engine_flags,
    define_overwrite_flag,
    define_preset_flags,
    define_reading_flags,
    define_search_flags,
    define_steering_flags,
    reading_options,
    search_options,
    steering_options,
    wording_options,
)
from zoo.cli.loading import load_to_score, require_task, with_ensemble
from zoo.cli.score_tables import print_scores
from zoo.cli.streaming import open_output
from zoo.corpora.corpus import Corpus, corpus_files
from zoo.corpora.files import existing_file
from zoo.corpora.lines import read_lines
from zoo.datasets import named
from zoo.errors import ConfigError
from zoo.evaluation.held_out import HeldOutSet
from zoo.evaluation.scoring import evaluate, term_use
from zoo.messages import say
from zoo.metrics.bleu import References
from zoo.metrics.bleu_tokenisers import choose_tokeniser
from zoo.metrics.brackets import Rules
from zoo.text.glossary import as_glossary


def define_flags(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, default=None, flag_values=values)
    define_preset_flags(values)
    text("test", help="The corpus to score on.")
    text("dataset", help="Scores on a named dataset's test set instead.")
    text("hypotheses", help="Scores this file of translations or trees, one a line, and needs no preset.")
    define_reading_flags(values)
    text("source_language", help="That of a multilingual model; by default the first of --languages.")
    text(
        "target_language",
        help="Likewise. It also picks BLEU's tokeniser; by default the preset's or the file's, else de.",
    )
    text("tokenize", help="One of sacreBLEU's tokenisers, such as 13a, intl, zh or char, in place of the language's.")
    flags.DEFINE_multi_string("reference", [], "A file of further references. May be repeated.", flag_values=values)
    text("evalb_params", help="An EVALB parameter file, in place of the rules of COLLINS.prm.")
    text("baseline", help="A preset to compare with, by sacreBLEU's paired bootstrap.")
    text("baseline_hypotheses", help="Another system's file of translations to compare with, likewise.")
    text("output", help="Also writes the translations or trees to this file.")
    define_overwrite_flag(values)
    flags.DEFINE_bool("json", False, "Prints one JSON object.", flag_values=values)
    define_search_flags(values)
    define_steering_flags(values)
    define_engine_flags(values)


def run(values: flags.FlagValues) -> None:
    if bool(values.test) == bool(values.dataset):
        raise ConfigError("Give one of --test and --dataset.")
    if bool(values.preset) == bool(values.hypotheses):
        raise ConfigError("Give one of --preset and --hypotheses.")
    if values.baseline and values.baseline_hypotheses:
        raise ConfigError("Give --baseline or --baseline_hypotheses, not both.")
    if values.hypotheses and (values.ensemble or values.mbr is not None):
        raise ConfigError("--ensemble and --mbr need --preset.")
    choose_tokeniser("und", values.tokenize)
    files = corpus_files(values.test) if values.test else named.fetch(values.dataset, "test")[0]
    others = filter(None, [values.hypotheses, values.baseline_hypotheses, values.glossary, *values.reference])
    inputs = files + [existing_file(name, or_folder=True) for name in others]
    rules = values.evalb_params and Rules.from_lines(
        read_lines(existing_file(values.evalb_params)), values.evalb_params
    )
    reading = reading_options(values)
    if values.dataset:
        own = named.languages(values.dataset)
        reading = dataclasses.replace(reading, languages=(own["source_language"], own["target_language"]))
    source, target = reading.languages or (None, None)
    languages = values.source_language or source, values.target_language or target

    with open_output(values, inputs) if values.output else contextlib.nullcontext() as output:
        load = functools.partial(load_to_score, values=values, languages=languages, **wording_options(values))
        model = with_ensemble(values, load) if values.preset else None
        if model and model.recipe.task == "language_modelling":
            return _report(values, _score_texts(values, Corpus.read(files, reading.for_recipe(model.recipe)), model))
        if model:
            require_task(model, values.preset, "translation", "parsing")
        test = HeldOutSet.read(files, reading, model, values.target_language)
        if test.holds_trees:
            scores, hypotheses = _score_trees(values, test, model, rules)
        else:
            scores, hypotheses = _score_translations(values, test, model, languages)
        if output:
            output.writelines(f"{line}\n".encode() for line in hypotheses)
    _report(values, scores)


def _report(values: flags.FlagValues, scores: dict[str, Any]) -> None:
    if values.json:
        print(json.dumps(scores))
    else:
        print_scores(scores)


def _refuse_flags(values: flags.FlagValues, *names: str) -> None:
    for name in ("baseline", "baseline_hypotheses", "reference", "tokenize", "glossary", "mbr", *names):
        if values[name].value:
            raise ConfigError(f"--{name} is for translations.")


def _score_texts(values: flags.FlagValues, texts: Corpus, model: Any) -> dict[str, Any]:
    _refuse_flags(values, "output", "beam_size", "length_penalty", "evalb_params")
    say(f"Scoring {len(texts.targets):,} texts.")
    return evaluate(model, texts)[0]


def _score_trees(
    values: flags.FlagValues, test: HeldOutSet, model: Any, rules: Rules | None
) -> tuple[dict[str, Any], list[str]]:
    _refuse_flags(values)
    if model:
        say(f"Parsing {len(test.corpus.sources):,} lines.")
        return evaluate(model, test.corpus, rules=rules, **search_options(values))
    scores, hypotheses = test.score_trees(existing_file(values.hypotheses, or_folder=True), rules)
    return scores | {"perplexity": None}, hypotheses


def _score_translations(
    values: flags.FlagValues, test: HeldOutSet, model: Any, languages: Languages
) -> tuple[dict[str, Any], list[str]]:
    if values.evalb_params:
        raise ConfigError("--evalb_params applies to trees.")
    further = [test.translations(Path(name), "ref") for name in values.reference]
    references = References([test.corpus.targets, *further], test.language, values.tokenize)
    # Whatever can be refused is read before the search takes its minutes.
    rival = load_to_score(values.baseline, values, languages) if values.baseline else None
    if rival:
        require_task(rival, values.baseline, "translation")
    baseline = values.baseline_hypotheses and test.translations(Path(values.baseline_hypotheses), "hyp")
    source_language = (
        model.recipe.source_language if model else languages[0] or ("de" if test.language == "en" else "en")
    )
    glossary = as_glossary(values.glossary, source_language, test.language)
    if model:
        say(f"Translating {len(test.corpus.sources):,} lines.")
        options = search_options(values) | steering_options(values)
        scores, hypotheses = evaluate(model, test.corpus, references, **options)
    else:
        hypotheses = test.translations(Path(values.hypotheses), "hyp")
        scores = references.scores(hypotheses) | {"perplexity": None}
    if values.glossary:
        scores |= term_use(glossary, test.corpus.sources, hypotheses)
    if rival:
        baseline = rival.best_translations(test.corpus.sources, **search_options(values))
    if baseline:
        name = {"preset": values.baseline} if rival else {"hypotheses": values.baseline_hypotheses}
        scores["baseline"] = name | references.compare(hypotheses, baseline)
    return scores, hypotheses
