"""Attention as one self-contained HTML page, in the manner of the paper's appendix."""

import json
from pathlib import Path

from zoo import storage
from zoo.inspection.heat_maps import TITLES
from zoo.models.attention_maps import Attention


def write_page(attention: Attention, path: Path) -> None:
    views = [
        {"title": TITLES[kind], "queries": queries, "keys": keys, "weights": weights.astype(float).round(3).tolist()}
        for kind, (queries, keys, weights) in attention.views().items()
    ]
    # Without a "<", nothing in a sentence can end the script that holds it.
    data = json.dumps(views, separators=(",", ":")).replace("<", "\\u003c")
    page = Path(__file__).with_name("page.html").read_text("utf-8").replace("@VIEWS@", data)
    with storage.atomic_file(path) as file:
        file.write(page.encode())
