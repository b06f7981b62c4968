"""usage: zoo eval --preset=NAME --test=CORPUS [--json]

Scores a preset, or with --hypotheses a file of translations: sacreBLEU, chrF, the paper's BLEU and perplexity.
A CORPUS is one file of tab-separated pairs, or SOURCE,TARGET."""

import contextlib
import functools
import json
from typing import Any

from absl import flags

from zoo.cli.shared import (
    define_engine_flags,
    define_preset_flags,
    define_search_flags,
    load_engine,
    open_output,
    print_table,
    search_options,
)
from zoo.data import named, read_corpus
from zoo.data.corpus import corpus_files, existing_file
from zoo.data.lines import read_lines
from zoo.errors import ConfigError
from zoo.evaluation.scoring import evaluate
from zoo.messages import say
from zoo.metrics.bleu import paired_bootstrap, translation_scores

_LABELS = {
    "bleu": "BLEU (sacreBLEU)",
    "chrf": "chrF",
    "paper_bleu": "BLEU as in the paper (tokenised, compounds split)",
    "perplexity": "perplexity per piece",
    "exact_match": "lines exactly right, %",
}


def define_flags(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, default=None, flag_values=values)
    define_preset_flags(values)
    text("test", help="The corpus to score on.")
    text("dataset", help="Scores on a named dataset's test set instead.")
    text("hypotheses", help="Scores this file of translations, one a line, and needs no preset.")
    text(
        "target_language",
        help="Whose rules tokenise the paper's BLEU; by default the dataset's or the preset's, else de.",
    )
    text("baseline", help="A preset to compare with, by sacreBLEU's paired bootstrap.")
    text("output", help="Also writes the translations to this file.")
    flags.DEFINE_bool("json", False, "Prints one JSON object.", flag_values=values)
    define_search_flags(values)
    define_engine_flags(values)


def run(values: flags.FlagValues) -> None:
    if bool(values.test) == bool(values.dataset):
        raise ConfigError("Give one of --test and --dataset.")
    if bool(values.preset) == bool(values.hypotheses):
        raise ConfigError("Give one of --preset and --hypotheses.")
    files = corpus_files(values.test) if values.test else named.fetch(values.dataset, "test")[0]
    corpus, options = read_corpus(files), search_options(values)
    language = values.target_language or (values.dataset and named.languages(values.dataset)["target_language"])
    with open_output(values.output, files) if values.output else contextlib.nullcontext() as output:
        baseline = values.baseline and load_engine(values.baseline, values)
        if values.hypotheses:
            hypotheses = list(read_lines(existing_file(values.hypotheses)))
            scores = translation_scores(hypotheses, corpus.targets, language or "de") | {"perplexity": None}
        else:
            engine = load_engine(values.preset, values, values.source_prefix)
            engine.recipe = engine.recipe.replace(target_language=language or engine.recipe.target_language)
            say(f"Translating {len(corpus.sources):,} lines.")
            scores, hypotheses = evaluate(engine, corpus, **options)
        if output:
            output.writelines(f"{line}\n".encode() for line in hypotheses)
    if baseline:
        comparison = paired_bootstrap(hypotheses, baseline.best_translations(corpus.sources, **options), corpus.targets)
        scores["baseline"] = {"preset": values.baseline, **comparison}
    if values.json:
        print(json.dumps(scores))
    else:
        _print_scores(scores)


def _print_scores(scores: dict[str, Any]) -> None:
    rows = []
    for key, label in _LABELS.items():
        if scores[key] is not None:
            versus = scores.get("baseline", {}).get(key)
            extra = (
                [f"{versus['baseline']:.2f}", f"{versus['difference']:+.2f}", f"{versus['p_value']:.3f}"]
                if versus
                else []
            )
            rows.append([label, f"{scores[key]:.2f}", *extra])
    print_table(["score", "value", *(["baseline", "difference", "p"] if "baseline" in scores else [])], rows)
    print(f"signature: {scores['signature']}")
