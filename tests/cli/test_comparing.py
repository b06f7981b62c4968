"""`zoo eval` on several systems, and by chosen metrics."""

import csv
import json
import random
import re
from pathlib import Path

import pytest
import sacrebleu

from tests.support.commands import ROOT, python, zoo
from tests.support.models import translator
from tests.support.runs import write_pairs

pytestmark = pytest.mark.any_backend
FILES = ["--hypotheses=a.de", "--hypotheses=b.de", "--hypotheses=c.de", "--reference=ref.de"]
METRICS = ("bleu", "chrf++", "ter")


@pytest.fixture(autouse=True)
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw, words = random.Random(0), "der die das Hund Katze sieht heute nie einen Baum, Haus.".split()
    references = [draw.choices(words, k=draw.randint(2, 9)) for _ in range(40)]
    texts = {
        name: [" ".join(draw.choice(words) if draw.random() < noise else word for word in line) for line in references]
        for name, noise in {"ref.de": 0, "a.de": 0.2, "b.de": 0.25, "c.de": 0.5}.items()
    }
    texts["c.de"][0] = '=SUM(1)\t"Hund"'
    for name, lines in texts.items():
        Path(name).write_text("\n".join(lines) + "\n", "utf-8")
    return texts


def test_three_files_score_as_in_sacrebleus_own_command():
    flags = "ref.de -i a.de b.de c.de -m bleu chrf ter --chrf-word-order 2 --paired-bs -f text -w 2"
    theirs = python("-m", "sacrebleu", *flags.split(), cwd=Path.cwd(), NO_COLOR="1").out
    code = "import sys; from zoo.cli.main import main; main(); assert 'keras' not in sys.modules"
    table = python("-c", code, "eval", *FILES, "--metrics=bleu,chrf++,ter", cwd=Path.cwd()).out
    assert len(expected := re.findall(r"(\S+) \(\S+ ± (\S+)\)", theirs)) == 9
    assert re.findall(r"(\S+) ± (\S+)", table) == expected

    systems = json.loads(zoo("eval", *FILES, "--metrics=bleu,chrf++,ter", "--json").out)["systems"]
    assert [system["name"] for system in systems] == ["a.de", "b.de", "c.de"]
    tests = [system["baseline"][key] for system in systems[1:] for key in METRICS]
    assert [f"{test['p_value']:.4f}" for test in tests] == re.findall(r"\(p = (\S+)\)", theirs)
    assert all(test["signature"] in theirs for test in tests)


def test_segments_have_each_lines_scores_and_keep_text_as_text(texts):
    flags = ["eval", *FILES, "--metrics=bleu,ter", "--segments=each.tsv"]
    assert zoo(*flags).code == 0
    rows = list(csv.DictReader(Path("each.tsv").read_text("utf-8").splitlines(), delimiter="\t"))
    assert len(rows) == 120
    for row in rows:
        hypothesis, reference = (texts[name][int(row["line"]) - 1] for name in (row["system"], "ref.de"))
        expected = [
            metric(hypothesis, [reference]).score for metric in (sacrebleu.sentence_bleu, sacrebleu.sentence_ter)
        ]
        assert [float(row["bleu"]), float(row["ter"])] == pytest.approx(expected, abs=1e-4)
    assert rows[2]["hypothesis"] == '\' =SUM(1) "Hund"'
    assert "exists already" in zoo(*flags).err
    assert zoo(*flags, "--overwrite").code == 0


def test_a_function_in_a_file_is_a_metric(texts):
    own = ROOT / "examples/my_metrics.py"
    flags = [f"--metrics={own}:length_error,{own}:stemmed_rouge2", "--reference=ref.de", "--json"]
    same, other = json.loads(zoo("eval", "--hypotheses=ref.de", "--hypotheses=c.de", *flags).out)["systems"]
    assert (same["length_error"], same["stemmed_rouge2"]) == (0, 100)
    lengths = [len("".join(texts[name])) for name in ("c.de", "ref.de")]
    assert other["length_error"] == pytest.approx(100 * abs(lengths[0] - lengths[1]) / lengths[1])


@pytest.mark.on_torch
def test_presets_and_files_share_a_table():
    translator().save_to_preset("one")
    translator(num_layers=2).save_to_preset("two")
    common = ["eval", f"--test={write_pairs(Path('test.tsv'), slice(3))}", "--metrics=chrf", "--beam_size=1", "--json"]
    alone = json.loads(zoo(*common, "--preset=two", "--output=two.de").out)
    one, two, file = json.loads(zoo(*common, "--hypotheses=two.de", "--preset=one", "--preset=two").out)["systems"]
    assert (two["chrf"], two["perplexity"]) == (file["chrf"], alone["perplexity"]) != (one["chrf"], one["perplexity"])
    assert (file["baseline"]["preset"], file["baseline"]["chrf"]["baseline"]) == ("one", one["chrf"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--hypotheses=a.de", "--test=ref.de"], "give --reference=ref.de"),
        (["--hypotheses=a.de"], "Give --reference, --test or --dataset"),
        (["--preset=transformer_tiny_ende", "--reference=ref.de"], "--preset needs the sources too"),
        ([*FILES, "--output=out.de"], "--output holds one system's lines"),
        ([*FILES, "--segments=a.de", "--overwrite"], "would overwrite the input"),
        ([*FILES, "--bertscore_layer=3"], "needs bertscore among the --metrics"),
        ([*FILES, "--metrics=mine.py:comet"], "mine.py is not a Python file"),
        ([*FILES, f"--metrics={ROOT}/examples/my_metrics.py:komet"], "Did you mean comet"),
        ([*FILES, f"--metrics={ROOT}/examples/my_metrics.py:comet"], "needs the sources"),
    ],
)
def test_a_mistake_gets_one_message(flags, message):
    result = zoo("eval", *flags)
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err
