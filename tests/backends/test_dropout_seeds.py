"""On torch a step reads its dropout seeds from the device once, and draws what Keras's own seeds would."""

import contextlib

import keras
import numpy as np
import pytest

from tests.support.models import array, backbone, id_batch
from zoo.models import Translator

pytestmark = pytest.mark.skipif(keras.config.backend() != "torch", reason="the other backends draw on the device")


def test_one_read_gives_the_masks_and_the_state_of_many(monkeypatch):
    import torch

    def trained():
        reads.clear()
        model = Translator(backbone(dropout=0.3, attention_dropout=0.2))
        model.compile("sgd", micro_batch_tokens=14)
        for _ in range(2):
            model.train_on_batch(*id_batch())
        return np.concatenate([array(variable).ravel().astype(float) for variable in model.backbone.variables])

    reads, tolist = [], torch.Tensor.tolist
    monkeypatch.setattr(torch.Tensor, "tolist", lambda tensor: reads.append(tensor) or tolist(tensor))
    found = trained()
    assert len(reads) == 2
    monkeypatch.setattr("zoo.backends.torch.training.seeds_on_host", contextlib.nullcontext)
    np.testing.assert_array_equal(found, trained())
    assert len(reads) > 20
