"""The examples in the docstrings and in examples/ all run."""

import doctest
import importlib
import pkgutil
import runpy

import pytest
import torch
import transformers

import zoo
from tests.support import models, peers
from tests.support.commands import ROOT
from tests.support.needs import missing
from zoo.errors import DownloadError

pytestmark = pytest.mark.any_backend


def test_docstrings():
    names = [module.name for module in pkgutil.walk_packages(zoo.__path__, "zoo.") if module.name != "zoo.__main__"]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 20
    assert not sum(result.failed for result in results)


@pytest.mark.on_torch
def test_the_finetuning_example(tmp_path, monkeypatch, capsys):
    (tmp_path / "pairs.tsv").write_text("Tom is at home now.\tTom weilt nun daheim.\n" * 8)
    monkeypatch.setattr("sys.argv", ["", *[str(tmp_path / "pairs.tsv")] * 2, str(tmp_path / "tuned")])
    model = runpy.run_path(str(ROOT / "examples/finetune.py"))["model"]
    losses = model.history.history["val_loss"]
    assert losses[-1] < losses[0]
    assert capsys.readouterr().out.endswith(f"after: {model.translate('Tom is at home now.')}\n")


@pytest.mark.on_torch
def test_the_muon_example(tmp_path, monkeypatch):
    (tmp_path / "pairs.tsv").write_text("Tom is at home now.\tTom weilt nun daheim.\n" * 8)
    monkeypatch.setattr(
        "sys.argv", ["", "transformer_tiny_ende", *[str(tmp_path / "pairs.tsv")] * 2, str(tmp_path / "tuned")]
    )
    runpy.run_path(str(ROOT / "examples/muon.py"))
    assert zoo.from_preset(tmp_path / "tuned").translate("Tom is at home now.") == "Tom weilt nun daheim."


def test_the_classifier_example(monkeypatch):
    monkeypatch.setattr("sys.argv", ["", "hf://sentence-transformers/all-MiniLM-L6-v2"])
    try:
        assert runpy.run_path(str(ROOT / "examples/classifier.py"))["accuracy"] >= 0.9
    except DownloadError as error:
        missing(str(error))


@pytest.mark.on_torch
def test_the_vision_example_gives_transformers_logits(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 12}
    config = transformers.ViTConfig(image_size=12, patch_size=4, num_labels=5, **sizes)
    theirs = peers.randomised(transformers.ViTForImageClassification(config))
    theirs.save_pretrained(tmp_path)
    ours, _ = runpy.run_path(str(ROOT / "examples/vision_transformer.py"))["from_transformers"](tmp_path)
    pictures = torch.randn(2, 3, 12, 12)
    assert peers.relative_error(ours(pictures.permute(0, 2, 3, 1).numpy()), theirs(pictures).logits) < 1e-4


@pytest.mark.on_torch
def test_the_parser_example(tmp_path):
    tree = "(TOP (S (NP (CD two) (NNS mice)) (VP (VBD ran))))"
    models.text_encoder().save_to_preset(tmp_path / "encoder")
    train = runpy.run_path(str(ROOT / "examples/pretrained_parser.py"))["train"]
    paths = tmp_path / "trees.mrg", tmp_path / "parser", tmp_path / "encoder"
    (tmp_path / "trees.mrg").write_text(f"{tree}\n" * 400)
    parser = train(*paths, epochs=2)
    first, second = parser.history.history["loss"]
    assert second < first
    assert zoo.from_preset(tmp_path / "parser").score("two mice ran", tree) == pytest.approx(
        parser.score("two mice ran", tree)
    )


@pytest.mark.on_torch
def test_the_attention_example(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["", str(tmp_path / "quiet")])
    runpy.run_path(str(ROOT / "examples/own_attention.py"), run_name="__main__")
    translation, _, share = capsys.readouterr().out.splitlines()
    assert translation == "Der Server ist ausgefallen."
    assert 0 < int(share.removesuffix("%")) < 100
