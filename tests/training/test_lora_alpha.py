import json

import numpy as np
import pytest

from tests.support.commands import zoo
from tests.support.models import translator
from tests.support.runs import saved_weights, write_pairs

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]


def test_a_run_scales_its_adapters_by_lora_alpha_and_resumes_with_no_other(tmp_path):
    start = translator({"average_last": 1})
    start.card = start.card.after_training()
    start.save_to_preset(tmp_path / "start")
    common = [f"--preset={tmp_path / 'start'}", f"--train={write_pairs(tmp_path / 'train.tsv')}", "--lora_rank=2"]

    def train(name, *flags):
        return zoo("train", "--finetune", *common, f"--output_dir={tmp_path / name}", *flags)

    def moved(name):
        return np.linalg.norm(saved_weights(tmp_path / name / "preset") - saved_weights(tmp_path / "start"))

    # Adam's first step has one size whatever the gradient's, so the kernels move in proportion to the scale.
    assert train("plain", "--steps=1").code == train("scaled", "--steps=1", "--lora_alpha=6").code == 0
    assert moved("scaled") == pytest.approx(3 * moved("plain"), rel=0.01)
    assert "Resuming from step 1" in train("scaled", "--steps=1", "--lora_alpha=6").err
    assert moved("scaled") == pytest.approx(3 * moved("plain"), rel=0.01)
    assert "lora_alpha was 6.0 and is now None" in train("scaled", "--steps=2").err

    settings = json.loads((path := tmp_path / "plain/run.json").read_text())
    del settings["lora_alpha"]  # as earlier releases wrote it
    path.write_text(json.dumps(settings))
    assert "lora_alpha was None and is now 6.0" in train("plain", "--steps=2", "--lora_alpha=6").err
