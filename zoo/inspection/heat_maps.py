"""Attention as a grid of heat maps: a row for each layer, and a column for each head."""

import warnings
from pathlib import Path

import numpy as np

from zoo import storage
from zoo.extras import require

TITLES = {
    "cross": "The decoder's attention over the source",
    "encoder": "The encoder's self-attention",
    "decoder": "The decoder's self-attention",
}
_INCHES_PER_TOKEN = 0.15
_MOST_INCHES = 60
_DPI = 110


def draw_heat_maps(kind: str, queries: list[str], keys: list[str], weights: np.ndarray, path: Path) -> None:
    figures = require("matplotlib.figure", extra="plot", purpose="Drawing heat maps")
    layers, heads = weights.shape[:2]
    cell = min(_INCHES_PER_TOKEN, _MOST_INCHES / max(heads * len(keys), layers * len(queries)))
    size = (heads * max(1, cell * len(keys) + 0.15) + 2, layers * max(0.7, cell * len(queries) + 0.1) + 1.5)
    figure = figures.Figure(figsize=size, layout="constrained")
    grid = figure.subplots(layers, heads, squeeze=False)
    text = {"fontsize": 56 * cell, "parse_math": False}  # a "$" in the sentence is a dollar
    for (layer, head), axes in np.ndenumerate(grid):
        image = axes.imshow(weights[layer, head], cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.set(xticks=[], yticks=[], title=f"Head {head + 1}" if layer == 0 else "")
        axes.tick_params(length=0)
        if head == 0:
            axes.set_yticks(range(len(queries)), queries, **text)
            axes.set_ylabel(f"Layer {layer + 1}")
        if layer == layers - 1:
            axes.set_xticks(range(len(keys)), keys, rotation=90, **text)
    figure.colorbar(image, ax=grid, label="Weight", shrink=0.5)
    figure.suptitle(TITLES[kind])
    with storage.atomic_file(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the picture shows a box there
        figure.savefig(file, format="png", dpi=_DPI)
