"""usage: zoo presets [--json]

Lists the presets, with their size, weights and scores."""

import json
from typing import Any

from absl import flags

from zoo.catalog.listing import list_presets
from zoo.cli.shared import print_table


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
    print_table(("preset", "size", "weights", "BLEU"), rows)


def _scores(about: dict[str, Any]) -> str:
    ours = [f"{scores['bleu']:.1f} {corpus}" for corpus, scores in about["scores"].items() if "bleu" in scores]
    papers = [f"(paper: {scores['paper_bleu']} {corpus})" for corpus, scores in about["published"].items()]
    return ", ".join(ours + papers)
