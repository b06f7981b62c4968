"""What every public layer must do."""

import keras
import numpy as np
import pytest

from tests.support import reference
from tests.support.models import array, perturb
from zoo import layers
from zoo.errors import ZooError
from zoo.layers.dropout import Dropout

X = np.random.default_rng(0).normal(size=(2, 5, 8)).astype("float32")
CASES = {
    "MultiHeadAttention": ({"num_heads": 2, "key_dim": 3, "value_dim": 5, "dropout": 0.1}, [X]),
    "FeedForward": ({"intermediate_dim": 12, "activation": "swish", "gated": True}, [X]),
    "Normalization": ({"norm_type": "rms", "epsilon": 0.5}, [X]),
    "SinusoidalPositions": ({"layout": "halves"}, [X]),
    "LearnedPositions": ({"max_sequence_length": 9}, [X]),
    "TiedEmbedding": ({"vocabulary_size": 11, "hidden_dim": 8}, [np.arange(10, dtype="int32").reshape(2, 5)]),
    "EncoderBlock": ({"num_heads": 2, "intermediate_dim": 12, "norm_position": "pre"}, [X]),
    "DecoderBlock": ({"num_heads": 2, "intermediate_dim": 12}, [X, X[:, :3, :6]]),
    "Encoder": ({"num_layers": 1, "num_heads": 2, "intermediate_dim": 12, "position_encoding": "learned"}, [X]),
    "Decoder": ({"num_layers": 1, "num_heads": 2, "intermediate_dim": 12, "position_encoding": "rotary"}, [X]),
}


@pytest.mark.parametrize("name", sorted(set(layers.__all__) - {"Cache"}))
def test_config_saving_shapes_and_dtypes(name, tmp_path):
    options, inputs = CASES[name]
    layer = getattr(layers, name)(**options)
    assert keras.saving.get_registered_name(type(layer)) == f"zoo>{name}"
    assert options.items() <= layer.get_config().items()
    assert type(layer).from_config(layer.get_config()).get_config() == layer.get_config()

    symbolic = [keras.Input((None, *x.shape[2:]), dtype=str(x.dtype)) for x in inputs]
    model = perturb(keras.Model(symbolic, layer(*symbolic)))
    assert model.output_shape == (None, None, 8)
    expected = array(layer(*inputs))
    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(array(keras.models.load_model(tmp_path / "model.keras")(inputs)), expected, atol=1e-6)

    for dtype in ("float16", "bfloat16"):
        half = getattr(layers, name)(**options, dtype=f"mixed_{dtype}")
        half(*inputs)
        half.set_weights(layer.get_weights())
        outputs = half(*inputs)
        assert keras.backend.standardize_dtype(outputs.dtype) == dtype
        np.testing.assert_allclose(array(keras.ops.cast(outputs, "float32")), expected, atol=0.15)


def test_sinusoids_follow_the_paper_at_any_length():
    vectors = array(layers.SinusoidalPositions()(np.zeros((1, 3000, 6), "float32")))[0]
    np.testing.assert_allclose(vectors, reference.sinusoids(3000, 6), atol=1e-4)


@pytest.mark.parametrize("rotary", [False, True])
def test_attention_with_a_cache_equals_attention_without(rotary):
    attention = layers.MultiHeadAttention(2, key_dim=4, value_dim=3, rotary=rotary)
    expected = array(attention(X, causal=True))
    cache, parts = attention.empty_cache(2, 7), []
    for piece in np.split(X, [2, 3], axis=1):
        outputs, cache = attention(piece, causal=True, cache=cache)
        parts.append(array(outputs))
    np.testing.assert_allclose(np.concatenate(parts, axis=1), expected, atol=1e-6)


def test_a_full_cache_gives_no_wrong_numbers():
    attention = layers.MultiHeadAttention(2)
    attention.build(X.shape)
    _, cache = attention(X[:, :3], cache=attention.empty_cache(2, 4))
    if keras.config.backend() == "torch":
        with pytest.raises(IndexError, match="out of bounds"):
            attention(X[:, 3:], cache=cache)
    else:
        assert np.isnan(array(attention(X[:, 3:], cache=cache)[0])).all()


def test_a_cache_works_in_the_functional_api():
    attention = layers.MultiHeadAttention(2, rotary=True)
    token, keys, values = keras.Input((1, 8)), keras.Input((2, 5, 4)), keras.Input((2, 5, 4))
    cache = layers.Cache(keys, values, *(keras.Input(batch_shape=shape, dtype="int32") for shape in [(), (5,)]))
    outputs, written = attention(token, cache=cache)
    step = keras.Model([token, *cache], [outputs, *written])
    state, parts = attention.empty_cache(2, 5), []
    for piece in np.split(X, 5, axis=1):
        outputs, *state = step([keras.ops.array(piece), *state])
        parts.append(array(outputs))
    np.testing.assert_allclose(np.concatenate(parts, axis=1), array(attention(X, causal=True)), atol=1e-6)


def test_projected_memory_stands_for_the_memory_with_or_without_a_mask():
    block, inputs, memory = layers.DecoderBlock(2, 12), *map(keras.ops.convert_to_tensor, (X, X[:, :3]))
    for options in ({}, {"memory_mask": np.array([[True, True, False]] * 2)}):
        expected = array(block(inputs, memory, **options))
        projected = block.cross_attention.keys_values(memory)
        np.testing.assert_allclose(array(block(inputs, projected, **options)), expected, atol=1e-6)


def test_blocks_honour_the_mask_of_a_keras_embedding():
    model = keras.Sequential(
        [keras.layers.Embedding(9, 8, mask_zero=True), layers.SinusoidalPositions(), layers.EncoderBlock(2, 12)]
    )
    padded, alone = array(model(np.array([[3, 4, 0, 0]]))), array(model(np.array([[3, 4]])))
    np.testing.assert_allclose(padded[:, :2], alone, atol=1e-5)


def test_half_precision_survives_a_row_of_padding():
    outputs = layers.EncoderBlock(2, 12, dtype="mixed_float16")(X, mask=np.array([[True] * 5, [False] * 5]))
    assert np.isfinite(array(outputs)).all()


def test_dropout_drops_its_rate_keeps_the_mean_and_draws_anew():
    layer, ones = Dropout(0.3), np.ones((401, 251), "float32")
    first, second = (array(layer(ones, training=True)) for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.015)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.09, abs=0.01)
    np.testing.assert_array_equal(array(layer(ones)), ones)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: layers.MultiHeadAttention(3)(X), "does not divide into 3 heads"),
        (lambda: layers.LearnedPositions(4)(X), "max_sequence_length is 4"),
        (lambda: layers.FeedForward(4, activation="tanh"), "activation must be one of"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ZooError, match=message):
        make()
