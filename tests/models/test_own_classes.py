"""Users' own attention, feed-forward network, norm and task."""

import json
import sys

import keras
import keras_hub
import numpy as np
import pytest

import zoo
from tests.support import reference
from tests.support.models import SOURCES, TARGETS, array, flat_weights, gradient_of, id_batch, searched, translator
from tests.support.own_classes import GatedHeads, ScaledLoss, SigmoidAttention, SquaredRelu, TanhNorm
from zoo.errors import ConfigError, PresetError, ZooWarning
from zoo.exporters.ctranslate2_model import export
from zoo.models import Translator

PAIRS = (SOURCES[15:18], TARGETS[15:18])
UNREGISTERED = {"attention_class": GatedHeads, "feed_forward_class": SquaredRelu, "norm_class": TanhNorm}
SUPPLIED = {cls.__name__: cls for cls in UNREGISTERED.values()}


def logits(model):
    return array(model(id_batch()[0]))


def assert_follows_the_reference(model):
    for source, found in searched(model, ["forty-three", "two hundred eight"], n_best=2):
        for hypothesis in found:
            assert len(hypothesis.ids) > 3
            expected = reference.log_prob(model.backbone, source, hypothesis.ids, start_id=2)
            assert hypothesis.log_prob == pytest.approx(expected, abs=1e-4)
    pairs = zip(*model.preprocessor.encode_pairs(*PAIRS), strict=True)
    expected = [reference.log_prob(model.backbone, source, target, 2) for source, target in pairs]
    np.testing.assert_allclose(model.score(*PAIRS), expected, rtol=1e-5)


@pytest.mark.parametrize("variant", ["modern, windowed", "alibi, one key head"])
def test_attend_alone_gets_masks_positions_the_cache_beams_and_pictures(variant, monkeypatch):
    monkeypatch.setattr(reference, "attention_weights", lambda scores: 1 / (1 + np.exp(-scores)))
    model = translator({"length_penalty": 9.0}, attention_class="lab>SigmoidAttention", **reference.VARIANTS[variant])
    assert_follows_the_reference(model)
    last_head = reference.WEIGHTS[-1]
    np.testing.assert_allclose(model.attention(PAIRS[0][-1], PAIRS[1][-1]).cross[-1, -1], last_head, atol=1e-5)


def test_a_feed_forward_and_a_norm_are_used_everywhere(monkeypatch):
    monkeypatch.setitem(reference.ACTIVATIONS, "relu", lambda x: np.maximum(x, 0) ** 2)
    monkeypatch.setattr(reference, "_norm", lambda _, layer, x: np.tanh(x) * array(layer.gamma) + array(layer.beta))
    options = {"feed_forward_class": SquaredRelu, "norm_class": TanhNorm, "norm_position": "pre"}
    assert_follows_the_reference(translator({"length_penalty": 9.0}, **options))


def test_they_train_and_come_back_from_every_way_of_saving(tmp_path):
    model = translator(**UNREGISTERED)
    gate = model.backbone.decoder.blocks[0].cross_attention.gate
    before = array(gate).copy()
    model.fit(*PAIRS, verbose=0)
    assert np.all(array(gate) != before)

    model.save_to_preset(tmp_path / "preset")
    model.save(tmp_path / "model.keras")
    model.save_weights(tmp_path / "model.weights.h5")
    copies = [
        zoo.from_preset(tmp_path / "preset", custom_objects=SUPPLIED),
        keras.models.load_model(tmp_path / "model.keras", custom_objects=SUPPLIED),
    ]
    with keras.saving.custom_object_scope(SUPPLIED):
        copies.append(keras_hub.models.Seq2SeqLM.from_preset(str(tmp_path / "preset")))
        copies.append(Translator.from_config(json.loads(json.dumps(model.get_config()))))
    copies[-1].load_weights(tmp_path / "model.weights.h5")
    for copy in copies:
        np.testing.assert_array_equal(logits(copy), logits(model))


