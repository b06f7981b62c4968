"""Adapters load on any weights of their shape, but help only those that they were trained on."""

import warnings

import keras_hub
import pytest

from tests.support.models import backbone, perturb
from zoo.errors import ZooWarning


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
