"""usage: zoo inspect CORPUS [--test=CORPUS] [--json]

Reports a corpus's pairs and lengths, its empty, repeated, untranslated and badly proportioned pairs,
and how much of a test set it holds."""

import itertools
import json
from typing import Any

from absl import flags

from zoo.cli.flags import define_reading_flags, reading_options
from zoo.cli.tables import print_table
from zoo.corpora.corpus import Corpus, holds_trees, stream_pairs
from zoo.errors import ConfigError
from zoo.inspection.corpus_report import corpus_report

_FAULTS = {
    "empty": "with an empty side",
    "duplicates": "duplicates",
    "untranslated": "untranslated",
    "disproportionate": "badly proportioned",
}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("test", None, "A test set, whose sentences are looked for in the corpus.", flag_values=values)
    flags.DEFINE_bool("json", False, "Prints one JSON object.", flag_values=values)
    define_reading_flags(values)


def run(values: flags.FlagValues, *corpora: str) -> None:
    if len(corpora) != 1:
        raise ConfigError("Give one corpus: a file, or SOURCE,TARGET with no space.")
    reading = reading_options(values)
    test = Corpus.read(values.test, reading) if values.test else None
    pairs = stream_pairs(corpora[0], reading)
    first = next(pairs)
    report = {"first_pair": first} | corpus_report(itertools.chain([first], pairs), test, trees=holds_trees(first[1]))
    if values.json:
        print(json.dumps(report))
    else:
        print_table(("what", "value"), _rows(report))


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
    return rows


def _shown(text: str) -> str:
    """A corpus's control characters must not reach the terminal."""
    return "".join(character if character.isprintable() else " " for character in text[:80])
