"""`python -m benchmarks.gpu` works, so that a GPU machine's time is not spent on mending it."""

import keras
import pytest

from tests.support.commands import python


@pytest.mark.skipif(keras.config.backend() != "torch", reason="it takes minutes, and least on torch")
def test_it_runs_without_a_network_or_data(tmp_path):
    bare = {"ZOO_TEST_DATA": str(tmp_path / "nothing"), "ZOO_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    rows = python("-m", "benchmarks.gpu", "--backends=torch", **bare).out.splitlines()
    assert sum(row.endswith("| passed |") for row in rows) == 7
    assert any("| zoo on torch |" in row for row in rows)
    assert any("| `train.py` on torch" in row and "% padding" in row for row in rows)
    assert any("`torch.nn.Transformer`" in row for row in rows)
