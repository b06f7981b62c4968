"""Arrays and pretrained encoders as a translator's source."""

import json

import keras
import numpy as np
import pytest
from keras import layers

import zoo
from tests.support import models
from tests.support.models import FRAMES, SMALL, TARGETS, array, gradient_of, model_over, perturb
from zoo.errors import ConfigError, CorpusError, PresetError
from zoo.layers import Encoder
from zoo.layers.shortening import shortening_of
from zoo.models import Parser, Preprocessor, TransformerBackbone
from zoo.trees import Tree

TEXTS = TARGETS[:3]


def convolutions():
    """Each shortens in its own way, and the encoder after them needs the mask that they drop."""
    shorten = [layers.Conv1D(8, 3, strides=2, padding="same"), layers.Conv1D(16, 2)]
    return keras.Sequential([*shorten, Encoder(1, 2, 8, dropout=0.0)])


@pytest.fixture(scope="module")
def model():
    return model_over(convolutions())


def test_a_source_gives_the_same_in_a_batch_as_alone_and_the_search_agrees_with_the_score(model):
    together = model.score(FRAMES, TEXTS)
    assert together[1] == pytest.approx(model.score(FRAMES[1], TEXTS[1])[0], abs=1e-4)
    # Keras's own call of the layer, on one source with no padding and no mask.
    plain = model.backbone.encoder(model.backbone.source_embedding(FRAMES[1][None]))
    inputs, _, _ = model.preprocessor(FRAMES, TEXTS)
    np.testing.assert_allclose(
        array(model.backbone(inputs)["encoder_sequence_output"])[1, :1], array(plain)[0], atol=1e-4
    )

    for source, (found,) in models.searched(model, FRAMES):
        assert found.log_prob == pytest.approx(model.engine().log_probs([source], [found.ids])[0].sum(), abs=1e-3)
    assert model.translate(FRAMES[0]) == model.search(FRAMES)[0][0].text
    assert model.sample(FRAMES, seed=1)[2][0].text == model.sample(FRAMES[2], seed=1)[0].text
    assert model.attention(FRAMES[0], TEXTS[0]).cross.shape[-1] == 6


def test_every_way_of_feeding_arrays_gives_one_update():
    model = model_over(layers.Dense(16))
    whole = gradient_of(model, lambda: model.train_on_batch(FRAMES, TEXTS))
    assert np.linalg.norm(whole[: 4 * 16]) > 0
    streamed = lambda: model.fit(zip(FRAMES, TEXTS, strict=True), verbose=0)  # noqa: E731
    np.testing.assert_allclose(gradient_of(model, streamed, micro_batch_tokens=8), whole, atol=1e-5)


def test_pictures_train_and_save(tmp_path):
    pictures = [np.full((rows, 4, 2), rows, "float32") for rows in (2, 6, 4)]
    patches = keras.Sequential([layers.Conv2D(16, 2, strides=2), layers.Reshape((-1, 16))])
    model = model_over(patches, pictures, source_shape=(None, 4, 2), num_layers=0, decoder_num_layers=1)
    before = model.score(pictures, TEXTS)
    assert before[0] == pytest.approx(model.score(pictures[0], TEXTS[0])[0], abs=1e-3)
    model.compile(keras.optimizers.Adam(0.01))
    model.fit(pictures, TEXTS, epochs=2, verbose=0)
    model.save_to_preset(tmp_path / "preset")
    after = zoo.from_preset(tmp_path / "preset").score(pictures, TEXTS)
    assert after.sum() > before.sum()
    np.testing.assert_allclose(after, model.score(pictures, TEXTS), atol=1e-4)


