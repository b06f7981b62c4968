"""What `zoo translate` does to its output, with a model that stands in for a real one."""

import bz2
import gzip
import json
import lzma
import types
from pathlib import Path

import pytest
from rich.console import Console

from tests.support.commands import zoo
from zoo.cli import resuming, translate

pytestmark = pytest.mark.any_backend
LINES = [f"Line number {number}." for number in range(10, 30)]


class Capitals:
    """It is interrupted once it has seen `patience` lines."""

    languages, preprocessor = (["en"], ["de"]), types.SimpleNamespace(source_prefix="")

    def __init__(self):
        self.seen, self.patience = [], None

    def translate(self, texts, **options):
        if self.patience is not None and len(self.seen) >= self.patience:
            raise KeyboardInterrupt
        self.seen += texts
        return [text.upper() for text in texts]


@pytest.fixture
def model(tmp_path, monkeypatch):
    model = Capitals()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(translate, "_translator", lambda values: model)
    monkeypatch.setattr(translate, "translation_settings", lambda values, prefix: {"preset": values.preset})
    monkeypatch.setattr(resuming, "_CHUNK_CHARACTERS", 4 * len(LINES[0]))
    return model


@pytest.mark.parametrize(("name", "between"), [("md", "\n\n"), ("txt", "\n")])
@pytest.mark.parametrize(("flag", "seen_again"), [("--preset=a", 0), ("--preset=b", 8), ("--nosplit_sentences", 8)])
def test_only_the_same_command_goes_on_after_a_stop(name, between, flag, seen_again, model, tmp_path):
    Path(f"in.{name}").write_text(text := between.join(LINES) + "\n")
    command = ["translate", "--preset=a", f"in.{name}", f"--output=out.{name}"]
    model.patience = 8
    assert zoo(*command).code == 130 and not Path(f"out.{name}").exists()
    model.patience = None
    assert ("Going on" in zoo(*command, flag).err) == (not seen_again)
    assert Path(f"out.{name}").read_text() == text.upper()
    assert model.seen == LINES[:seen_again] + LINES
    assert len(list(tmp_path.iterdir())) == 2


def test_progress_is_a_bar_on_a_terminal_and_lines_elsewhere(model, monkeypatch):
    Path("in.md").write_text("\n\n".join(LINES))
    monkeypatch.setattr(resuming, "_SECONDS_BETWEEN_LINES", 0)
    assert zoo("translate", "in.md").err == "".join(f"Translated {done}/20.\n" for done in range(4, 21, 4))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(resuming, "console", Console(stderr=True, force_terminal=True, width=80))
    result = zoo("translate", "in.md")
    assert "━" in result.err and "20/20" in result.err and result.out == "\n\n".join(LINES).upper()


def test_a_catalogue_is_filled_in_and_other_work_is_replaced_only_on_request(model):
    Path("en.json").write_text('{"a": "Yes", "b": "No"}')
    Path("de.json").write_text('{"a": "Ja"}')
    assert zoo("translate", "en.json", "--output=de.json").code == 0
    assert json.loads(Path("de.json").read_text()) == {"a": "Ja", "b": "NO"}
    assert zoo("translate", "en.json", "--output=de.json", "--overwrite").code == 0
    assert json.loads(Path("de.json").read_text()) == {"a": "YES", "b": "NO"}

    for name in ("de.md", "pairs.tsv", "gold.mrg"):
        Path(name).write_text("Work")
        command = ["translate", "--format=text", f"--output={name}"]
        assert "--overwrite" in zoo(*command, stdin=b"Yes").err and Path(name).read_text() == "Work"
        assert zoo(*command, "--overwrite", stdin=b"Yes").code == 0 and Path(name).read_text() == "YES\n"


def test_a_document_on_standard_input_is_not_written_as_lines(model):
    assert "Give --format=po" in zoo("translate", "--output=de.po", stdin=b'msgid "Yes"\nmsgstr ""\n').err
    assert not Path("de.po").exists()


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_lines_are_compressed_as_the_name_says(suffix, library, model):
    assert zoo("translate", f"--output=out.txt.{suffix}", stdin=b"Yes\nNo\n").code == 0
    assert library.decompress(Path(f"out.txt.{suffix}").read_bytes()) == b"YES\nNO\n"
