"""A run's scores from step 0, its best checkpoint, what it freezes, and `zoo plot`."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import zoo as package
from tests.support.commands import zoo
from tests.support.models import SOURCES, TARGETS, flat_weights, translator
from tests.support.runs import log_of, small_run, write_pairs

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]
# Its values come in this order, whatever the model writes.
SCRIPTED = """
def scripted(hypotheses, references):
    return VALUES.pop(0)
scripted.lower_is_better = {}
VALUES = [-5, -7, -6, -8, -4, 0]
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("zoo.training.finishing.draw_curves", lambda *_: None)  # it takes as long as these runs


def test_a_frozen_run_is_scored_from_step_0_and_resumes():
    start = translator()
    start.card = start.card.after_training()
    start.save_to_preset("start")
    write_pairs(Path("train.tsv"))
    write_pairs(Path("general.tsv"), slice(2))
    flags = [
        "train",
        "--finetune",
        "--preset=./start",
        "--train=train.tsv",
        "--general=general.tsv",
        "--output_dir=run",
    ]
    flags += ["--eval_steps=2", "--metrics=chrf", "--beam_size=1"]
    assert zoo(*flags, "--freeze=encoder", "--steps=2").code == 0
    assert "freeze was ['encoder']" in zoo(*flags, "--steps=3").err
    said = zoo(*flags, "--freeze=encoder", "--steps=3").err

    scored = {entry["step"]: entry["general_chrf"] for entry in log_of(Path("run")) if "general_chrf" in entry}
    greedy = [found[0].text for found in start.search(SOURCES[:2], beam_size=1)]
    assert list(scored) == [0, 2, 3]
    assert scored[0] == package.metrics.score(greedy, TARGETS[:2], ["chrf"])["chrf"]
    assert f"({scored[3] - scored[0]:+.2f} since step 0)" in said
    assert not Path("run/best").exists()

    tuned = package.from_preset("run/preset")
    assert len(tuned.trainable_weights) == len(tuned.weights)
    for name in ("token_embedding", "encoder", "decoder"):
        weights = [flat_weights(getattr(model.backbone, name)) for model in (start, tuned)]
        assert np.array_equal(*weights) == (name != "decoder")


@pytest.mark.parametrize(("lower_is_better", "marked", "last"), [(True, [1, 2, 4], 5), (False, [1], 3)])
def test_a_function_picks_the_best_checkpoint(lower_is_better, marked, last, tmp_path):
    Path("mine.py").write_text(SCRIPTED.format(lower_is_better))
    flags = [*small_run(tmp_path), f"--dev={write_pairs(Path('dev.tsv'), slice(1))}", "--steps=5", "--eval_steps=1"]
    assert zoo(*flags, "--metrics=mine.py:scripted", "--patience=2").code == 0
    log = log_of(Path("run"))
    assert [entry["step"] for entry in log if entry.get("best") == "dev_scripted"] == marked
    assert log[-1]["step"] == last
    best = next(entry for entry in log if entry["step"] == marked[-1] and "best" in entry)
    scores = json.loads(zoo("eval", "--preset=run/best", "--test=dev.tsv", "--metrics=chrf", "--json").out)
    assert scores["perplexity"] == pytest.approx(best["dev_perplexity"])
    assert "--metrics was 'scripted'" in zoo(*flags).err


def test_ter_and_wer_are_better_when_lower():
    from zoo.metrics.names import NAMES, as_metrics

    metrics = as_metrics([name for name in NAMES if name not in ("bertscore", "brackets")])
    for metric in metrics:
        found = package.metrics.score(["a b c d"], ["a b c d"], [metric], baseline=["a b c e"])["baseline"]
        assert (next(iter(found.values()))["difference"] < 0) == metric.lower_is_better


def test_plot_overlays_runs_and_leaves_an_unfinished_log_alone():
    import matplotlib

    logs = {
        "a": '{"step": 1, "loss": 3}\n{"step": 2, "dev_ter": 70, "dev_ter_en-de": 70, "best": "dev_ter"}\n{"st',
        "_$b$": '{"step": 0, "general_comet": 0.8}\n{"step": 1, "loss": 2}\n',
    }
    for name, log in logs.items():
        Path(name).mkdir()
        Path(name, "log.jsonl").write_text(log)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert zoo("plot", *logs, "--output=both.svg").out == "both.svg\n"
    words = {text for text in re.findall(r">([^<>]+)</text>", Path("both.svg").read_text()) if re.search("[a-z]", text)}
    assert words == {*logs, "Training loss", "Dev TER", "General comet", "best checkpoint", "Step"}
    assert Path("a/log.jsonl").read_text() == logs["a"]
    assert zoo("plot", "a", "--output=both.svg").code == 0
    assert "General comet" not in Path("both.svg").read_text()
    assert "has no log.jsonl" in zoo("plot", ".").err


@pytest.mark.parametrize(("lower_is_better", "warns"), [(True, False), (False, True)])
def test_a_run_says_if_no_checkpoint_beats_step_0(lower_is_better, warns):
    Path("mine.py").write_text(SCRIPTED.format(lower_is_better))
    start = translator()
    start.card = start.card.after_training()
    start.save_to_preset("start")
    flags = [f"--train={write_pairs(Path('train.tsv'))}", f"--dev={write_pairs(Path('dev.tsv'), slice(1))}"]
    flags += ["--steps=2", "--eval_steps=1", "--metrics=mine.py:scripted", "--beam_size=1", "--output_dir=run"]
    result = zoo("train", "--finetune", "--preset=./start", *flags)
    assert result.code == 0
    assert ("Every checkpoint scored worse" in result.err) == warns
    assert "give run/preset" in zoo("translate", "--preset=run").err
