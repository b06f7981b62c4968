import json
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import finish, python, start, worker_configs
from tests.support.models import SOURCES, TARGETS, gradient_of, translator
from tests.support.own_classes import SigmoidAttention

pytestmark = pytest.mark.any_backend
SCRIPT = Path(__file__).with_name("split_gradients.py")


def model_to_split():
    """With a user's attention, which needs no code of its own for replicas."""
    return translator(attention_class=SigmoidAttention)


@pytest.fixture(scope="module")
def one_device():
    model, losses = model_to_split(), []
    gradient = gradient_of(model, lambda: losses.append(model.train_on_batch(SOURCES[::8][:7], TARGETS[::8][:7])))
    assert np.linalg.norm(gradient) > 0.5
    return gradient, losses[0]


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_how_the_work_is_split_changes_only_the_dropout_masks(backend, tmp_path, one_device):
    gradient, loss = one_device
    model_to_split().save_to_preset(tmp_path / "model")
    found = json.loads(python(SCRIPT, "replicas", tmp_path / "model", KERAS_BACKEND=backend).out)
    assert found["replicas"] == 8
    for split in ("8 replicas, one without rows", "fit on 3 replicas, in micro-batches"):
        np.testing.assert_allclose(found[split], gradient, atol=1e-5)
    assert [found["loss"], found["fit loss"]] == pytest.approx([loss, loss], rel=1e-5)
    assert len(set(map(tuple, found["masks"]))) == 3
    assert "compute_loss, which cannot be split exactly among 8 replicas" in found["own loss"]
    if backend == "tensorflow":
        np.testing.assert_allclose(found["clipped"], gradient * 0.1 / np.linalg.norm(gradient), atol=1e-6)
        assert found["moved after an overflow"] == [False] * 3
        assert found["scale after an overflow"] == 2**23
        assert found["moved after none"] == [True] * 3


def test_two_workers_agree_with_one_device(tmp_path, one_device):
    model_to_split().save_to_preset(tmp_path / "model")
    workers = [start(SCRIPT, "worker", tmp_path / "model", TF_CONFIG=config) for config in worker_configs()]
    try:
        for found in (json.loads(finish(worker).out) for worker in workers):
            assert found["replicas"] == 2
            np.testing.assert_allclose(found["2 workers"], one_device[0], atol=1e-5)
            assert found["loss"] == pytest.approx(one_device[1], rel=1e-5)
    finally:
        for worker in workers:
            worker.kill()


def test_torch_refuses_several_devices(tmp_path):
    process = start("train.py", "--devices=2", f"--output_dir={tmp_path}", KERAS_BACKEND="torch")
    out, err = process.communicate()
    assert (process.returncode, out) == (1, "")
    assert err == "error: --devices=2 needs KERAS_BACKEND=tensorflow or jax: on torch, Keras trains on one device.\n"
