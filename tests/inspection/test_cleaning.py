import json

import pytest

from tests.support.commands import zoo
from zoo.data import read_corpus

pytestmark = pytest.mark.any_backend
GOOD = [("I am tired.", "Ich bin müde."), ('Say "no".', 'Sag "nein".'), ("Where is Tom?", "Wo ist Tom?")]


@pytest.mark.parametrize("output", ["clean.tsv", "clean.jsonl.gz", "clean.en,clean.de"])
def test_faulty_pairs_are_dropped_and_counted(output, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = [*GOOD, GOOD[0], ("Hello", ""), ("Same", "same"), ("No.", "Nein, " * 20), ("Go on.", "Weiter.")]
    (tmp_path / "all.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    (tmp_path / "test.tsv").write_text("Further.\tWEITER.\n")
    report = json.loads(zoo("inspect", "all.tsv", "--test=test.tsv", f"--output={output}", "--json").out)
    assert report["dropped"] == dict.fromkeys(["empty", "duplicates", "untranslated", "disproportionate", "in_test"], 1)
    assert list(zip(*read_corpus(output), strict=True)) == GOOD
    again = ["inspect", "test.tsv", f"--output={output}"]
    assert "--overwrite" in zoo(*again).err and len(read_corpus(output).sources) == len(GOOD)
    assert zoo(*again, "--overwrite").code == 0 and read_corpus(output).sources == ["Further."]
    assert "would overwrite the input" in zoo("inspect", "all.tsv", "--output=all.tsv").err


def test_a_preset_drops_the_pairs_that_do_not_translate_each_other(tmp_path):
    pairs = [GOOD[0], ("I like cats.", "Es regnet heute."), *GOOD[1:], ("yes " * 300, "ja " * 300)]
    (tmp_path / "all.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    flags = "--preset=transformer_tiny_ende", "--drop=0.25", f"--output={tmp_path / 'clean.tsv'}", "--json"
    dropped = json.loads(zoo("inspect", tmp_path / "all.tsv", *flags).out)["dropped"]
    assert (dropped["too_long"], dropped["unlikely"]) == (1, 1)
    assert list(zip(*read_corpus(tmp_path / "clean.tsv"), strict=True)) == GOOD
