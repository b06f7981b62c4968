"""A kernel's hints, and the size of its weights, pick among ways that must all give NumPy's result."""

import keras
import numpy as np
import pytest

from tests.support.models import array, backbone, gradient_of, id_batch
from tests.support.reference import log_softmax
from zoo.backends import backend
from zoo.models import Translator
from zoo.optimization import SmoothedCrossEntropy

LARGE = 2**16  # by a width of 16, enough weights for TensorFlow's other kernel


def normal(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype("float32") for shape in shapes]


def tensors(*values):
    return map(keras.ops.convert_to_tensor, values)


@pytest.mark.parametrize("one_step", [False, True])
@pytest.mark.parametrize("queries", [1, 3])
def test_attentions_products_and_softmax(queries, one_step):
    left, keys, values = normal((2, 4, queries, 5), (2, 4, 6, 5), (2, 4, 6, 7))
    scores = backend.matmul(*tensors(left, keys), transposed=True, one_step=one_step)
    found = backend.matmul(backend.softmax(scores, one_step=one_step), *tensors(values), one_step=one_step)
    expected = np.exp(log_softmax(np.einsum("bhqd,bhkd->bhqk", left, keys))) @ values
    np.testing.assert_allclose(array(found), expected, atol=1e-5)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("units", [5, LARGE])
def test_projections(units, training):
    rows, kernel, bias = normal((3, 16), (16, units), (units,))
    found = backend.project(*tensors(rows, kernel, bias), training=training)
    np.testing.assert_allclose(array(found), rows @ kernel + bias, atol=1e-5)


@pytest.mark.parametrize("size", [9, LARGE])
def test_the_normaliser_holds_however_unlikely_the_hinted_token_is(size):
    rows, table = normal((6, 16), (size, 16))
    rows *= np.array([0.1, 1, 3, 5, 10, 60], "float32")[:, None]
    logits = rows.astype(float) @ table.T
    for likely in (logits.argmax(1), logits.argmin(1)):
        found = backend.logsumexp_of_product(*tensors(rows, table, likely.astype("int32")))
        np.testing.assert_allclose(array(found), np.logaddexp.reduce(logits, axis=1), rtol=3e-6)


def test_a_large_tables_gradient_equals_the_one_that_keras_derives():
    model, batch = Translator(backbone(LARGE)), id_batch()
    plain = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    found, expected = (
        gradient_of(model, lambda: model.train_on_batch(*batch), loss=loss)
        for loss in (SmoothedCrossEntropy(0.0), plain)
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)