@pytest.mark.any_backend
class TestLoading:
    def test_a_trained_preset_keeps_its_weights_unless_the_class_adds_some(self, tiny):
        with pytest.warns(ZooWarning, match="not trained with this attention_class"):
            model = zoo.from_preset("transformer_tiny_ende", attention_class=SigmoidAttention)
        np.testing.assert_array_equal(flat_weights(model), flat_weights(tiny))
        assert type(model.backbone.encoder.blocks[-1].self_attention) is SigmoidAttention
        with pytest.raises(PresetError, match=r"attention_class changed.*load_weights=False"):
            zoo.from_preset("transformer_tiny_ende", attention_class=GatedHeads)

    def test_lora_goes_through_a_registered_class(self, tmp_path):
        model, other = (translator(attention_class=SigmoidAttention) for _ in range(2))
        model.backbone.enable_lora(2)
        model.fit(*PAIRS, verbose=0)
        assert not np.allclose(logits(model), logits(other))
        model.save_to_preset(tmp_path / "merged")
        model.backbone.save_lora_weights(tmp_path / "adapters.lora.h5")
        other.backbone.load_lora_weights(tmp_path / "adapters.lora.h5")
        for copy in (other, zoo.from_preset(tmp_path / "merged")):
            np.testing.assert_array_equal(logits(copy), logits(model))

    def test_without_the_class_the_error_names_it(self, tmp_path):
        model = translator(norm_class=TanhNorm)
        model.save_to_preset(tmp_path / "preset")
        model.save(tmp_path / "model.keras")
        with pytest.raises(PresetError, match=r"norm_class is TanhNorm.*--import.*custom_objects"):
            zoo.from_preset(tmp_path / "preset")
        with pytest.raises((TypeError, ConfigError), match="norm_class is TanhNorm"):  # Keras may wrap it
            keras.models.load_model(tmp_path / "model.keras")

    @pytest.mark.parametrize("name", ["this.s", "this>s", "zoo>FeedForward"])
    def test_a_name_in_a_preset_imports_nothing_and_builds_no_other_class(self, name, tmp_path):
        translator(attention_class=SigmoidAttention).save_to_preset(tmp_path)
        config = tmp_path / "config.json"
        config.write_text(config.read_text().replace("lab>SigmoidAttention", name))
        with pytest.raises(PresetError, match=name):
            zoo.from_preset(tmp_path)
        assert "this" not in sys.modules

    def test_a_class_of_another_kind_is_refused(self):
        with pytest.raises(ConfigError, match="subclass of the zoo's Normalization, and LayerNormalization is not"):
            translator(norm_class=keras.layers.LayerNormalization)

    def test_a_layer_patched_by_hand_is_not_saved_or_exported_without_a_word(self, tmp_path):
        model = translator()
        model.backbone.encoder.blocks[0].self_attention.attend = lambda queries, *_, **__: queries
        with pytest.warns(ZooWarning, match="by hand to the encoder's self_attention are not saved"):
            model.save_to_preset(tmp_path / "preset")
        with pytest.raises(ConfigError, match="by hand to the encoder's self_attention"):
            export(model, tmp_path / "export")

    @pytest.mark.parametrize("option", UNREGISTERED)
    def test_the_exporter_refuses(self, option, tmp_path):
        with pytest.raises(ConfigError, match=f"cannot express the {option} {UNREGISTERED[option].__name__}"):
            export(translator(**{option: UNREGISTERED[option]}), tmp_path / "export")
        assert not (tmp_path / "export").exists()


def test_a_subclasses_compute_loss_is_what_trains_and_evaluates():
    stock, batch = translator({"label_smoothing": 0.0}), id_batch(rows=5)
    own = ScaledLoss(stock.backbone, stock.preprocessor, factor=3.0)
    expected = gradient_of(stock, lambda: stock.train_on_batch(*batch))
    found = gradient_of(own, lambda: own.fit(*batch[:2], sample_weight=batch[2], verbose=0), micro_batch_tokens=7)
    np.testing.assert_allclose(found, 3 * expected, atol=3e-5)
    assert own.evaluate(*PAIRS, verbose=0) == pytest.approx(3 * stock.evaluate(*PAIRS, verbose=0), rel=1e-5)


def test_a_subclass_of_translator_comes_back_as_itself(tmp_path):
    stock, supplied = translator(), {"ScaledLoss": ScaledLoss}
    model = ScaledLoss(stock.backbone, stock.preprocessor, factor=3.0)
    model.save_to_preset(tmp_path / "preset")
    model.save(tmp_path / "model.keras")
    for copy in (
        ScaledLoss.from_preset(tmp_path / "preset"),
        zoo.from_preset(tmp_path / "preset", custom_objects=supplied),
        keras.models.load_model(tmp_path / "model.keras", custom_objects=supplied),
    ):
        assert (type(copy), copy.factor) == (ScaledLoss, 3.0)
        np.testing.assert_array_equal(logits(copy), logits(model))
    with pytest.raises(PresetError, match="the task is ScaledLoss, a class that this program has not supplied"):
        zoo.from_preset(tmp_path / "preset")
