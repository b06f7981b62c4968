"""usage: zoo presets [--json]

Lists the presets, with their size, weights and scores."""

import json
from typing import Any

from absl import flags

from zoo.catalog.listing import list_presets
from zoo.cli.tables import print_table

_HEADLINES = {"bleu": "BLEU", "paper_bleu": "BLEU", "f1": "F1"}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("json", False, "Prints one JSON object, with descriptions.", flag_values=values)


def run(values: flags.FlagValues) -> None:
    presets = list_presets()
    if values.json:
        print(json.dumps(presets))
        return
    rows = [
        (name, f"{about['parameters'] / 1e6:.1f}M", about["weights"], _scores(about)) for name, about in presets.items()
    ]
    print_table(("preset", "size", "weights", "scores"), rows)


def _scores(about: dict[str, Any]) -> str:
    def headlines(corpora: dict[str, Any]) -> list[str]:
        return [
            f"{label} {scores[key]:.1f} on {corpus}"
            for corpus, scores in corpora.items()
            for key, label in _HEADLINES.items()
            if key in scores
        ]

    return ", ".join(headlines(about["scores"]) + [f"(paper: {score})" for score in headlines(about["published"])])
