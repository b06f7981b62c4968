import json
import sys
from unittest import mock

import keras
import pytest

from tests.support.commands import ROOT, zoo
from tests.support.runs import small_run, write_pairs

OWN = f"--import={ROOT / 'tests/support/own_classes.py'}"


def afresh(*arguments):
    """Runs a command as a new process would: it knows none of the user's classes until it imports them."""
    with mock.patch.dict(keras.saving.get_custom_objects()) as known:
        known.pop("lab>SigmoidAttention", None)
        sys.modules.pop("own_classes", None)
        return zoo(*arguments)


def test_a_run_with_own_classes_resumes_and_is_scored(tmp_path):
    flags = [*small_run(tmp_path, attention_class="lab>SigmoidAttention", norm_class="TanhNorm"), OWN]
    assert afresh(*flags, "--steps=2").code == 0
    assert "Resuming from step 2" in afresh(*flags, "--steps=3").err
    config = json.loads((tmp_path / "run/preset/config.json").read_text())["config"]
    assert (config["attention_class"], config["norm_class"]) == ("lab>SigmoidAttention", "TanhNorm")

    scoring = ["eval", f"--preset={tmp_path / 'run/preset'}", f"--test={write_pairs(tmp_path / 't.tsv', slice(2))}"]
    assert json.loads(afresh(*scoring, OWN, "--json").out)["perplexity"] > 1
    refused = afresh(*scoring)
    assert (refused.code, refused.out, refused.err.count("\n")) == (1, "", 1)
    assert "lab>SigmoidAttention, a class that this program has not supplied" in refused.err


@pytest.mark.any_backend
def test_every_row_of_a_study_has_the_class_and_a_change_of_class_is_refused(tmp_path):
    dev = f"--dev={write_pairs(tmp_path / 'dev.tsv', slice(3))}"

    def study(**settings):
        module = "--import=tests.support.own_classes"
        return afresh("ablate", *small_run(tmp_path, **settings)[1:], dev, module, "--steps=1", "--rows=E")

    assert study(feed_forward_class="SquaredRelu").code == 0
    configs = [json.loads(path.read_text()) for path in (tmp_path / "run").glob("*/seed-0/preset/config.json")]
    assert [config["config"]["feed_forward_class"] for config in configs] == ["SquaredRelu"] * 2
    assert "feed_forward_class was SquaredRelu" in study().err.replace("'", "")


@pytest.mark.any_backend
def test_a_mistake_gets_one_message_before_any_work(tmp_path):
    (tmp_path / "broken.py").write_text("import zoo\nzoo.nothing\n")
    for flags, message in [
        ([f"--import={tmp_path / 'absent.py'}"], "absent.py is not a Python file"),
        ([f"--import={tmp_path / 'broken.py'}"], "broken.py failed at line 2: AttributeError"),
        (["--set=attention_class=lab>Absent"], "attention_class is lab>Absent, a class that this program has not"),
    ]:
        result = zoo(*small_run(tmp_path), *flags)
        assert (result.code, result.out) == (1, "")
        assert message in result.err.splitlines()[-1]
        assert not (tmp_path / "run/corpus").exists()
