"""A picture of a run's log."""

from pathlib import Path
from typing import Any

from zoo import storage
from zoo.extras import require

_PANELS = {
    "loss": "Training loss (smoothed labels)",
    "learning_rate": "Learning rate",
    "dev_perplexity": "Dev perplexity",
    "dev_bleu": "Dev BLEU (greedy)",
    "dev_f1": "Dev bracket F1 (greedy)",
}


def draw_curves(entries: list[dict[str, Any]], path: Path) -> None:
    figures = require("matplotlib.figure", extra="plot", purpose="The picture of the curves")
    series = {key: [(entry["step"], entry[key]) for entry in entries if key in entry] for key in _PANELS}
    series = {key: points for key, points in series.items() if points}
    if not series:
        return
    figure = figures.Figure(figsize=(3.6 * len(series), 3.2), layout="constrained")
    for axes, (key, points) in zip(figure.subplots(1, len(series), squeeze=False)[0], series.items(), strict=True):
        axes.plot(*zip(*points, strict=True), marker="o" if len(points) < 30 else None, markersize=4)
        axes.set(title=_PANELS[key], xlabel="Step", xlim=(0, None))
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    with storage.atomic_file(path) as file:
        figure.savefig(file, format="png", dpi=110)
