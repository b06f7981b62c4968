import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

import zoo
from tests.support import commands
from tests.support.models import FRAMES, SOURCES, TARGETS, array
from tests.support.runs import log_of
from zoo.models import Translator

V1, V2 = Path(__file__).with_name("v1"), Path(__file__).with_name("v2")


def expected_of(sample):
    return json.loads((sample / "expected.json").read_text("utf-8"))


def test_a_version_1_preset_and_archive_open_whole():
    for model in (Translator.from_preset(V1 / "run/preset"), keras.models.load_model(V1 / "model.keras")):
        assert model.score(*zoo.data.read_corpus(V1 / "train.tsv")) == pytest.approx(
            expected_of(V1)["scores"], rel=1e-5
        )
        assert (model.recipe.warmup_steps, model.card.trained) == (4, True)


def test_a_users_own_model_on_version_1_stacks_opens_whole():
    ids = np.array([[5, 6, 7, 0]])
    outputs = keras.models.load_model(V1 / "own_head.keras")([ids, ids > 0])
    assert array(outputs)[0] == pytest.approx(json.loads((V1 / "own_head.json").read_text()), abs=1e-5)


@pytest.mark.parametrize("kind", ["language_model", "decoder_translator", "encoder"])
def test_version_2_presets_with_one_stack_open_whole(kind):
    model = zoo.from_preset(V2 / kind)
    texts = ["one", "eins"]
    found = model.embed("one") if kind == "encoder" else model.score(texts, texts[::-1])
    assert found == pytest.approx(json.loads((V2 / "single_stacks.json").read_text())[kind], rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(("kind", "sources"), [("over_arrays", FRAMES), ("over_an_encoder", SOURCES[:3])])
def test_version_2_presets_with_a_source_embedding_open_whole(kind, sources):
    expected = json.loads((V2 / "other_sources.json").read_text())[kind]
    assert zoo.from_preset(V2 / kind).score(sources, TARGETS[:3]) == pytest.approx(expected, rel=1e-4)


def test_a_version_1_parser_opens_whole():
    scores = zoo.from_preset(V1 / "parser/run/preset").score(*zoo.data.read_corpus(V1 / "parser/trees.mrg"))
    assert scores == pytest.approx(expected_of(V1 / "parser")["scores"], rel=1e-5)


@pytest.mark.any_backend
@pytest.mark.parametrize("sample", [V1, V1 / "parser", V2], ids=["version 1", "version 1, a parser", "version 2"])
def test_a_stored_run_goes_on_as_it_would_have(tmp_path, monkeypatch, sample):
    monkeypatch.chdir(shutil.copytree(sample, tmp_path / "sample"))
    expected = expected_of(sample)
    result = commands.zoo(*expected["flags"], "--steps=6")
    assert "Resuming from step 3" in result.err
    assert "Tokenising" not in result.err
    losses = [entry["loss"] for entry in log_of(Path("run")) if "loss" in entry]
    assert losses == pytest.approx(expected["losses"], rel=1e-4)
