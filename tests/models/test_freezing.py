import numpy as np
import pytest

from tests.support.models import SOURCES, TARGETS, array, id_batch, language_model, translator
from zoo.errors import ConfigError
from zoo.models import freeze


def test_a_frozen_encoder_gives_the_same_output_after_training():
    model, inputs = translator(), id_batch()[0]
    freeze(model, "encoder")
    before = model.backbone(inputs)
    model.train_on_batch(SOURCES[:4], TARGETS[:4])
    same = {key: np.array_equal(array(value), array(before[key])) for key, value in model.backbone(inputs).items()}
    assert same == {"encoder_sequence_output": True, "decoder_sequence_output": False}


@pytest.mark.any_backend
@pytest.mark.on_torch
@pytest.mark.parametrize(
    ("parts", "options", "left"),
    [
        (["embeddings"], {"share_embeddings": False, "tie_output": False}, {"encoder", "decoder"}),
        (["encoder"], {"share_embeddings": False}, {"decoder_embedding", "decoder"}),
        (["encoder"], {"tie_output": False}, {"token_embedding", "decoder"}),
        (["decoder"], {}, {"encoder"}),
    ],
)
def test_the_rest_still_trains(parts, options, left):
    model = translator(**options)
    freeze(model, *parts)
    assert {layer.name for layer in model.backbone.layers if layer.trainable_weights} == left
    model.trainable = True
    assert len(model.trainable_weights) == len(model.weights)


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_part_that_the_model_lacks_is_named():
    with pytest.raises(ConfigError, match="no encoder to freeze"):
        freeze(language_model(), "encoder")
