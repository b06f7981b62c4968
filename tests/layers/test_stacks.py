"""The stacks as a Keras user composes them."""

import keras
import numpy as np
import pytest

from tests.support.models import array, perturb
from zoo.errors import ConfigError
from zoo.layers import Decoder, DecoderBlock, Encoder, EncoderBlock, SinusoidalPositions, TiedEmbedding

SIZES = {"num_layers": 2, "num_heads": 2, "intermediate_dim": 12}
X = np.random.default_rng(0).normal(size=(2, 4, 8)).astype("float32")


def test_keras_masks_keep_padding_out_of_all_three_transformers_and_they_save(tmp_path):
    source, target = keras.Input((None,), dtype="int32"), keras.Input((None,))  # Keras's default is floats
    table = TiedEmbedding(20, 8, mask_zero=True)
    x, y = SinusoidalPositions()(table(source)), table(target)
    memory = Encoder(**SIZES)(x)
    outputs = [
        keras.layers.GlobalAveragePooling1D()(memory),
        table(Decoder(**SIZES, position_encoding="alibi")(y), reverse=True),
        table(Decoder(**SIZES, position_encoding="rotary")(y, memory), reverse=True),
    ]
    perturb(model := keras.Model([source, target], outputs)).save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")

    alone = model([np.array([[5, 6, 7]]), np.array([[8.0, 9]])])
    padded = loaded([np.array([[5, 6, 7, 0, 0]]), np.array([[0.0, 8, 9]])])  # a causal mask would not hide this padding
    np.testing.assert_allclose(array(padded[0]), array(alone[0]), atol=1e-5)
    for ours, expected in zip(padded[1:], alone[1:], strict=True):
        np.testing.assert_allclose(array(ours)[:, 1:], array(expected), atol=1e-5)


def test_the_loss_of_a_plain_language_model_leaves_padding_out():
    ids, table = keras.Input((None,), dtype="int32"), TiedEmbedding(20, 8, mask_zero=True)
    model = keras.Model(ids, table(Decoder(1, 2, 12)(table(ids)), reverse=True))
    model.compile(loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True), run_eagerly=True)
    padded = model.test_on_batch(np.array([[5, 6, 0, 0]]), np.array([[6, 7, 0, 0]]))
    assert padded == pytest.approx(model.evaluate(np.array([[5, 6]]), np.array([[6, 7]]), verbose=0), rel=1e-5)


def test_a_mask_for_each_query_makes_an_encoder_causal_and_does_not_travel_on():
    encoder, decoder = Encoder(**SIZES), Decoder(**SIZES)
    encoder(X), decoder(X)
    decoder.set_weights(perturb(encoder).get_weights())
    outputs = encoder(X, mask=np.tril(np.ones((2, 4, 4), bool)))
    np.testing.assert_allclose(array(outputs), array(decoder(X)), atol=1e-5)
    np.testing.assert_allclose(array(keras.layers.GlobalAveragePooling1D()(outputs)), array(outputs).mean(1), atol=1e-6)
    with pytest.raises(ConfigError, match=r"\(batch, queries, keys\)"):
        encoder(X, mask=np.ones((2, 1, 4, 4), bool))


def test_a_decoder_takes_a_memory_only_if_it_was_built_with_one():
    alone, attending = DecoderBlock(2, 12), DecoderBlock(2, 12)
    alone(X), attending(X, X)
    assert attending.count_params() - alone.count_params() == 4 * (8 * 8 + 8) + 2 * 8
    with pytest.raises(ConfigError, match="without a memory"):
        alone(X, X)
    with pytest.raises(ConfigError, match="needs one"):
        attending(X)


def test_a_kernel_initializer_draws_every_kernel_anew():
    encoder = Encoder(1, 2, 8, kernel_initializer=keras.initializers.RandomUniform(5, 6))
    encoder = Encoder.from_config(keras.saving.serialize_keras_object(encoder)["config"])
    encoder(X)
    kernels = [array(weight) for weight in encoder.weights if weight.name == "kernel"]
    assert len({kernel.tobytes() for kernel in kernels}) == 6
    assert np.min(kernels) >= 5
    assert EncoderBlock(2, 8, kernel_initializer="zeros").get_config()["kernel_initializer"]
