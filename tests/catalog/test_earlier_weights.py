"""What users made from a shipped preset's earlier weights outlasts them."""

import warnings

import keras_hub
import pytest

import zoo
from tests.support import commands
from tests.support.runs import log_of, write_pairs
from zoo import storage
from zoo.catalog.locating import locate
from zoo.errors import ZooWarning

NAME, FIRST = "transformer_tiny_ende", "transformer_tiny_ende@1"


@pytest.mark.any_backend
@pytest.mark.parametrize(
    ("name", "number", "fingerprint"),
    [
        (NAME, 1, "3c35cde40d9ee612"),
        ("transformer_tiny_multi", 1, "fe9b5f4f339818b3"),
        ("transformer_tiny_multi", 2, "d2b82dd2117301bb"),
    ],
)
def test_earlier_weights_are_kept_as_released_with_the_same_vocabulary(name, number, fingerprint):
    earlier = f"{name}@{number}"
    assert storage.fingerprint(locate(earlier) / "model.weights.h5") == fingerprint
    then, now = ((locate(own) / "assets/tokenizer/vocabulary.spm").read_bytes() for own in (earlier, name))
    assert then == now


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_run_that_began_on_them_goes_on_under_the_plain_name(tmp_path):
    flags = [
        "train",
        "--finetune",
        f"--train={write_pairs(tmp_path / 'train.tsv')}",
        f"--output_dir={tmp_path / 'run'}",
    ]
    assert commands.zoo(*flags, f"--preset={FIRST}", "--steps=1").code == 0
    assert "Resuming from step 1" in commands.zoo(*flags, f"--preset={NAME}", "--steps=2").err
    assert log_of(tmp_path / "run")[-1]["step"] == 2


def test_adapters_warn_on_other_weights_and_only_there(tmp_path):
    first, now = (zoo.from_preset(name).backbone for name in (FIRST, NAME))
    first.enable_lora(2)
    marked, unmarked = tmp_path / "marked.lora.h5", tmp_path / "unmarked.lora.h5"
    first.save_lora_weights(marked)
    keras_hub.models.Backbone.save_lora_weights(first, unmarked)  # as the first release wrote them
    with pytest.warns(ZooWarning, match="trained on other weights"):
        now.load_lora_weights(marked)
    with pytest.warns(ZooWarning, match=f"Load it on {FIRST}"):
        now.load_lora_weights(unmarked)
    with warnings.catch_warnings(action="error", category=ZooWarning):
        first.load_lora_weights(marked)
        first.load_lora_weights(unmarked)
