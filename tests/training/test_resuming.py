"""An interruption changes nothing."""

import errno
import random
import shutil
import signal
import time

import keras
import numpy as np
import pytest

from tests.support.commands import ROOT, on_two_workers, python, start, zoo
from tests.support.runs import log_of, saved_weights, small_run, write_pairs
from zoo.models import Translator
from zoo.training import folder as run_folder
from zoo.training.checkpoints import StepFiles


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def test_a_run_resumed_past_a_damaged_checkpoint_equals_the_unbroken_one(tmp_path):
    flags = [*small_run(tmp_path, average_every=2), "--checkpoint_steps=5", "--steps=17"]
    assert zoo(*flags).code == 0
    run = tmp_path / "run"
    unbroken, store = saved_weights(run / "preset"), StepFiles(run / "checkpoints")
    assert store.steps() == [15, 17]
    content = bytearray(store.path(17).read_bytes())
    content[len(content) // 2 : len(content) // 2 + 300] = b"x" * 300
    store.path(17).write_bytes(content)
    shutil.rmtree(run / "preset")

    again = zoo(*flags)
    assert "step-00000017.npz is damaged" in again.err
    assert "Resuming from step 15" in again.err
    np.testing.assert_array_equal(saved_weights(run / "preset"), unbroken)
    assert [entry["step"] for entry in log_of(run) if "loss" in entry] == list(range(1, 18))


@pytest.mark.any_backend
def test_a_packed_and_compiled_run_resumes_to_the_unbroken_weights(tmp_path):
    flags = [*small_run(tmp_path), "--checkpoint_steps=3", "--steps=5", "--jit_compile"]
    assert "The step is compiled, in float32, on batches packed into" in zoo(*flags).err
    unbroken = saved_weights(tmp_path / "run/preset")
    StepFiles(tmp_path / "run/checkpoints").path(5).unlink()
    assert "Resuming from step 3" in zoo(*flags).err
    np.testing.assert_array_equal(saved_weights(tmp_path / "run/preset"), unbroken)
    assert 0 < np.mean([entry["padding"] for entry in log_of(tmp_path / "run") if "loss" in entry]) < 0.5


@pytest.mark.any_backend
def test_a_run_keeps_the_precision_and_the_batches_that_a_gpu_chose(tmp_path, monkeypatch):
    flags = small_run(tmp_path)
    with monkeypatch.context() as gpu:
        gpu.setattr("zoo.backends.backend.gpu_has_bfloat16", lambda: True)
        gpu.setattr("zoo.backends.backend.compiling_pays", lambda: True)
        assert "is compiled, in bfloat16, on batches packed" in zoo(*flags, "--steps=1").err
    assert "is not compiled, in bfloat16, on batches packed" in zoo(*flags, "--steps=2").err
    assert "precision was 'bfloat16' and is now 'float32'" in zoo(*flags, "--steps=3", "--precision=float32").err
    assert "batching was 'packed'" in zoo(*flags, "--steps=3", "--batching=like_length").err


@pytest.mark.any_backend
def test_a_loss_that_is_read_later_still_names_its_step_and_reaches_no_file(tmp_path, monkeypatch):
    stretches, update_from = [], Translator.update_from

    def poisoned(model, batches):
        batches, done = list(batches), sum(stretches)
        stretches.append(len(batches))
        if done < 27 <= sum(stretches):
            batches[26 - done][2][:] = np.nan
        return update_from(model, batches)

    monkeypatch.setattr(Translator, "update_from", poisoned)
    monkeypatch.setattr("zoo.training.loop._STRETCH_SECONDS", 1e6)
    result = zoo(*small_run(tmp_path), "--steps=1000", "--checkpoint_steps=15")
    assert stretches == [1, 9, 5, 5, 10]
    assert "The loss is nan at step 27" in result.err
    assert StepFiles(tmp_path / "run/checkpoints").steps() == [15]
    assert [entry["step"] for entry in log_of(tmp_path / "run")] == [10, 20]


@pytest.mark.any_backend
def test_five_sigkills_and_two_polite_signals_end_with_the_unbroken_weights(tmp_path):
    def flags(name):
        return [*small_run(tmp_path, name, average_every=90), "--checkpoint_steps=7", "--steps=400"]

    python("-m", "zoo", *flags("unbroken"))
    store, draw = StepFiles(tmp_path / "broken/checkpoints"), random.Random(0)
    for number in [signal.SIGKILL] * 3 + [signal.SIGINT, signal.SIGTERM] + [signal.SIGKILL] * 2:
        target = max(store.steps(), default=0) + draw.randrange(1, 25)
        process = start("-m", "zoo", *flags("broken"))
        wait_until(lambda target=target: max(store.steps(), default=0) >= target, process)
        time.sleep(draw.random() / 15)
        process.send_signal(number)
        err = process.communicate()[1]
        assert process.returncode != 0
        if number != signal.SIGKILL:
            assert f"Stopped at step {store.steps()[-1]}." in err
    python("-m", "zoo", *flags("broken"))
    np.testing.assert_array_equal(*(saved_weights(tmp_path / name / "preset") for name in ("broken", "unbroken")))
    assert not list((tmp_path / "broken").rglob("*.partial"))


def test_a_run_that_moves_between_one_device_workers_and_replicas_follows_the_same_losses(tmp_path):
    def flags(name, steps):
        return [*small_run(tmp_path, name, dropout=0, warmup_steps=10), f"--dev={dev}", f"--steps={steps}"]

    dev = write_pairs(tmp_path / "dev.tsv", slice(2))
    assert zoo(*flags("alone", 9)).code == zoo(*flags("split", 2)).code == 0
    workers = on_two_workers(ROOT / "train.py", *flags("split", 5)[1:], "--eval_steps=4")
    assert "2 workers" in workers.err
    assert "step 4  dev perplexity" in workers.err
    assert workers.out.count(str(tmp_path / "split/preset")) == 1
    if keras.config.backend() == "tensorflow":
        mirrored = python("-m", "zoo", *flags("split", 7), "--devices=2", "--micro_batch_tokens=20")
        assert "MirroredStrategy on CPU:0, CPU:1" in mirrored.err
        assert "NO GPU FOUND" in mirrored.err and "`cuda` extra" in mirrored.err
    assert "Resuming from step" in zoo(*flags("split", 9)).err
    alone, split = (
        [entry["loss"] for entry in log_of(tmp_path / name) if "loss" in entry] for name in ("alone", "split")
    )
    assert len(alone) == 9
    assert split == pytest.approx(alone, rel=1e-4)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    assert zoo(*small_run(folder), "--steps=4").code == 0
    return folder / "run"


@pytest.fixture
def flags(finished, tmp_path):
    """Flags that go on with a copy of a finished run."""
    shutil.copytree(finished, tmp_path / "run")
    return small_run(tmp_path)


@pytest.mark.any_backend
def test_a_busy_folder_and_changed_settings_or_data_are_refused(flags, tmp_path):
    with run_folder.locked(tmp_path / "run"):
        assert "is busy" in zoo(*flags).err
    assert "dropout was 0.2 and is now 0.3" in zoo(*flags, "--set=dropout=0.3").err
    assert "seed was 0 and is now 1" in zoo(*flags, "--seed=1").err
    assert "may rise, but not fall" in zoo(*flags, "--steps=3").err
    write_pairs(tmp_path / "train.tsv", slice(1, None))
    assert "the training data (SHA-256) was" in zoo(*flags).err
    assert StepFiles(tmp_path / "run/checkpoints").steps() == [4]


@pytest.mark.any_backend
def test_a_full_disk_loses_no_checkpoint(flags, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full)
    (damaged := tmp_path / "run/checkpoints/step-00000005.npz").write_text("not a good one")
    result = zoo(*flags, "--steps=6")
    assert result.code == 1
    assert "No space left on device. The last good checkpoint, of step 4, is kept." in result.err
    damaged.unlink()
    assert [path.name for path in (tmp_path / "run/checkpoints").iterdir()] == ["step-00000004.npz"]


@pytest.mark.any_backend
def test_a_loss_that_turns_nan_stops_the_run_and_keeps_a_good_checkpoint(tmp_path):
    result = zoo(*small_run(tmp_path, learning_rate_scale=1e30), "--steps=50", "--checkpoint_steps=1")
    assert result.code == 1
    assert "The loss is nan at step 2" in result.err
    assert "The last good checkpoint, of step 1, is kept." in result.err
    assert not (tmp_path / "run/preset").exists()


@pytest.mark.any_backend
def test_a_home_that_cannot_be_written_is_found_before_training(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ZOO_HOME", str(tmp_path / "file/home"))
    assert "--save_as cannot write to" in zoo(*small_run(tmp_path), "--save_as=mine").err
    assert not (tmp_path / "run").exists()
