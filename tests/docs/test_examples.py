"""The examples in the README, the docs, the docstrings and examples/ all run."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex

import pytest

import zoo
from tests.support import commands
from tests.support.commands import ROOT
from tests.support.runs import write_pairs
from zoo.settings.architecture import Architecture
from zoo.settings.recipe import Recipe

pytestmark = pytest.mark.any_backend
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_blocks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert isinstance(names["model"], zoo.models.Translator)


def test_the_readmes_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line, command, expected = re.fullmatch(r'\$ echo "(.*)" \| zoo (.*)\n(.*\n)', *blocks(PAGES[0], "console")).groups()
    assert commands.zoo(*command.split(), stdin=line.encode()).out == expected

    pairs = zoo.data.read_corpus(write_pairs(tmp_path / "dev.tsv", slice(4)))
    for name in ("corpus", "test"):
        for language, lines in zip(("en", "de"), pairs, strict=True):
            (tmp_path / f"{name}.{language}").write_text("\n".join(lines), "utf-8")
    train, score = (shlex.split(line)[2:] for line in blocks(PAGES[0], "sh")[1].splitlines())
    assert commands.zoo("train", *train, "--steps=1", "--set=num_layers=1", "--set=extra_length=1").code == 0
    assert '"paper_bleu"' in commands.zoo("eval", *score).out


def test_docstrings():
    names = [module.name for module in pkgutil.walk_packages(zoo.__path__, "zoo.") if module.name != "zoo.__main__"]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 20
    assert not sum(result.failed for result in results)


def test_links_lead_somewhere_and_every_setting_is_described():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)
    for settings, page in ((Architecture, "models.md"), (Recipe, "training.md")):
        text = (ROOT / "docs" / page).read_text("utf-8")
        assert [name for name in settings.names() if f"`{name}`" not in text] == []


def test_the_finetuning_example(tmp_path, monkeypatch, capsys):
    (tmp_path / "pairs.tsv").write_text("Tom is at home now.\tTom weilt nun daheim.\n" * 8)
    monkeypatch.setattr("sys.argv", ["", *[str(tmp_path / "pairs.tsv")] * 2, str(tmp_path / "tuned")])
    model = runpy.run_path(str(ROOT / "examples/finetune.py"))["model"]
    losses = model.history.history["val_loss"]
    assert losses[-1] < losses[0]
    assert capsys.readouterr().out.endswith(f"after: {model.translate('Tom is at home now.')}\n")


def test_the_muon_example(tmp_path, monkeypatch):
    (tmp_path / "pairs.tsv").write_text("Tom is at home now.\tTom weilt nun daheim.\n" * 8)
    monkeypatch.setattr("sys.argv", ["", *[str(tmp_path / "pairs.tsv")] * 2, str(tmp_path / "tuned")])
    runpy.run_path(str(ROOT / "examples/muon.py"))
    assert zoo.from_preset(tmp_path / "tuned").translate("Tom is at home now.") == "Tom weilt nun daheim."


def test_the_classifier_example():
    assert runpy.run_path(str(ROOT / "examples/classifier.py"))["accuracy"] >= 0.9
