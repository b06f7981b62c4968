"""The SavedModel and the ONNX graphs, in processes that never import the zoo."""

import json

import numpy as np
import pytest

from tests.support.commands import ROOT, python, zoo
from tests.support.models import SOURCES, translator
from zoo import from_preset
from zoo.errors import ConfigError

pytestmark = pytest.mark.any_backend
SERVE = """
import json, sys, tensorflow as tf, tensorflow_text
loaded = tf.saved_model.load(sys.argv[1])
answers = [loaded.signatures["serving_default"](text=tf.constant(lines, tf.string)) for lines in json.load(sys.stdin)]
print(json.dumps([[text.decode() for text in answer["text"].numpy()] for answer in answers]))
assert "zoo" not in sys.modules and "keras_hub" not in sys.modules
"""


@pytest.fixture(scope="module")
def lines(data):
    return [line.split("\t")[0] for line in (data / "tatoeba/en-de.dev.tsv").read_text("utf-8").splitlines()[:200]]


@pytest.fixture(scope="module")
def multi():
    return from_preset("transformer_tiny_multi", target_language="fr")


def export(kind, folder, *flags):
    return zoo("export", "--preset=transformer_tiny_multi", f"--format={kind}", f"--output_dir={folder}", *flags)


def test_a_saved_model_gives_the_text_of_search(multi, lines, tmp_path):
    assert "--target_language" in export("saved_model", tmp_path).err
    assert export("saved_model", tmp_path, "--target_language=fr").code == 0
    found, none = json.loads(python("-c", SERVE, tmp_path, stdin=json.dumps([lines, []])).out)
    assert np.mean(np.array(found) == multi.best_translations(lines)) >= 0.99
    assert none == []


def test_the_onnx_example_gives_our_greedy_text(multi, lines, tmp_path):
    assert export("onnx", tmp_path, "--target_language=fr").code == 0
    found = python(ROOT / "examples/onnx_greedy.py", tmp_path, stdin="\n".join(lines[:50]), PYTHONUTF8="1").out
    assert found.splitlines() == multi.best_translations(lines[:50], beam_size=1)


@pytest.mark.parametrize(
    "options",
    [
        {"position_encoding": "relative", "activation": "gelu", "norm_position": "pre"},
        {"position_encoding": "rotary", "num_key_value_heads": 1},
    ],
)
def test_other_mechanisms_score_alike_in_onnx(options, tmp_path):
    import onnxruntime

    from zoo.exporters.graphs import onnx

    model = translator(**options)
    onnx.export(model, tmp_path)
    encoder, decoder = (onnxruntime.InferenceSession(tmp_path / f"{name}.onnx") for name in ("encoder", "decoder"))
    inputs, _, _ = model.preprocessor([SOURCES[1], SOURCES[40]], ["zweihundert acht und so"] * 2)
    mask = {"padding_mask": inputs["encoder_padding_mask"]}
    memory = encoder.run(None, mask | {"token_ids": inputs["encoder_token_ids"]})
    cache = [tensor[:, :, :, :0] for tensor in memory]
    logits = np.array(model(inputs))
    expected = logits - np.log(np.exp(logits).sum(-1, keepdims=True))
    for position, tokens in enumerate(inputs["decoder_token_ids"].T):
        caches = dict(zip(("memory_keys", "memory_values", "keys", "values"), [*memory, *cache], strict=True))
        log_probs, *cache = decoder.run(
            None, mask | caches | {"tokens": tokens, "position": np.array(position, "int32")}
        )
        np.testing.assert_allclose(log_probs[:, 20:300], expected[:, position, 20:300], atol=1e-4)


def test_what_a_graph_cannot_hold_is_refused(tmp_path):
    from zoo.exporters.graphs import onnx, saved_model

    with pytest.raises(ConfigError, match="attention_window"):
        onnx.export(translator(attention_window=2), tmp_path)
    model = translator()
    model.add_tokens("<sep>")
    with pytest.raises(ConfigError, match="cannot express the tokens of add_tokens"):
        saved_model.export(model, tmp_path)
    model.quantize("int8")
    with pytest.raises(ConfigError, match="before quantize"):
        saved_model.export(model, tmp_path)
