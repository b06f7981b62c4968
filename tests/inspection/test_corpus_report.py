import json

import pytest

from tests.support.commands import zoo
from zoo.data import read_corpus
from zoo.inspection.corpus_report import corpus_report

pytestmark = pytest.mark.any_backend
PAIRS = (
    "One two.\tEins zwei.\n[bold]Hotel\t[bold]hotel\nOne two.\tEins zwei.\nAlone\t\n42\t42\nYes.\t" + "Ja, " * 9 + "ja."
)


def test_each_fault_is_counted(tmp_path):
    (tmp_path / "a.tsv").write_text(PAIRS)
    (tmp_path / "b.tsv").write_text("one  two.\tEins zwei.\nYes.\tJa.\nNo.\tNein.")
    flags = ["inspect", tmp_path / "a.tsv", f"--test={tmp_path / 'b.tsv'}"]
    report = json.loads(zoo(*flags, "--json").out)
    assert (report["pairs"], report["source_words"]["max"], report["target_words"]["mean"]) == (6, 2, 16 / 6)
    assert report["examples"] == {"empty": [4], "duplicates": [3], "untranslated": [2], "disproportionate": [6]}
    assert report["overlap"] == {"test_pairs": 3, "sources": 2, "targets": 1, "pairs": 1}
    assert "1 (first at pair 3)" in zoo(*flags).out
    (tmp_path / "b.tsv").write_text("Eins zwei.\tone  two.\nJa.\tYes.\nNein.\tNo.")
    assert json.loads(zoo(*flags, "--json").out)["overlap"] == {"test_pairs": 3, "sources": 1, "targets": 2, "pairs": 1}


def test_proportion_is_judged_by_the_corpuss_own_ratio(data):
    sources, targets = read_corpus([data / "wmt22/en-zh.src.en", data / "wmt22/en-zh.ref.A.zh"])
    assert corpus_report(zip(sources, targets, strict=True))[0]["disproportionate"] < 20
    assert corpus_report(zip(sources, targets[::-1], strict=True))[0]["disproportionate"] > 300
