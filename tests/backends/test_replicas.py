import json
from pathlib import Path

import keras
import numpy as np
import pytest

from tests.support.commands import on_two_workers, python, zoo
from tests.support.models import SOURCES, TARGETS, gradient_of, translator
from tests.support.own_classes import SigmoidAttention
from zoo.backends.cluster import hosts_in_tf_config, own_gpus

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


def results_in(folder):
    return [json.loads(path.read_text()) for path in folder.glob("results-*.json")]


@pytest.mark.any_backend
@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_how_the_work_is_split_changes_only_the_dropout_masks(backend, tmp_path, one_device):
    gradient, loss = one_device
    model_to_split().save_to_preset(tmp_path / "model")
    python(SCRIPT, "replicas", tmp_path / "model", KERAS_BACKEND=backend)
    (found,) = results_in(tmp_path)
    assert found["replicas"] == 8
    for split in (
        "8 replicas, one without rows",
        "fit on 3 replicas, in micro-batches",
        "packed and compiled, on 3 replicas",
    ):
        np.testing.assert_allclose(found[split], gradient, atol=1e-5)
    assert [found["loss"], found["fit loss"]] == pytest.approx([loss, loss], rel=1e-5)
    assert np.linalg.norm(found["a language model alone"]) > 0.5
    np.testing.assert_allclose(
        found["a language model packed on 3 replicas"], found["a language model alone"], atol=1e-5
    )
    assert np.linalg.norm(found["arrays alone"]) > 0.5
    np.testing.assert_allclose(found["arrays on 3 replicas"], found["arrays alone"], atol=1e-5)
    assert len(set(map(tuple, found["masks"]))) == 3
    assert "compute_loss, which cannot be split exactly among 8 replicas" in found["own loss"]
    if backend == "tensorflow":
        np.testing.assert_allclose(found["clipped"], gradient * 0.1 / np.linalg.norm(gradient), atol=1e-6)
        (table,), _ = found["Adam alone"]
        copies, iterations = found["Adam in XLA on each replica"]
        np.testing.assert_allclose(copies, [table] * 3, atol=1e-5)
        assert iterations == [2, 2, 2]
        assert found["moved after an overflow"] == [False] * 3
        assert found["scale after an overflow"] == 2**23
        assert found["moved after none"] == [True] * 3


def test_two_workers_agree_with_one_device(tmp_path, one_device):
    model_to_split().save_to_preset(tmp_path / "model")
    on_two_workers(SCRIPT, "worker", tmp_path / "model")
    first, second = results_in(tmp_path)
    for found in (first, second):
        assert found["replicas"] == 2
        np.testing.assert_allclose(found["2 workers"], one_device[0], atol=1e-5)
        assert found["loss"] == pytest.approx(one_device[1], rel=1e-5)
        assert "compute_loss, which cannot be split exactly among 2 replicas" in found["own loss"]
    if keras.config.backend() == "torch":
        assert first["mask"] != second["mask"]


@pytest.mark.any_backend
def test_workers_that_share_a_machine_take_different_gpus(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    jobs = {"chief": ["a:1"], "worker": ["b:1", "a:2", "a:3"]}
    found = []
    for task in [{"type": "chief", "index": 0}, *({"type": "worker", "index": index} for index in range(3))]:
        monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": jobs, "task": task}))
        found.append(own_gpus(*hosts_in_tf_config(), devices=2))
    assert found == [range(2), None, range(2, 4), range(4, 6)]
    assert own_gpus(["localhost:1", "127.0.0.1:2"], 1, None) == range(1, 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    assert own_gpus(["a:1", "a:2"], 1, None) is None


LAUNCHERS = {
    "tensorflow": {"TF_CONFIG": '{"cluster": {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}}'},
    "jax": {"KERAS_DISTRIBUTION_NUM_PROCESSES": "2"},
    "torch": {"WORLD_SIZE": "2", "LOCAL_RANK": "0"},
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_dry_run_counts_its_own_backends_workers_and_refuses_anothers(launcher, monkeypatch):
    for name, value in LAUNCHERS[launcher].items():
        monkeypatch.setenv(name, value)
    result = zoo("train", "--dry_run")
    if launcher == keras.config.backend():
        assert "on 2 workers" in result.out
    else:
        assert f"needs KERAS_BACKEND={launcher}" in result.err


@pytest.mark.skipif(keras.config.backend() != "torch", reason="the others have several devices in one process")
def test_several_devices_on_torch_lead_to_torchrun():
    assert "`torchrun --nproc_per_node=2 train.py ...`" in zoo("train", "--devices=2", "--dry_run").err
