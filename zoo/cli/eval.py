"""usage: zoo eval --preset=NAME --test=CORPUS [--metrics=bleu,chrf++,ter] [--json]
       zoo eval --hypotheses=FILE [--hypotheses=FILE ...] --reference=FILE

Scores presets, or files of their output. Several go into one table, and each is compared with the first.
By default translations get sacreBLEU, chrF, the paper's BLEU and perplexity; trees get EVALB's bracket scores;
a language model gets its perplexity.
A CORPUS is one file of pairs, SOURCE,TARGET, a treebank, or for a language model a file of text."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import IO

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
from zoo.cli.metric_flags import chosen_metrics, define_metric_flags
from zoo.cli.score_tables import print_comparison, print_scores
from zoo.cli.streaming import open_output
from zoo.corpora.corpus import Corpus, corpus_files
from zoo.corpora.files import existing_file
from zoo.corpora.lines import read_lines
from zoo.corpora.outputs import check_output, output_file, refuse_to_replace
from zoo.corpora.reading import Reading
from zoo.datasets import named
from zoo.errors import ConfigError
from zoo.evaluation.held_out import HeldOutSet
from zoo.evaluation.segments import segment_rows
from zoo.evaluation.systems import System, score_language_models, score_texts, score_trees
from zoo.metrics.base import Metric, References
from zoo.metrics.bleu_tokenisers import choose_tokeniser
from zoo.metrics.brackets import Rules
from zoo.metrics.names import TASK_METRICS, as_metrics
from zoo.metrics.scorer import Scorer
from zoo.text.glossary import as_glossary

_FOR_TEXT = ("baseline", "baseline_hypotheses", "reference", "tokenize", "glossary", "mbr", "metrics", "segments")


def define_flags(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, default=None, flag_values=values)
    texts = functools.partial(flags.DEFINE_multi_string, default=[], flag_values=values)
    define_preset_flags(values, several=True)
    texts("hypotheses", help="A file of a system's translations or trees, one a line. May be repeated.")
    text("test", help="The corpus to score on.")
    text("dataset", help="Scores on a named dataset's test set instead.")
    texts("reference", help="A file of references, one a line, beside those of --test or alone. May be repeated.")
    define_metric_flags(values, "What to score by.")
    text("segments", help="Also writes each line's scores to this TSV file.")
    define_reading_flags(values)
    text("source_language", help="That of a multilingual model; by default the first of --languages.")
    text(
        "target_language",
        help="Likewise. It also picks BLEU's tokeniser; by default the preset's or the file's, else de.",
    )
    text("tokenize", help="One of sacreBLEU's tokenisers, such as 13a, intl, zh or char, in place of the language's.")
    text("evalb_params", help="An EVALB parameter file, in place of the rules of COLLINS.prm.")
    text("baseline", help="A preset to compare with, by a paired bootstrap.")
    text("baseline_hypotheses", help="Another system's file of translations to compare with, likewise.")
    text("output", help="Also writes the translations or trees to this file.")
    define_overwrite_flag(values)
    flags.DEFINE_bool("json", False, "Prints one JSON object.", flag_values=values)
    define_search_flags(values)
    define_steering_flags(values)
    define_engine_flags(values)


def run(values: flags.FlagValues) -> None:
    _check_flags(values)
    files = corpus_files(values.test) if values.test else []
    reading = reading_options(values)
    if values.dataset:
        files, pair = named.fetch(values.dataset, "test")[0], named.languages(values.dataset)
        reading = dataclasses.replace(reading, languages=(pair["source_language"], pair["target_language"]))
    others = filter(None, [*values.hypotheses, values.baseline_hypotheses, values.glossary, *values.reference])
    inputs = files + [existing_file(name, or_folder=True) for name in others]
    parameters = values.evalb_params
    rules = Rules.from_lines(read_lines(existing_file(parameters)), parameters) if parameters else None

    with contextlib.ExitStack() as stack:
        output = stack.enter_context(open_output(values, inputs)) if values.output else None
        segments = stack.enter_context(_open_segments(values, inputs)) if values.segments else None
        metrics = chosen_metrics(values)
        systems = _load_systems(values, _languages(values, reading))
        model = systems[0].model
        if model and model.recipe.task == "language_modelling":
            _refuse_flags(values, *_FOR_TEXT, "hypotheses", "output", "beam_size", "length_penalty", "evalb_params")
            score_language_models(systems, Corpus.read(files, reading.for_recipe(model.recipe)))
        elif (test := _read_test(values, files, reading, systems[0])).holds_trees:
            _refuse_flags(values, *_FOR_TEXT)
            score_trees(systems, test, rules)
        else:
            systems = _score_texts(values, systems, test, reading, metrics, segments)
        _write(output, (f"{line}\n" for line in systems[-1].hypotheses))
    _report(values, systems)


def _check_flags(values: flags.FlagValues) -> None:
    if values.test and values.dataset:
        raise ConfigError("Give --test or --dataset, not both.")
    if not (values.preset or values.hypotheses):
        raise ConfigError("Give --preset or --hypotheses, to say what to score.")
    for flag in ("hypotheses", "reference"):
        if any("," in name and not Path(name).expanduser().exists() for name in getattr(values, flag)):
            raise ConfigError(f"--{flag} takes one file. For several, repeat it: --{flag}=A --{flag}=B.")
    if not (values.test or values.dataset):
        for name in ("preset", "baseline", "glossary"):
            if values[name].value:
                raise ConfigError(f"--{name} needs the sources too; give --test=SOURCE,TARGET or --dataset.")
        if not values.reference:
            raise ConfigError("Give --reference, --test or --dataset, to score the hypotheses against.")
    if values.baseline and values.baseline_hypotheses:
        raise ConfigError("Give --baseline or --baseline_hypotheses, not both.")
    if not values.preset and (values.ensemble or values.mbr is not None):
        raise ConfigError("--ensemble and --mbr need --preset.")
    if len(values.preset) > 1 and values.ensemble:
        raise ConfigError("--ensemble joins one --preset, but there are several.")
    if len(values.preset) + len(values.hypotheses) > 1 and values.output:
        raise ConfigError("--output holds one system's lines. For those of several, give --segments.")
    choose_tokeniser("und", values.tokenize)


def _refuse_flags(values: flags.FlagValues, *names: str) -> None:
    for name in names:
        if values[name].value:
            raise ConfigError(f"--{name} is for translations.")


def _open_segments(values: flags.FlagValues, inputs: list[Path]) -> contextlib.AbstractContextManager[IO[bytes]]:
    path = Path(values.segments).expanduser()
    check_output(path, inputs)
    if values.output and path.resolve() == Path(values.output).expanduser().resolve():
        raise ConfigError(f"--segments and --output are both {path}.")
    if not values.overwrite:
        refuse_to_replace(path)
    return output_file(path)


def _write(file: IO[bytes] | None, lines: Iterable[str]) -> None:
    if file:
        file.writelines(line.encode(errors="surrogateescape") for line in lines)


def _languages(values: flags.FlagValues, reading: Reading) -> Languages:
    source, target = reading.languages or (None, None)
    return values.source_language or source, values.target_language or target


def _load_systems(values: flags.FlagValues, languages: Languages) -> list[System]:
    """The presets, and then the files."""
    load = functools.partial(load_to_score, values=values, languages=languages, **wording_options(values))
    options = search_options(values) | steering_options(values)
    systems = [System(preset, with_ensemble(values, load, preset), options) for preset in values.preset]
    for system in systems:
        require_task(system.model, system.name, *TASK_METRICS)
        _require_same_task(systems[0], system)
    return systems + [System(name) for name in values.hypotheses]


def _require_same_task(first: System, other: System) -> None:
    if first.model and first.model.recipe.task != other.model.recipe.task:
        kinds = f"{first.name} is {first.model.recipe.kind} and {other.name} is {other.model.recipe.kind}"
        raise ConfigError(f"{kinds}, so their scores do not compare.")


def _read_test(values: flags.FlagValues, files: list[Path], reading: Reading, first: System) -> HeldOutSet:
    if files:
        return HeldOutSet.read(files, reading, first.model, values.target_language)
    return HeldOutSet.of_references(existing_file(values.reference[0]), reading, values.target_language)


def _score_texts(
    values: flags.FlagValues,
    systems: list[System],
    test: HeldOutSet,
    reading: Reading,
    metrics: list[Metric],
    segments: IO[bytes] | None,
) -> list[System]:
    """Gives the systems, with any baseline before them."""
    if values.evalb_params:
        raise ConfigError("--evalb_params applies to trees.")
    model, languages, sources = systems[0].model, _languages(values, reading), test.corpus.sources
    further = [test.translations(Path(name), "ref") for name in values.reference[0 if sources else 1 :]]
    references = References([test.corpus.targets, *further], test.language, sources or None, values.tokenize)
    scorer = Scorer(references, metrics or as_metrics(TASK_METRICS[model.recipe.task if model else "translation"]))
    if values.baseline:
        rival = System(values.baseline, load_to_score(values.baseline, values, languages), search_options(values))
        require_task(rival.model, rival.name, *TASK_METRICS.keys() - {"parsing", "language_modelling"})
        systems = [rival, *systems]
    elif values.baseline_hypotheses:
        systems = [System(values.baseline_hypotheses), *systems]
    source_language = (
        model.recipe.source_language if model else languages[0] or ("de" if test.language == "en" else "en")
    )
    glossary = as_glossary(values.glossary, source_language, test.language) if values.glossary else None
    scored = score_texts(systems, test, scorer, glossary)
    rows = [(system.name, system.hypotheses, scores) for system, scores in zip(systems, scored, strict=True)]
    _write(segments, segment_rows(references, rows))
    return systems


def _report(values: flags.FlagValues, systems: list[System]) -> None:
    if values.json and len(values.preset) + len(values.hypotheses) == 1:
        print(json.dumps(systems[-1].report))
    elif values.json:
        print(json.dumps({"systems": [{"name": system.name} | system.report for system in systems]}))
    elif len(systems) == 1:
        print_scores(systems[0].report)
    else:
        print_comparison([(system.name, system.report) for system in systems])