@pytest.mark.any_backend
@pytest.mark.on_torch
class TestOnce:
    def test_a_keras_file_keeps_the_layer(self, model, tmp_path):
        model.save(tmp_path / "model.keras")
        loaded = keras.saving.load_model(tmp_path / "model.keras")
        np.testing.assert_allclose(loaded.score(FRAMES, TEXTS), model.score(FRAMES, TEXTS), atol=1e-5)

    @pytest.mark.parametrize(
        "make",
        [
            lambda: layers.Conv1D(2, 5, strides=3),
            lambda: layers.Conv1D(2, 4, strides=320, padding="same"),
            lambda: layers.AveragePooling1D(4),
            lambda: layers.UpSampling1D(3),
            lambda: layers.ZeroPadding1D(2),
        ],
    )
    def test_the_mask_is_as_long_as_the_layers_output(self, make):
        layer, inputs = make(), keras.KerasTensor((None, None, 2))
        layer(inputs)
        shortening = shortening_of(layer, inputs)
        for length in (5, 6, 7, 8, 319, 320, 321, 700):
            outputs = layer(np.zeros((1, length, 2), "float32"))
            mask = shortening.mask(keras.ops.ones((1, length), "bool"), np.zeros((1, 3000)))
            assert array(mask).sum() == outputs.shape[1]

    def test_a_layers_own_mask_is_used(self):
        class LastStepIsPadding(layers.Dense):
            def compute_mask(self, inputs, mask):
                return keras.ops.pad(mask[:, 1:], ((0, 0), (0, 1)))

        model = model_over(LastStepIsPadding(16))
        changed = [np.concatenate([frames[:-1], frames[-1:] + 5]) for frames in FRAMES]
        np.testing.assert_allclose(model.score(changed, TEXTS), model.score(FRAMES, TEXTS), atol=1e-5)

    def test_loading_builds_only_what_the_program_has_supplied(self, tmp_path):
        class Mine(layers.Dense): ...

        model = model_over(Mine(16))
        model.save_to_preset(tmp_path)
        with pytest.raises(PresetError, match="needs Mine, which this program has not supplied"):
            zoo.from_preset(tmp_path)
        loaded = zoo.from_preset(tmp_path, custom_objects={"Mine": Mine})
        np.testing.assert_allclose(loaded.score(FRAMES, TEXTS), model.score(FRAMES, TEXTS), atol=1e-5)

        saved = json.loads((tmp_path / "config.json").read_text())
        function = {"module": "keras.utils", "class_name": "function", "config": "get_file"}
        for module, name, config in [
            ("os", "system", {}),
            ("keras.layers", "Lambda", {"function": function}),
            ("keras.layers", "TFSMLayer", {"filepath": "elsewhere"}),
            ("keras.layers", "Dense", {"units": 16, "activation": function}),
        ]:
            saved["config"]["source_embedding"] = {"module": module, "class_name": name, "config": config}
            (tmp_path / "config.json").write_text(json.dumps(saved))
            with pytest.raises(PresetError, match=r"has not supplied|which a preset may not"):
                zoo.from_preset(tmp_path)

    @pytest.mark.parametrize(
        ("sources", "message"),
        [
            ("Good morning.", "sources are arrays"),
            (["Good morning."], r"lines\[0\] must be an array of numbers"),
            ([FRAMES[0], np.ones((5, 4))], r"lines\[1\] must have the shape \(any length above 0, 3\)"),
            ([np.ones((0, 3))], "must have the shape"),
            ([np.full((2, 3), np.nan)], "NaN"),
        ],
    )
    def test_a_wrong_source_is_named(self, model, sources, message):
        with pytest.raises(CorpusError, match=message):
            model.search(sources)

    def test_a_wrong_layer_is_named(self):
        with pytest.raises(ConfigError, match=r"must give \(batch, length, 16\)"):
            model_over(layers.Dense(5))
        limited = model_over(
            layers.AveragePooling1D(2), [np.ones((4, 16))] * 3, position_encoding="learned", max_sequence_length=30
        )
        with pytest.raises(CorpusError, match="the length 61, but the model takes 60"):
            limited.search(np.ones((61, 16)))


def test_a_parser_over_an_encoder_reads_each_words_vector_in_training_and_in_the_search(tmp_path):
    encoder = models.text_encoder(position_encoding="learned", max_sequence_length=40)
    sizes = SMALL | {"num_layers": 0, "decoder_num_layers": 1, "vocabulary_size": 300}
    backbone = TransformerBackbone(source_embedding=encoder.backbone, point_at_source=True, **sizes)
    preprocessor = Preprocessor(source_tokenizer=encoder.preprocessor.tokenizer)
    parser = Parser(backbone, preprocessor, recipe={"feed_words": True, "extra_length": 4, "beam_size": 2})
    sentences, trees = ["xyz one", "two"], ["(S (NP (NN xyz)) (CD one))", "(NP (CD two))"]
    parser.adapt(sentences, trees)
    perturb(parser).save_to_preset(tmp_path)
    loaded = zoo.from_preset(tmp_path)

    inputs, _, _ = loaded.preprocessor(sentences, trees)
    pointers = [-1 - token for token in inputs["decoder_token_ids"][0] if token < 0]
    tokenizer = encoder.preprocessor.tokenizer
    firsts = [tokenizer.tokenize(word)[0] for word in (" xyz", " one")] + [tokenizer.end_token_id]
    assert inputs["encoder_token_ids"][0, pointers].tolist() == firsts
    for source, (found,) in models.searched(loaded, sentences):
        assert found.log_prob == pytest.approx(parser.engine().log_probs([source], [found.ids])[0].sum(), abs=1e-3)
    assert Tree.from_string(loaded.translate("xyz one")).words() == ["xyz", "one"]
