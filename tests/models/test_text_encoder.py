import keras
import numpy as np
import pytest

import zoo
from tests.support import reference
from tests.support.models import SOURCES, array, text_encoder
from zoo.errors import CorpusError

TEXTS = [SOURCES[0], " ".join(SOURCES[:5]), ""]
POOLINGS = {"mean": lambda x: x.mean(0), "first": lambda x: x[0], "max": lambda x: x.max(0)}


@pytest.mark.parametrize("pooling", POOLINGS)
def test_each_text_gets_the_vector_that_it_has_alone(pooling, tmp_path):
    model = text_encoder(pooling)
    ids = model.preprocessor.encode_sources(TEXTS)
    expected = np.array([POOLINGS[pooling](reference.encoded(model.backbone, own)) for own in ids])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    model.save_to_preset(tmp_path / "encoder")
    np.testing.assert_allclose(zoo.from_preset(tmp_path / "encoder").embed(TEXTS), expected, atol=1e-5)
    np.testing.assert_allclose(array(model(model.preprocessor(TEXTS))), expected, atol=1e-5)


def test_a_head_on_the_backbone_sees_no_padding_and_saves(tmp_path):
    model = text_encoder(position_encoding="learned", max_sequence_length=40)
    inputs = model.backbone.input
    keras.Model(inputs, keras.layers.GlobalAveragePooling1D()(model.backbone(inputs))).save(tmp_path / "head.keras")
    means = keras.models.load_model(tmp_path / "head.keras").predict(model.preprocessor(TEXTS), verbose=0)
    expected = [reference.encoded(model.backbone, ids).mean(0) for ids in model.preprocessor.encode_sources(TEXTS)]
    np.testing.assert_allclose(means, expected, atol=1e-5)
    assert model.embed([]).shape == (0, 16)
    with pytest.raises(CorpusError, match="max_sequence_length is 40"):
        model.embed("one " * 50)
