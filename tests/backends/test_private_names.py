"""When a release of a library moves a private name, this says which."""

import ast
import inspect

import keras
import pytest
from sacrebleu.metrics import BLEU, CHRF, TER

from tests.support.commands import ROOT

FILE = ROOT / "zoo/backends/keras_internals.py"
SACREBLEU_FILE = ROOT / "zoo/metrics/sacrebleu_internals.py"
MOVED = "{} no longer has `{}`; mend zoo/backends/keras_internals.py"
OF_A_MODEL = [
    "_flatten_layers",
    "_compile_loss",
    "_compile_metrics",
    "_loss_tracker",
    "_flatten_metrics_in_order",
    "_compute_loss",
    "_symbolic_build",
    "_untrack_variable",
]
OF_ADAM = ["_learning_rate", "_momentums", "_velocities"]
OF_ONE_BACKEND = {
    "tensorflow": ["_maybe_symbolic_build"],
    "jax": ["jax_state_sync"],
    "torch": ["_forward_hooks", "_forward_pre_hooks", "_track_variables"],
}
OF_OTHERS = ["_value", "_shape", "_initialize", "_kernel", "_linear_pointwise"]
OF_NAMED_TUPLES = {"_replace", "_asdict", "_fields"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_names(path):
    """Those that a file reads or sets on any object, and those that it defines or sets on its own objects."""
    used, own = set(), set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Attribute):
            used.add(node.attr)
            if isinstance(node.ctx, ast.Store) and getattr(node.value, "id", None) == "self":
                own.add(node.attr)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            own.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
    return set(filter(is_private, used)), set(filter(is_private, own))


def compiled_model():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("adam", "mse")
    model.optimizer.build(model.weights)
    return model


def test_the_names_of_keras_are_where_they_were():
    model = compiled_model()
    for name in OF_A_MODEL + OF_ONE_BACKEND[keras.config.backend()]:
        assert hasattr(model, name), MOVED.format("keras.Model", name)
    assert hasattr(model.layers[0], "_kernel"), MOVED.format("Dense", "_kernel")
    for name in OF_ADAM:
        assert hasattr(model.optimizer, name), MOVED.format("Adam", name)
    for name in ("_value", "_shape", "_initialize"):
        assert hasattr(model.weights[0], name), MOVED.format("keras.Variable", name)
    if keras.config.backend() == "torch":
        import torch

        if torch.backends.mkldnn.is_available():
            assert hasattr(torch.ops.mkldnn, "_linear_pointwise"), MOVED.format("torch", "_linear_pointwise")
    flag = "_use_cached_eval_dataset"
    assert f"{flag}=True" in inspect.getsource(keras.Model.fit), MOVED.format("keras.Model.fit", flag)


def test_keras_takes_a_data_adapter_as_it_is():
    from keras.src.trainers import data_adapters

    from zoo.backends.keras_internals import BatchAdapter

    adapter = BatchAdapter([], list)
    assert data_adapters.get_data_adapter(adapter) is adapter, MOVED.format("Keras", "DataAdapter")
    for name in vars(BatchAdapter):
        assert name.startswith("__") or hasattr(BatchAdapter.__base__, name), MOVED.format("DataAdapter", name)


@pytest.mark.any_backend
def test_a_functional_model_is_stored_under_the_names_that_a_preset_allows():
    from zoo.backends.keras_internals import functional_classes

    x = keras.Input((1,))
    model = keras.saving.serialize_keras_object(keras.Model(x, keras.ops.tanh(x)))
    for config in (model, model["config"]["layers"][-1]):
        name = config["module"], config["class_name"]
        assert name in functional_classes(), MOVED.format("Keras", ".".join(name))


@pytest.mark.any_backend
def test_the_names_of_tensorflow_are_where_they_were(tf):
    graph = tf.function(tf.negative).get_concrete_function(tf.TensorSpec(()))
    assert hasattr(graph, "inference_fn"), MOVED.format("A concrete function", "inference_fn")
    assert hasattr(graph.inference_fn, "call_flat"), MOVED.format("inference_fn", "call_flat")


@pytest.mark.any_backend
def test_the_names_of_sacrebleu_are_where_they_were():
    used, _ = private_names(SACREBLEU_FILE)
    assert used
    for metric in (BLEU, CHRF, TER):
        assert used - set(dir(metric)) == set(), f"These have left sacreBLEU; mend {SACREBLEU_FILE.name}"


@pytest.mark.any_backend
def test_each_private_name_in_that_file_is_checked_here():
    checked = {*OF_A_MODEL, *OF_ADAM, *OF_OTHERS, *(name for names in OF_ONE_BACKEND.values() for name in names)}
    assert set.union(*private_names(FILE)) == set(filter(is_private, checked))


@pytest.mark.any_backend
def test_no_other_file_uses_a_private_name_of_a_library():
    paths = [path for path in (ROOT / "zoo").rglob("*.py") if path not in (FILE, SACREBLEU_FILE)]
    names = {path: private_names(path) for path in paths}
    ours = set.union(*(own for _, own in names.values()))
    assert {path: foreign for path, (used, _) in names.items() if (foreign := used - ours - OF_NAMED_TUPLES)} == {}
    # Nor does one override a private method, or set a private attribute, that Keras has.
    assert ours & set(dir(compiled_model())) == set()
    modules = ("keras.src", "keras_hub.src", "tensorflow.python", "jax._src")
    assert [path for path in paths if any(module in path.read_text("utf-8") for module in modules)] == []
