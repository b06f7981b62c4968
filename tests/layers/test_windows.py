import numpy as np
import pytest
from keras import ops

from tests.support.models import array, gradient_of, id_batch, perturb, translator
from zoo.layers import MultiHeadAttention


def pair(window):
    layers = [MultiHeadAttention(4, num_key_value_heads=2, value_dim=3, window=size) for size in (window, None)]
    for layer in layers:
        layer.build((None, None, 8))
    layers[1].set_weights(perturb(layers[0]).get_weights())
    return layers


def band(length, window):
    return np.where(abs(np.arange(length) - np.arange(length)[:, None]) <= window, 0, -1e9).astype("float32")


@pytest.mark.parametrize(("window", "causal"), [(1, False), (3, True), (5, False), (40, True)])
def test_a_window_equals_full_attention_under_a_band_mask(window, causal):
    windowed, full = pair(window)
    x = np.random.default_rng(0).normal(size=(2, 10, 8)).astype("float32")
    mask = np.arange(10) < np.array([[10], [7]])
    expected = array(full(x, mask=mask, causal=causal, bias=band(10, window)))
    np.testing.assert_allclose(array(windowed(x, mask=mask, causal=causal))[mask], expected[mask], atol=1e-5)


def test_a_window_holds_with_a_cache():
    windowed, full = pair(2)
    x = np.random.default_rng(0).normal(size=(2, 7, 8)).astype("float32")
    cache, parts = windowed.empty_cache(2, 7), []
    for piece in np.split(x, [3, 4, 5, 6], axis=1):
        outputs, cache = windowed(piece, causal=True, cache=cache)
        parts.append(array(outputs))
    np.testing.assert_allclose(np.concatenate(parts, axis=1), array(full(x, causal=True, bias=band(7, 2))), atol=1e-5)


@pytest.mark.any_backend
def test_no_score_matrix_grows_with_the_square_of_the_length():
    sizes = []

    class Counting(MultiHeadAttention):
        def attend(self, queries, keys, values, bias, training=None):
            sizes.append(np.prod(queries.shape[:3]) * keys.shape[2])
            return super().attend(queries, keys, values, bias, training)

    encode = translator(attention_window=4, position_encoding="relative", attention_class=Counting).backbone.encode
    for length in (100, 400):
        encode(np.ones((1, length), "int32"), np.ones((1, length), bool))
    assert sizes[-2:] == [2 * 100 * 12, 2 * 400 * 12]


class Banded(MultiHeadAttention):
    """A window of 2, by a mask over the whole matrix of scores."""

    def attend(self, queries, keys, values, bias, training=None):
        if self.name == "self_attention":
            places = ops.arange(ops.shape(keys)[2])
            bias = bias + ops.where(ops.abs(places[:, None] - places) <= 2, 0.0, -1e9)
        return super().attend(queries, keys, values, bias, training)


def test_training_through_the_blocks_gives_the_gradient_under_a_band_mask():
    batch = id_batch(source_length=11, target_length=9)
    models = [translator(attention_window=2), translator(attention_class=Banded), translator()]
    found, banded, full = (gradient_of(model, lambda model=model: model.train_on_batch(*batch)) for model in models)
    np.testing.assert_allclose(found, banded, atol=1e-5)
    assert np.abs(found - full).max() > 1e-3
