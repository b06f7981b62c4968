import json
import re

import pytest

from tests.support.commands import zoo
from zoo.corpora.lines import read_lines
from zoo.corpora.treebank import read_hypotheses, read_trees
from zoo.metrics.brackets import Rules, bracket_scores
from zoo.trees import Tree

pytestmark = pytest.mark.any_backend
GOLD = "( (S (NP-SBJ (NN a)) (VP (VB b) (PRT (RP c))) (. .)) )"
SUMMARY = ("sentences", "errors", "skipped", "valid", "recall", "precision", "complete_match", "average_crossing")


def test_the_sample_gives_evalbs_own_output(data):
    gold, test, params, output = (data / f"evalb/sample.{suffix}" for suffix in ("gld", "tst", "prm", "rsl"))
    scores = json.loads(zoo("eval", f"--test={gold}", f"--hypotheses={test}", f"--evalb_params={params}", "--json").out)
    for ours, theirs in zip((scores, scores["short"]), output.read_text().split("\n-- ")[1:], strict=True):
        expected = [float(value) for value in re.findall(r"= +([\d.]+)\n", theirs)]
        assert [round(ours[key], 2) for key in (*SUMMARY, "tagging_accuracy")] == [*expected[:8], expected[10]]

    rules = Rules.from_lines(read_lines(params), "")
    rows = [line.split() for line in output.read_text().splitlines()[3:27]]
    for row, tree, hypothesis in zip(rows, read_trees(gold), read_hypotheses(test, 24), strict=True):
        one = bracket_scores([hypothesis], [tree], rules)
        counts = [one["errors"] + 2 * one["skipped"], one["matched"], one["gold_brackets"], one["test_brackets"]]
        assert [*counts, one["average_crossing"]] == [int(row[place]) for place in (2, 5, 6, 7, 8)]


def test_the_default_rules_are_collins(data):
    assert Rules.from_lines(read_lines(data / "evalb/COLLINS.prm"), "") == Rules()


def test_a_file_keeps_its_lines_and_roots_earn_nothing(tmp_path):
    (tmp_path / "gold").write_text(f"{GOLD}\n" * 4)
    right, flat = "(ROOT (S (NP (NN a)) (VP (VB b) (ADVP (RP c)) (. .))))", "(TOP (NN a) (VB b) (RP c) (. .))"
    (tmp_path / "test").write_text(f"{right}\n\n(S (NN a\n{flat}\n\n")
    flags = ["eval", f"--test={tmp_path / 'gold'}", f"--hypotheses={tmp_path / 'test'}"]
    scores = json.loads(zoo(*flags, "--json").out)
    assert [scores[key] for key in SUMMARY[:6]] == [4, 1, 1, 2, 50, 100]
    assert re.search(r"error sentences +1", zoo(*flags).out)
    (tmp_path / "test").write_text(f"{right}\n")
    assert "should hold 4 trees" in zoo(*flags).err
    assert "line 1: '( (S" in zoo(*flags, f"--evalb_params={tmp_path / 'gold'}").err


def test_gold_tags_keep_a_sentence_whose_punctuation_is_mistagged():
    trees = [Tree.from_string(GOLD.replace("(. .)", "(NN .)"))], [Tree.from_string(GOLD)]
    assert bracket_scores(*trees)["errors"] == 1
    assert bracket_scores(*trees, gold_tags=True)["f1"] == 100
