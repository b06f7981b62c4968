"""A picture of the logs of one or more runs."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from zoo import storage
from zoo.errors import ConfigError
from zoo.extras import require
from zoo.metrics.names import label_of
from zoo.training.record import Entry

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = (".png", ".svg", ".pdf")
_TRAINING = {"loss": "Training loss", "learning_rate": "Learning rate"}
_LINE_STYLES = ("-", "--", ":", "-.")  # once the ten colours are used up
_MOST_COLUMNS = 4


def draw_curves(runs: Mapping[str, Sequence[Entry]], path: Path) -> None:
    """One panel for each thing that was logged, and in it one line for each run."""
    figures = require("matplotlib.figure", extra="plot", purpose="The picture of the curves")
    rows = _rows([key for entries in runs.values() for entry in entries for key in entry])
    if not rows:
        raise ConfigError("The logs hold no loss or score to draw.")
    columns = max(map(len, rows))
    figure = figures.Figure(figsize=(3.8 * columns, 2.8 * len(rows) + 0.4), layout="constrained")
    legend: dict[str, object] = {}
    for row, cells in zip(rows, figure.subplots(len(rows), columns, squeeze=False, sharex=True), strict=True):
        for key, axes in zip(row, cells, strict=False):
            legend |= _draw_panel(axes, key, runs)
        for axes in cells[len(row) :]:
            axes.remove()
    figure.axes[0].set_xlim(left=0)
    labels = sorted(legend, key=lambda label: label not in runs)
    # A pair of dollar signs in a folder's name would be read as a formula.
    texts = [label.replace("$", r"\$") for label in labels]
    figure.legend([legend[label] for label in labels], texts, loc="outside lower center", ncols=columns, frameon=False)
    with storage.atomic_file(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)


def _rows(logged: Sequence[str]) -> list[list[str]]:
    """The panels' keys: the training's, then the dev set's, then the general set's."""
    keys = [key for key in dict.fromkeys(logged) if "-" not in key]  # dev_bleu_en-de is one direction of dev_bleu
    rows = [[key for key in _TRAINING if key in keys]]
    for prefix in ("dev_", "general_"):
        scores = sorted((key for key in keys if key.startswith(prefix)), key=lambda key: key.endswith("_perplexity"))
        width = math.ceil(len(scores) / math.ceil(len(scores) / _MOST_COLUMNS)) if scores else 1
        rows += [scores[start : start + width] for start in range(0, len(scores), width)]
    return [row for row in rows if row]


def _draw_panel(axes: "Axes", key: str, runs: Mapping[str, Sequence[Entry]]) -> dict[str, object]:
    """Gives what it drew, by the names for the legend."""
    drawn: dict[str, object] = {}
    for index, (name, entries) in enumerate(runs.items()):
        logged = [entry for entry in entries if key in entry]
        steps, values = [entry["step"] for entry in logged], [entry[key] for entry in logged]
        colour, line_style = f"C{index % 10}", _LINE_STYLES[index // 10 % len(_LINE_STYLES)]
        marker = "o" if len(logged) < 30 else ""
        (drawn[name],) = axes.plot(steps, values, color=colour, linestyle=line_style, marker=marker, markersize=4)
        if best := [entry for entry in logged if entry.get("best") == key]:
            ring = {"marker": "o", "markersize": 11, "fillstyle": "none", "linestyle": "", "color": "black"}
            (drawn["best checkpoint"],) = axes.plot(best[-1]["step"], best[-1][key], **ring)  # type: ignore[arg-type]
    corpus, _, score = key.partition("_")
    axes.set(title=_TRAINING.get(key) or f"{corpus.capitalize()} {label_of(score)}", xlabel="Step")
    if score == "perplexity" and axes.dataLim.ymax > 20 * axes.dataLim.ymin:  # it starts near the vocabulary's size
        axes.set_yscale("log")
    axes.tick_params(labelbottom=True)
    axes.locator_params(axis="x", nbins=5, integer=True)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return drawn
