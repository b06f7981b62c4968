"""Each formula, and each kernel that a backend puts in its place, gives NumPy's result."""

import contextlib
import inspect

import keras
import numpy as np
import pytest

from tests.support.models import array, backbone, gradient_of, id_batch
from tests.support.reference import log_softmax
from zoo.backends import backend
from zoo.backends.interface import Backend
from zoo.backends.random_bits import hashed_dropout
from zoo.decoding.best_tokens import allowed_and_normaliser, take_rows
from zoo.layers.attention import attention
from zoo.layers.blocks import residual
from zoo.layers.cache import write_slots
from zoo.layers.dropout import dropout
from zoo.layers.embedding import dot_with_table
from zoo.layers.heads import join_heads, split_heads
from zoo.layers.large_tables import as_array, as_tensor
from zoo.layers.normalization import layer_norm
from zoo.layers.projection import linear
from zoo.models import Translator
from zoo.optimization import SmoothedCrossEntropy
from zoo.optimization.loss import logsumexp_of_product

FORMULAS = [
    allowed_and_normaliser,
    as_array,
    as_tensor,
    attention,
    dot_with_table,
    dropout,
    layer_norm,
    linear,
    logsumexp_of_product,
    residual,
    take_rows,
    write_slots,
]


def normal(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype("float32") for shape in shapes]


def each_way(function, *arguments, **options):
    """The plain formula's result, and then the backend's. TensorFlow has a way for each kind of work."""
    arguments = [keras.ops.convert_to_tensor(x) if isinstance(x, np.ndarray) else x for x in arguments]
    yield array(inspect.unwrap(function)(*arguments, **options))
    contexts = [contextlib.nullcontext()]
    if keras.config.backend() == "tensorflow":
        from zoo.backends.tensorflow.tracing import Work, doing

        contexts = map(doing, Work)
    for context in contexts:
        with context:
            result = array(function(*arguments, **options))
        yield result


def test_the_backend_has_the_whole_interface_and_no_kernel_without_a_formula():
    methods = {name: method for name, method in vars(Backend).items() if not name.startswith("_")}
    assert [name for name in [*methods, *Backend.__annotations__] if not hasattr(backend, name)] == []
    kernels = {
        name: function
        for name, function in inspect.getmembers(backend.kernels, inspect.isfunction)
        if function.__module__ == backend.kernels.__name__ and not name.startswith("_")
    }
    replaced = {formula.__name__: formula for formula in FORMULAS if hasattr(formula, "__wrapped__")}
    assert kernels.keys() == replaced.keys()
    for name, formula in replaced.items():
        assert list(inspect.signature(kernels[name]).parameters) == list(inspect.signature(formula).parameters)


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("length", [1, 3, 1024])
def test_attention(length, scaled):
    queries, keys, values, bias = normal((2, 4, length, 5), (2, 4, 6, 5), (2, 4, 6, 7), (2, 1, 1, 6))
    scores = np.einsum("bhqd,bhkd->bhqk", queries, keys) / (5**0.5 if scaled else 1)
    for found in each_way(attention, queries, keys, values, bias, scaled=scaled):
        np.testing.assert_allclose(found, np.exp(log_softmax(scores + bias)) @ values, atol=1e-5)


@pytest.mark.parametrize("length", [1, 3])
def test_heads(length):
    (x,) = normal((2, length, 8))
    heads = np.stack(np.split(x, 4, axis=-1), axis=1)
    for found in each_way(split_heads, x, 4):
        np.testing.assert_array_equal(found, heads)
    for found in each_way(join_heads, heads):
        np.testing.assert_array_equal(found, x)


def test_products():
    x, weights, bias = normal((2, 3, 16), (16, 5), (5,))
    for found in each_way(linear, x, weights, bias):
        np.testing.assert_allclose(found, x @ weights + bias, atol=1e-5)
    for found in [*each_way(linear, x[0], weights, None), *each_way(dot_with_table, x[0], weights.T.copy())]:
        np.testing.assert_allclose(found, x[0] @ weights, atol=1e-5)


def test_layer_norm_and_taking_rows():
    x, gamma, beta = normal((2, 3, 8), (8,), (8,))
    expected = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 0.1) * gamma + beta
    for found in each_way(layer_norm, x, gamma, beta, 0.1):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    for found in each_way(take_rows, x, np.array([1, 1, 0], "int32")):
        np.testing.assert_array_equal(found, x[[1, 1, 0]])


def test_residual():
    x, y = normal((2, 3, 8), (2, 3, 8))
    for found in each_way(residual, x, y):
        np.testing.assert_array_equal(found, x + y)


