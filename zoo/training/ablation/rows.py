"""The rows of Table 3, scaled to a preset."""

import dataclasses
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo.errors import ConfigError
from zoo.settings.architecture import Architecture
from zoo.settings.base import nearest
from zoo.settings.recipe import Recipe

_LARGEST_RATE = 0.9


@dataclasses.dataclass(frozen=True)
class Row:
    """A row as the paper prints it: its changes to the base model, its dev scores and its size."""

    group: str
    changes: dict[str, Any]
    perplexity: float
    bleu: float
    millions: int

    def scaled(self, architecture: Architecture, recipe: Recipe) -> dict[str, Any]:
        """The changes that stand to these settings as the paper's stand to its base model."""
        ours, papers = _settings(architecture, recipe), _settings(Architecture(), Recipe())
        changes = dict(self.changes)
        for key, value in self.changes.items():
            if isinstance(value, int):
                changes[key] = max(1, round(value * ours[key] / papers[key]))
            elif isinstance(value, float) and ours[key]:  # a rate of 0 has no ratio, so the paper's stands
                changes[key] = min(round(value * ours[key] / papers[key], 6), _LARGEST_RATE)
        width, heads = (changes.get(key, ours[key]) for key in ("hidden_dim", "num_heads"))
        if {"hidden_dim", "num_heads"} & set(changes):  # the heads always share out the width
            if width % heads or architecture.key_dim or architecture.value_dim:
                changes |= dict.fromkeys(("key_dim", "value_dim"), max(1, width // heads))
            if architecture.num_key_value_heads:
                changes["num_key_value_heads"] = math.gcd(heads, architecture.num_key_value_heads)
        given = architecture.get_config() | recipe.get_config()
        return {key: value for key, value in changes.items() if value != given[key]}


def _settings(architecture: Architecture, recipe: Recipe) -> dict[str, Any]:
    return architecture.get_config() | architecture.encoder._asdict() | recipe.get_config()


def choose_rows(groups: Sequence[str] | None) -> list[Row]:
    """The rows of these groups, or of all. The base row is always there, to compare with."""
    rows = [Row(**row) for row in json.loads(Path(__file__).with_name("table3.json").read_bytes())]
    known = {row.group.lower(): row.group for row in rows}
    for group in groups or ():
        if group.lower() not in known:
            raise ConfigError(f"Table 3 has no rows {group!r}. {nearest(group, known.values())}")
    chosen = {"base", *(group.lower() for group in groups or known)}
    return [row for row in rows if row.group.lower() in chosen]


def describe(changes: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in changes.items())
