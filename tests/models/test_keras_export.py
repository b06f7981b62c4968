"""Keras's own `export` and `quantize`."""

import keras
import numpy as np
import pytest
import sacrebleu

import zoo
from tests.support.models import SOURCES, TARGETS, array, id_batch, translator
from zoo.errors import ConfigError, ZooWarning

BACKEND = keras.config.backend()


def size(folder):
    return (folder / "model.weights.h5").stat().st_size


def test_an_export_takes_any_shape(tmp_path):
    model, batches = translator(), [id_batch(*shape)[0] for shape in ((3, 7, 6), (2, 4, 9))]
    if BACKEND == "torch":
        import torch

        model.export(tmp_path / "model.pt2", format="torch")
        module = torch.export.load(tmp_path / "model.pt2").module()
        found = [array(module({key: torch.tensor(own) for key, own in inputs.items()})) for inputs in batches]
    else:
        import tensorflow as tf

        model.export(tmp_path / "model")
        loaded = tf.saved_model.load(tmp_path / "model")
        found = [loaded.serve(inputs) for inputs in batches]
    for inputs, logits in zip(batches, found, strict=True):
        np.testing.assert_allclose(logits, array(model(inputs)), atol=1e-4)


def test_a_format_of_another_backend_names_the_way(tmp_path):
    kind, way = ("torch", "KERAS_BACKEND=torch") if BACKEND == "tensorflow" else ("onnx", "zoo export --format=onnx")
    with pytest.raises(ConfigError, match=way):
        translator().export(tmp_path / "model", format=kind)


def test_int8_is_close_and_survives_saving(tmp_path):
    model, (inputs, _, _) = translator(tie_output=False), id_batch()
    before = array(model(inputs))
    model.quantize("int8")
    after = array(model(inputs))
    assert 0 < np.abs(after - before).max() < 0.03 * np.abs(before).max()
    assert {weight.dtype for weight in model.weights if min(weight.shape) > 1 and weight.ndim == 2} == {"int8"}
    model.save_to_preset(tmp_path / "preset")
    model.save(tmp_path / "model.keras")
    for loaded in (zoo.from_preset(tmp_path / "preset"), keras.saving.load_model(tmp_path / "model.keras")):
        np.testing.assert_array_equal(array(loaded(inputs)), after)
    (best,) = model.search(SOURCES[0], beam_size=1)
    assert np.isfinite(best.log_prob)
    for mode, error in (("int8", "already"), ("int4", "int8")):
        with pytest.raises(ConfigError, match=error):
            model.quantize(mode)


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_int8_trains_through_lora_alone():
    model = translator()
    model.quantize("int8")
    with pytest.warns(ZooWarning, match="Use LoRA"):
        model.fit(SOURCES[:2], TARGETS[:2], verbose=0)
    model.backbone.enable_lora(2)
    model.compile(optimizer=keras.optimizers.Adam(0.01))
    losses = model.fit(SOURCES[:4], TARGETS[:4], epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


@pytest.mark.any_backend
def test_the_shipped_translator_shrinks_and_keeps_its_score(tiny, data, tmp_path):
    pairs = [line.split("\t") for line in (data / "tatoeba/en-de.dev.tsv").read_text("utf-8").splitlines()[:600]]
    sources, targets = map(list, zip(*pairs, strict=True))
    model = zoo.from_preset("transformer_tiny_ende")
    model.save_to_preset(tmp_path / "float")
    model.quantize("int8")
    model.save_to_preset(tmp_path / "int8")
    assert size(tmp_path / "int8") < 0.35 * size(tmp_path / "float")
    texts = (own.best_translations(sources, beam_size=1) for own in (tiny, model))
    before, after = (sacrebleu.corpus_bleu(own, [targets]).score for own in texts)
    assert abs(after - before) < 0.5
