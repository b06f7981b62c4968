import json

import pytest

from tests.support.commands import zoo
from tests.support.runs import small_run, write_pairs
from zoo.settings.architecture import Architecture
from zoo.settings.recipe import Recipe
from zoo.training.ablation.rows import choose_rows

pytestmark = pytest.mark.any_backend


def test_on_the_base_model_the_rows_are_the_papers_with_its_printed_sizes():
    base, rows = Architecture(vocabulary_size=40960), choose_rows(None)
    assert [row.scaled(base, Recipe()) for row in rows] == [row.changes for row in rows]
    assert len(rows) == 20
    for row in rows[:-2]:
        changed = base.replace(**{key: value for key, value in row.changes.items() if key != "label_smoothing"})
        assert round(changed.parameters / 1e6) == row.millions


def test_on_a_smaller_model_they_scale_in_proportion():
    small = Architecture(num_layers=3, num_heads=4, hidden_dim=128, intermediate_dim=256, dropout=0.2)
    changes = [row.scaled(small, Recipe(steps=10)) for row in choose_rows(["a", "B", "C", "big"])]
    assert [list(one.values()) for one in changes] == [
        *([], [1], [2], [8], [16], [8], [16], [1], [2], [4], [64], [256], [128], [512]),
        [256, 512, 8, 0.6, 30],
    ]


def test_a_preset_without_dropout_gets_the_papers_rates():
    rows = choose_rows(["D"])[1:3]
    assert [row.scaled(Architecture(dropout=0.0), Recipe()) for row in rows] == [{}, {"dropout": 0.2}]


def test_a_study_goes_on_where_it_stopped(tmp_path):
    flags = ["ablate", *small_run(tmp_path)[1:], f"--dev={write_pairs(tmp_path / 'dev.tsv', slice(3))}", "--steps=2"]
    assert zoo(*flags, "--rows=base").err.count("Training ") == 1
    second = zoo(*flags, "--rows=E")
    assert (second.err.count("Training "), second.err.count("Tokenising")) == (1, 0)
    base, learned = (row["runs"][0] for row in json.loads((tmp_path / "run/table.json").read_text())["rows"])
    assert learned["parameters"] - base["parameters"] == 2 * 1024 * 16
    scores = json.loads(
        zoo("eval", f"--preset={tmp_path / 'run/base/seed-0/preset'}", f"--test={tmp_path / 'dev.tsv'}", "--json").out
    )
    assert base["perplexity"] == pytest.approx(scores["perplexity"], abs=0.01)
    assert f"| E | position_encoding=learned | {learned['perplexity']:.2f} |" in (tmp_path / "run/table.md").read_text()
    assert " ± " in zoo(*flags, "--rows=base", "--seeds=2").out
    assert (tmp_path / "run/chart.png").read_bytes().startswith(b"\x89PNG")
    assert "no rows 'F'" in zoo(*flags, "--rows=F").err
    assert "batch_tokens was 60" in zoo(*flags, "--rows=E", "--batch_tokens=70").err
    assert (tmp_path / "run/corpus/corpus.json").exists()
