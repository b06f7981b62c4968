"""Our rows beside the paper's, as a table and a chart."""

import dataclasses
import statistics
import warnings
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.errors import MissingExtraError, ZooWarning
from zoo.extras import require
from zoo.training.ablation.rows import Row, describe

HEADER = ("row", "change", "PPL", "BLEU", "size", "paper's change", "paper's PPL", "paper's BLEU", "paper's size")


@dataclasses.dataclass(frozen=True)
class Outcome:
    """A row, the changes that it came to, and each seed's scores."""

    row: Row
    changes: dict[str, Any]
    runs: list[dict[str, Any]]

    def mean(self, name: str) -> float:
        return statistics.fmean(run[name] for run in self.runs)

    def spread(self, name: str) -> float:
        return statistics.stdev(run[name] for run in self.runs) if len(self.runs) > 1 else 0.0

    def cells(self) -> list[str]:
        def score(name: str, digits: int) -> str:
            spread = f" ± {self.spread(name):.{digits}f}" if len(self.runs) > 1 else ""
            return f"{self.mean(name):.{digits}f}{spread}"

        row = self.row
        ours = [
            describe(self.changes),
            score("perplexity", 2),
            score("bleu", 1),
            f"{self.mean('parameters') / 1e6:.2f}M",
        ]
        values = ", ".join(map(str, row.changes.values()))
        return [row.group, *ours, values, f"{row.perplexity:.2f}", f"{row.bleu:.1f}", f"{row.millions}M"]


def write_report(outcomes: list[Outcome], folder: Path) -> None:
    storage.write_json(folder / "table.json", {"rows": [dataclasses.asdict(outcome) for outcome in outcomes]})
    lines = [HEADER, ["---"] * len(HEADER), *(outcome.cells() for outcome in outcomes)]
    with storage.atomic_file(folder / "table.md") as file:
        file.writelines(f"| {' | '.join(cells)} |\n".encode() for cells in lines)
    try:
        _draw(outcomes, folder / "chart.png")
    except MissingExtraError as error:
        warnings.warn(str(error), ZooWarning, stacklevel=1)


def _draw(outcomes: list[Outcome], path: Path) -> None:
    """Each row against its own base row, as the two tables' scales differ."""
    figures = require("matplotlib.figure", extra="plot", purpose="The chart")
    figure = figures.Figure(figsize=(10, 1.3 + 0.3 * len(outcomes)), layout="constrained")
    panels = {
        ("perplexity", "perplexity"): "Perplexity, % from base",
        ("bleu", "bleu"): "BLEU, points from base",
        ("parameters", "millions"): "Parameters, % from base",
    }
    grid, places, base = figure.subplots(1, 3, sharey=True), range(len(outcomes)), outcomes[0]
    for axes, ((name, papers_name), title) in zip(grid, panels.items(), strict=True):
        sides = {
            "This run": [(outcome.mean(name), outcome.spread(name)) for outcome in outcomes],
            "The paper": [(getattr(outcome.row, papers_name), 0.0) for outcome in outcomes],
        }
        for (label, points), shift, colour in zip(sides.items(), (-0.2, 0.2), ("#1f6fb4", "#b0b0b0"), strict=True):
            unit = 1 if name == "bleu" else 100 / points[0][0]
            errors = [unit * spread for _, spread in points] if len(base.runs) > 1 else None
            widths = [unit * (value - points[0][0]) for value, _ in points]
            axes.barh([place + shift for place in places], widths, 0.4, xerr=errors, color=colour, label=label)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_title(title, fontsize=11)
        axes.grid(axis="x", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    labels = [f"{one.row.group} {describe(one.changes) if len(one.changes) < 4 else ''}".strip() for one in outcomes]
    grid[0].set_yticks(places, labels)
    grid[0].invert_yaxis()
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    with storage.atomic_file(path) as file:
        figure.savefig(file, format="png", dpi=100)
