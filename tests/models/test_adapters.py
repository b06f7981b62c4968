"""Adapters load on any weights of their shape, but help only those that they were trained on."""

import warnings

import keras
import keras_hub
import numpy as np
import pytest

import zoo
from tests.support.models import array, backbone, id_batch, perturb, translator
from zoo.backends import keras_internals
from zoo.errors import ConfigError, ZooWarning


def projections(model):
    return [layer for layer in keras_internals.sublayers(model.backbone) if layer.name in ("query", "value")]


def test_adapters_warn_unless_the_weights_are_known_to_be_their_own(tmp_path):
    own, other = backbone(), perturb(backbone(), seed=1)
    own.enable_lora(2)
    marked, unmarked = tmp_path / "marked.lora.h5", tmp_path / "unmarked.lora.h5"
    own.save_lora_weights(marked)
    keras_hub.models.Backbone.save_lora_weights(own, unmarked)  # as the first release wrote them
    with pytest.warns(ZooWarning, match="trained on other weights"):
        other.load_lora_weights(marked)
    with pytest.warns(ZooWarning, match="does not record which weights"):
        own.load_lora_weights(unmarked)
    with warnings.catch_warnings(action="error", category=ZooWarning):
        own.load_lora_weights(marked)


def test_lora_alpha_scales_the_adapters_and_every_way_of_saving_keeps_it(tmp_path):
    model, by_hand, adapted = translator(), translator(), translator()
    model.backbone.enable_lora(2, lora_alpha=5)
    random = np.random.default_rng(0)
    for ours, plain in zip(projections(model), projections(by_hand), strict=True):
        ours.lora_kernel_b.assign(random.normal(0, 0.1, ours.lora_kernel_b.shape).astype("float32"))
        plain.kernel.assign(array(plain.kernel) + array(ours.lora_kernel_a) @ array(ours.lora_kernel_b) * 5 / 2)
    inputs = id_batch()[0]
    expected = array(by_hand(inputs))
    assert np.abs(array(adapted(inputs)) - expected).max() > 0.01

    model.backbone.save_lora_weights(tmp_path / "adapters.lora.h5")
    adapted.backbone.load_lora_weights(tmp_path / "adapters.lora.h5")
    model.save_to_preset(tmp_path / "merged")
    model.save(tmp_path / "model.keras")
    for other in (
        model,
        adapted,
        zoo.from_preset(tmp_path / "merged"),
        keras.models.load_model(tmp_path / "model.keras"),
    ):
        np.testing.assert_allclose(array(other(inputs)), expected, atol=1e-4)


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_wrong_lora_alpha_is_refused_and_changes_nothing(tmp_path):
    model, earlier = backbone(), backbone()
    for alpha in (0, -1, float("nan"), "16"):
        with pytest.raises(ConfigError, match="lora_alpha must be a number above 0"):
            model.enable_lora(2, lora_alpha=alpha)
    assert not model.non_trainable_weights

    earlier.enable_lora(2)
    keras_hub.models.Backbone.save_lora_weights(earlier, path := tmp_path / "earlier.lora.h5")  # it has no alpha
    model.enable_lora(2, lora_alpha=4)
    with pytest.raises(ConfigError, match=r"needs enable_lora\(2, lora_alpha=2\), but .* lora_alpha=4"):
        model.load_lora_weights(path)
    with pytest.raises(ConfigError, match="has LoRA adapters already"):
        model.enable_lora(2, lora_alpha=2)
    assert len(model.trainable_weights) == len(earlier.trainable_weights)
