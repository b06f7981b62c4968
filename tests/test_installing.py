"""One backend is enough, and so is a system without POSIX's signals."""

import importlib.metadata
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.commands import ROOT, python, start
from tests.support.runs import small_run

pytestmark = pytest.mark.any_backend
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
ONLY_JAX = """
import sys
import keras, keras_hub, zoo
from zoo.cli.main import main

folder, *flags = sys.argv[1:]
model = zoo.from_preset("transformer_tiny_ende")
assert model.translate("I am tired.") == "Ich bin müde."
assert str(zoo.from_preset("transformer_tiny_parser").parse("Mice ran.")).startswith("(")

assert main([*flags, "--steps=1"]) == main([*flags, "--steps=2"]) == 0
assert main(["eval", f"--preset={folder}/run/preset", f"--test={folder}/train.tsv"]) == 0

model, pairs = keras_hub.models.Seq2SeqLM.from_preset(f"{folder}/run/preset"), (["one", "eight"], ["eins", "acht"])
before = model.evaluate(*pairs, verbose=0)
model.fit(zip(*pairs), epochs=3, verbose=0)
model.save(f"{folder}/model.keras")
assert keras.models.load_model(f"{folder}/model.keras").evaluate(*pairs, verbose=0) < before
assert model.predict({"encoder_text": pairs[0], "decoder_text": pairs[1]}, verbose=0).ndim == 3
"""
NO_POSIX = """
import signal, sys
del signal.SIGPIPE
from zoo.cli.main import main
sys.exit(main(["presets", "--json"]))
"""


@pytest.fixture
def jax_alone(tmp_path):
    """An environment in which the other frameworks cannot be imported."""
    for name in ("tensorflow", "tensorflow_text", "torch"):
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError('No module named {name}', name='{name}')")
    return {"PYTHONPATH": f"{tmp_path}:{ROOT}"}


def test_jax_alone_does_everything(jax_alone, tmp_path):
    result = python("-c", ONLY_JAX, tmp_path, *small_run(tmp_path), KERAS_BACKEND="jax", **jax_alone)
    assert "Resuming from step 1" in result.err


def test_the_default_backend_without_tensorflow_says_what_to_set(jax_alone):
    process = start("-m", "zoo", "translate", "--preset=transformer_tiny_ende", KERAS_BACKEND="tensorflow", **jax_alone)
    assert process.communicate("")[1] == (
        "error: Keras is set to run on TensorFlow, which is not installed. Set KERAS_BACKEND to jax or torch.\n"
    )


def test_a_closed_pipe_ends_a_command_quietly_without_sigpipe():
    with start("-c", NO_POSIX) as process:
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 141


def test_the_requirements_without_tensorflow_are_those_of_the_zoo_and_keras_hub():
    lines = (ROOT / "requirements-no-tensorflow.txt").read_text("utf-8").splitlines()
    listed = {canonicalize_name(one.name): one for one in map(Requirement, lines[1:])}
    ours = {canonicalize_name(one.name): one for one in map(Requirement, PROJECT["dependencies"])}
    lines = [line for line in importlib.metadata.requires("keras-hub") if "extra ==" not in line]
    of_keras_hub = {canonicalize_name(Requirement(line).name) for line in lines}
    left_out = {"tensorflow", "tensorflow-text", "keras-hub", "keras-nlp"}
    assert listed.keys() == (ours.keys() | of_keras_hub) - left_out
    assert {name: listed[name] for name in ours.keys() - left_out} == {
        name: ours[name] for name in ours.keys() - left_out
    }
    assert not ours["tensorflow-text"].marker.evaluate({"platform_system": "Windows"})
