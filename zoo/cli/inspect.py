"""usage: zoo inspect CORPUS [--test=CORPUS] [--output=CORPUS [--preset=NAME]] [--json]

Reports a corpus's pairs and lengths, its empty, repeated, untranslated and badly proportioned pairs,
and how much of a test set it holds. With --output it also writes the corpus without those pairs.
A --preset also judges which pairs are misaligned: a translator in its own languages, or an encoder such as
minilm_multi in any two that it knows."""

import dataclasses
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import flags

from zoo.cli.flags import (
    define_engine_flags,
    define_overwrite_flag,
    define_preset_flags,
    define_reading_flags,
    reading_options,
    wording_options,
)
from zoo.cli.loading import load_to_score, require_task
from zoo.cli.tables import print_table
from zoo.corpora.corpus import Corpus, corpus_files, holds_trees, stream_pairs
from zoo.corpora.outputs import refuse_to_replace
from zoo.corpora.reading import Pair
from zoo.corpora.writing import output_files, write_pairs
from zoo.errors import ConfigError, CorpusError
from zoo.inspection.cleaning import choose
from zoo.inspection.corpus_report import corpus_report

_FAULTS = {
    "empty": "with an empty side",
    "duplicates": "duplicates",
    "untranslated": "untranslated",
    "disproportionate": "badly proportioned",
}
_REASONS = _FAULTS | {
    "in_test": "with a test sentence",
    "too_long": "too long for the model",
    "unlikely": "least likely",
}
_DEFAULT_SHARE = 0.1


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("test", None, "A test set, whose sentences are looked for in the corpus.", flag_values=values)
    flags.DEFINE_bool("json", False, "Prints one JSON object.", flag_values=values)
    define_reading_flags(values)
    about = "Writes the pairs without faults to a .tsv or .jsonl file, or to SOURCE,TARGET."
    flags.DEFINE_string("output", None, about, flag_values=values)
    define_overwrite_flag(values)
    define_preset_flags(values)
    about = (
        f"With --preset, the share of the rest that it finds least likely is dropped too; by default {_DEFAULT_SHARE}."
    )
    flags.DEFINE_float("drop", None, about, flag_values=values)
    define_engine_flags(values)


def run(values: flags.FlagValues, *corpora: str) -> None:
    if len(corpora) != 1:
        raise ConfigError("Give one corpus: a file, or SOURCE,TARGET with no space.")
    if (values.preset and not values.output) or (values.drop is not None and not values.preset):
        raise ConfigError("--drop needs --preset, and --preset needs --output.")
    if not 0 <= (share := _DEFAULT_SHARE if values.drop is None else values.drop) < 1:
        raise ConfigError(f"--drop is a share, at least 0 and below 1, but is {share}.")
    reading, files = reading_options(values), corpus_files(corpora[0])
    outputs = _outputs(values, files) if values.output else []
    model = None
    if values.preset:
        model = load_to_score(values.preset, values, reading.languages or (None, None), **wording_options(values))
        require_task(model, values.preset, "translation", "parsing", "embedding")
        reading = reading.for_recipe(model.recipe)

    test = Corpus.read(values.test, reading) if values.test else None
    pairs = stream_pairs(files, reading)
    first = next(pairs)
    if outputs and holds_trees(first[1]):
        raise ConfigError("--output writes pairs of sentences, and no trees.")
    report, faults = corpus_report(itertools.chain([first], pairs), test, trees=holds_trees(first[1]))
    report = {"first_pair": first} | report
    if outputs:

        def again() -> Iterator[Pair]:
            return stream_pairs(files, dataclasses.replace(reading, quiet=True))

        is_kept, dropped = choose(again, faults, model, share)
        write_pairs(outputs, itertools.compress(again(), is_kept))
        report |= {"dropped": dropped, "kept": int(is_kept.sum())}
    if values.json:
        print(json.dumps(report))
    else:
        print_table(("what", "value"), _rows(report))


def _outputs(values: flags.FlagValues, files: list[Path]) -> list[Path]:
    outputs = output_files(values.output, files + (corpus_files(values.test) if values.test else []))
    if not all(path.is_file() for path in files):
        raise CorpusError("--output needs files that can be read more than once, and no pipe or folder.")
    if not values.overwrite:
        for path in outputs:
            refuse_to_replace(path)
    return outputs


def _rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    rows = [("pairs", f"{report['pairs']:,}")]
    rows += [
        (f"first {side}", _shown(text)) for side, text in zip(("source", "target"), report["first_pair"], strict=True)
    ]
    for side in ("source", "target"):
        if lengths := report.get(f"{side}_words"):
            rows.append(
                (f"{side} words", "mean {mean:.1f}, median {median}, 99% within {p99}, most {max}".format(**lengths))
            )
    for key, label in _FAULTS.items():
        examples = ", ".join(map(str, report["examples"][key]))
        rows.append((label, f"{report[key]:,}" + (f" (first at pair {examples})" if examples else "")))
    if overlap := report.get("overlap"):
        for part in ("sources", "targets", "pairs"):
            rows.append((f"overlap: test {part} found", f"{overlap[part]:,} of {overlap['test_pairs']:,}"))
    if "kept" in report:
        rows += [(f"dropped: {_REASONS[reason]}", f"{count:,}") for reason, count in report["dropped"].items()]
        rows.append(("kept", f"{report['kept']:,}"))
    return rows


def _shown(text: str) -> str:
    """A corpus's control characters must not reach the terminal."""
    return "".join(character if character.isprintable() else " " for character in text[:80])
