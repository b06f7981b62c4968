import json
import shutil
from pathlib import Path

import keras
import pytest

import zoo
from tests.support import commands
from tests.support.runs import log_of
from zoo.models import Translator

V1 = Path(__file__).with_name("v1")
EXPECTED = json.loads((V1 / "expected.json").read_text("utf-8"))


def test_a_version_1_preset_and_archive_open_whole():
    for model in (Translator.from_preset(V1 / "run/preset"), keras.models.load_model(V1 / "model.keras")):
        assert model.score(*zoo.data.read_corpus(V1 / "train.tsv")) == pytest.approx(EXPECTED["scores"], rel=1e-5)
        assert (model.recipe.warmup_steps, model.card.trained) == (4, True)


@pytest.mark.any_backend
def test_a_version_1_run_goes_on_as_it_would_have(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(V1, tmp_path / "v1"))
    result = commands.zoo(*EXPECTED["flags"], "--steps=6")
    assert "Resuming from step 3" in result.err
    assert "Tokenising" not in result.err
    losses = [entry["loss"] for entry in log_of(Path("run")) if "loss" in entry]
    assert losses == pytest.approx(EXPECTED["losses"], rel=1e-4)
