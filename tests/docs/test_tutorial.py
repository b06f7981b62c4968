"""The tutorial runs on every backend, and its page shows the same cells."""

import re

import matplotlib
import matplotlib.pyplot as plt
import pytest

from tests.support.commands import ROOT

TUTORIAL = (ROOT / "examples/tutorial.py").read_text("utf-8")
PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
SHORTER = {"EPOCHS": 2, "PAIRS_PER_EPOCH": 320}


def test_the_shortened_tutorial(monkeypatch):
    """Its own asserts hold its formulas to the layers, and its beam search to a preset's."""
    code = TUTORIAL
    for name, value in SHORTER.items():
        code, count = re.subn(rf"^{name} = \d+$", f"{name} = {value}", code, flags=re.MULTILINE)
        assert count == 1
    pictures, names = [], {}
    monkeypatch.setattr(plt, "show", lambda: (pictures.append(plt.gcf()), plt.close()))
    with matplotlib.rc_context({"backend": "agg"}):
        exec(compile(code, "tutorial.py", "exec"), names)

    assert float(names["after"]) < float(names["before"])
    assert names["history"]["loss"][1] < names["history"]["loss"][0]
    assert names["theirs"].text == "Du bist an der Reihe."  # the prose discusses this translation
    assert len(pictures) == PAGE.count("](tutorial/")


@pytest.mark.any_backend
def test_the_page_is_up_to_date():
    import jupytext  # the environment without TensorFlow lacks it

    rest = PAGE
    for cell in jupytext.reads(TUTORIAL, "py:percent").cells:
        _, found, rest = rest.partition(cell.source.replace("](../docs/", "]("))
        assert found, f"Run `make tutorial-page`. The page lacks:\n{cell.source}"
