import numpy as np
import pytest

from tests.support.commands import zoo
from tests.support.runs import saved_weights, small_run

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]


def test_a_saved_model_is_replaced_only_by_its_own_run_or_on_request(tmp_path, empty_home):
    def is_saved(run):
        return np.array_equal(saved_weights(empty_home / "presets/mine"), saved_weights(tmp_path / run / "preset"))

    for steps in (1, 2):
        assert zoo(*small_run(tmp_path), f"--steps={steps}", "--save_as=mine").code == 0
    other = [*small_run(tmp_path, "other"), "--steps=1", "--save_as=mine"]
    assert "Another model is saved as mine" in zoo(*other).err and is_saved("run")
    assert zoo(*other, "--overwrite").code == 0 and is_saved("other")
