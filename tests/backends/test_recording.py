"""On torch, a recording of a function gives what the function gives."""

import keras
import numpy as np
import pytest

from tests.support.models import SOURCES, backbone, perturb, translator
from zoo import layers
from zoo.backends import backend

pytestmark = pytest.mark.skipif(keras.config.backend() != "torch", reason="the other backends compile")
OPTIONS = {
    "paper": {},
    "modern": {"position_encoding": "rotary", "norm_type": "rms", "num_key_value_heads": 1, "attention_window": 3},
    "relative": {"position_encoding": "relative", "scale_attention": False},
    "learned, in half precision": {"position_encoding": "learned", "dtype": "mixed_bfloat16"},
}


@pytest.mark.parametrize("name", OPTIONS)
def test_searches_from_recordings_skip_the_layers_and_follow_the_weights(name, monkeypatch):
    model, lines = translator(**OPTIONS[name]), SOURCES[:3]
    for line in lines * 2:
        model.search(line)
    perturb(model, seed=1)
    with monkeypatch.context() as patch:
        patch.delattr(layers.FeedForward, "call")
        found = [model.search(line, n_best=2) for line in lines]

    monkeypatch.setattr("zoo.backends.torch.inference._MOST_SHAPES", 0)
    plain = translator(**OPTIONS[name])
    plain.set_weights(model.get_weights())
    assert found == [plain.search(line, n_best=2) for line in lines]


def test_what_a_recording_would_get_wrong_runs_as_it_is():
    import torch

    def branches(x):
        return x + 1 if x.sum() > 0 else x - 1

    def adds_a_tensor_from_outside(x):
        return x + outside[0]

    def writes_in_place(x):
        y = x * 2
        y[0] = 7
        return y.add_(x).max(0).values

    outside = [torch.zeros(2)]
    for function in (branches, adds_a_tensor_from_outside, writes_in_place):
        compiled = backend.compile_inference(backbone(), function)
        for values in ([1.0, 2.0], [3.0, 1.0], [-4.0, -1.0], [5.0, 9.0]):
            outside[0] = x = torch.tensor(values)
            np.testing.assert_array_equal(compiled(x.clone()), function(x))


@pytest.mark.parametrize("way", ["class", "hook", "patch"])
def test_a_users_code_runs_in_every_search(way):
    calls = []

    class Counting(layers.FeedForward):
        def call(self, inputs):
            calls.append(1)
            return super().call(inputs)

    model = translator(feed_forward_class=Counting if way == "class" else None)
    for _ in range(3):
        model.search(SOURCES[0])
    layer = model.backbone.encoder.blocks[0].feed_forward
    if way == "hook":
        layer.register_forward_hook(lambda *_: calls.append(1))
    elif way == "patch":
        layer.call = lambda inputs, **_: calls.append(1) or inputs
    for _ in range(3):
        calls.clear()
        model.search(SOURCES[0])
        assert calls