@pytest.mark.skipif(keras.config.backend() != "jax", reason="it is JAX's")
def test_a_narrow_models_program_grows_no_faster_than_its_depth():
    import jax

    def instructions(depth):
        def stack(x, weights):
            for matrix in weights:
                x = layer_norm(residual(x, x @ matrix), matrix[0], matrix[1], 1e-6)
            return (x**3).sum()

        x, *weights = normal(*[(32, 32)] * (depth + 1))
        return jax.jit(jax.grad(stack, 1)).lower(x, weights).compile().as_text().count(" = ")

    assert instructions(8) < 2.3 * instructions(4)


def test_dropout():
    for found in each_way(dropout, np.ones((401, 251), "float32"), 0.2, keras.random.SeedGenerator(0)):
        assert np.unique(found) == pytest.approx([0, 1.25], abs=1e-4)
        assert (found == 0).mean() == pytest.approx(0.2, abs=0.01)


def test_hashed_masks_are_independent_across_places_draws_and_replicas():
    def kept(seed, replica=0):
        ones = keras.ops.ones((8, 50, 256))
        return array(hashed_dropout(ones, 0.5, keras.ops.array(seed), replica)).reshape(400, 256) - 1

    mask = kept([7, 0])
    neighbours = [np.roll(mask, shift, axis) for shift in (1, 2, 50, 128) for axis in (0, 1)]
    for other in (np.ones_like(mask), kept([7, 1]), kept([8, 0]), kept([0, 7]), kept([7, 0], 1), *neighbours):
        assert abs(np.mean(mask * other)) < 4 / mask.size**0.5
    assert np.abs(mask @ mask.T / 256 - np.eye(400)).max() < 0.35  # no row is much like another


def test_writing_slots():
    tensor, newest = normal((2, 3, 8, 5), (2, 3, 2, 5))
    expected = np.concatenate([tensor[:, :, :4], newest, tensor[:, :, 6:]], axis=2)
    for found in each_way(write_slots, tensor, newest, np.array(4, "int32")):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.skipif(keras.config.backend() != "torch", reason="it is torch's")
def test_onednn_gives_torchs_product_and_gradients(monkeypatch):
    import torch

    monkeypatch.setattr("zoo.backends.torch.products._ONEDNN_IS_FASTER", torch.backends.mkldnn.is_available())
    operands = [torch.tensor(x, requires_grad=True) for x in normal((8, 40, 128), (128, 130), (130,))]
    x, weights, bias = operands
    upstream = torch.tensor(normal((8, 40, 130))[0])
    results = (linear(x, weights, bias), x @ weights + bias)
    found, expected = ([y, *torch.autograd.grad(y, operands, upstream)] for y in results)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-5)


@pytest.mark.skipif(keras.config.backend() != "jax", reason="it is JAX's")
def test_what_cudnn_is_given_means_the_same_to_jaxs_own_attention(monkeypatch):
    """There is no cuDNN on a CPU, so the call goes to JAX's other implementation."""
    import jax

    asked, original = [], jax.nn.dot_product_attention

    def on_the_cpu(*arguments, implementation, **options):
        asked.append(implementation)
        return original(*arguments, **options)

    monkeypatch.setattr(jax.nn, "dot_product_attention", on_the_cpu)
    monkeypatch.setattr(backend.kernels, "gpu_has_bfloat16", lambda: True)
    queries, keys, values, noise = normal((2, 3, 64, 8), (2, 3, 66, 8), (2, 3, 66, 8), (2, 1, 1, 66))
    operands = [keras.ops.cast(x, "bfloat16") for x in (queries, keys, values, np.where(noise > 0, 0, -1e9))]
    formula, fused = each_way(attention, *operands)
    assert asked == ["cudnn"]
    np.testing.assert_allclose(fused.astype("float32"), formula.astype("float32"), atol=0.05)


def test_the_normaliser_holds_however_unlikely_the_labelled_token_is():
    rows, table = normal((6, 16), (900, 16))
    rows *= np.array([0.1, 1, 3, 5, 10, 60], "float32")[:, None]
    logits = rows.astype(float) @ table.T
    for likely in (logits.argmax(1), logits.argmin(1)):
        for found in each_way(logsumexp_of_product, rows, table, likely.astype("int32")):
            np.testing.assert_allclose(found, np.logaddexp.reduce(logits, axis=1), rtol=3e-6)


def test_the_lean_paths_gradient_equals_the_one_that_keras_derives():
    model, batch = Translator(backbone()), id_batch()
    plain = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    found, expected = (
        gradient_of(model, lambda: model.train_on_batch(*batch), loss=loss)
        for loss in (SmoothedCrossEntropy(0.0), plain)
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)
