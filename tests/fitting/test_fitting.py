import importlib
import itertools

import keras
import numpy as np
import pytest

import zoo
from tests.support import reference
from tests.support.models import SOURCES, TARGETS, array, backbone, flat_weights, gradient_of, id_batch, translator
from zoo.callbacks import BleuCallback
from zoo.errors import CorpusError, TrainingError, ZooWarning
from zoo.fitting.optimizers import last_learning_rate
from zoo.models import Translator
from zoo.optimization import InverseSquareRootSchedule
from zoo.settings.card import Card

PAIRS = (SOURCES[15:21], TARGETS[15:21])


def trained_translator():
    model = translator()
    model.card = Card(trained=True, scores={"dev": {"bleu": 1.0}})
    model.compile()
    return model


def test_micro_batches_and_a_users_own_loss_give_the_same_gradient():
    model, batch = Translator(backbone(), recipe={"label_smoothing": 0.0}), id_batch(rows=7)
    whole = gradient_of(model, lambda: model.train_on_batch(*batch))
    assert np.abs(whole).max() > 0.01
    logs = {}
    split = gradient_of(
        model,
        lambda: logs.update(model.train_on_batch(*batch, return_dict=True)),
        micro_batch_tokens=21,
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        weighted_metrics=[keras.metrics.SparseTopKCategoricalAccuracy(15, name="top")],
    )
    np.testing.assert_allclose(split, whole, atol=1e-5)
    scores = reference.log_softmax(array(model(batch[0])))
    right = np.take_along_axis(scores, batch[1][..., None], -1)
    assert logs["loss"] == pytest.approx(np.average(-right[..., 0], weights=batch[2]), rel=1e-5)
    assert logs["top"] == pytest.approx(np.average((scores > right).sum(-1) < 15, weights=batch[2]))


@pytest.mark.parametrize("jit_compile", ["auto", True] if keras.config.backend() == "tensorflow" else ["auto"])
def test_adam_follows_the_formula_with_each_steps_own_rate(jit_compile):
    """ε is large, as frameworks differ in whether the correction of the moments' bias scales it."""
    model, probe = Translator(backbone()), Translator(backbone())
    schedule, expected = InverseSquareRootSchedule(16, warmup_steps=10), flat_weights(model).astype(float)
    model.compile(keras.optimizers.Adam(schedule, 0.9, 0.98, epsilon=1e-2), jit_compile=jit_compile)
    probe.compile(keras.optimizers.SGD(1.0))
    momentum = velocity = 0
    for step in (1, 2, 3):
        probe.set_weights(model.get_weights())
        for own in (probe, model):
            before = flat_weights(own)
            own.train_on_batch(*id_batch(seed=step))
        gradient = before - flat_weights(probe)
        momentum, velocity = 0.9 * momentum + 0.1 * gradient, 0.98 * velocity + 0.02 * gradient**2
        rate = 16**-0.5 * step * 10**-1.5
        expected -= rate * (1 - 0.98**step) ** 0.5 / (1 - 0.9**step) * momentum / (velocity**0.5 + 1e-2)
        np.testing.assert_allclose(flat_weights(model), expected, atol=2e-6)
        assert last_learning_rate(model.optimizer) == pytest.approx(rate)


def test_fit_learns_with_callbacks_and_the_papers_schedule():
    model = translator({"learning_rate_scale": 0.3}, hidden_dim=32)
    sources, targets = (
        ["one", "eight", "fifteen", "fifty"],
        ["eins a b c", "acht c b a", "fünfzehn b a c", "fünfzig a c b"],
    )
    model.recipe = model.recipe.replace(extra_length=12)
    assert float(model.optimizer.learning_rate) == float(InverseSquareRootSchedule(32, warmup_steps=10, scale=0.3)(0))
    stopping = keras.callbacks.EarlyStopping("val_bleu", patience=4, restore_best_weights=True)
    history = model.fit(
        itertools.repeat((sources, targets)),
        steps_per_epoch=40,
        validation_data=(sources, targets),
        epochs=30,
        callbacks=[stopping, BleuCallback(sources, targets)],
        verbose=0,
    ).history
    best = int(np.argmax(history["val_bleu"]))
    assert history["val_bleu"][best] == pytest.approx(100)
    assert len(history["loss"]) == best + 5
    assert model.translate(sources) == targets
    loss = model.evaluate(sources, targets, batch_size=3, verbose=0)
    assert loss == pytest.approx(history["val_loss"][best], rel=1e-4)


def test_fit_shuffles_anew_and_bounds_tokens():
    model = translator()
    unpacked = model.batcher(batch_tokens=40, shuffle=True, may_pack=False, tokens_at_once=None)
    dataset = unpacked.epochs(SOURCES, TARGETS)
    epochs = []
    for _ in range(2):
        batches = list(dataset)
        assert max(max(x["encoder_padding_mask"].sum(), weights.sum()) for x, _, weights in batches) <= 40
        rows = [row[real > 0] for _, labels, weights in batches for row, real in zip(labels, weights, strict=True)]
        epochs.append([model.preprocessor.tokenizer.detokenize(row) for row in rows if len(row)])
    assert epochs[0] != epochs[1]
    assert sorted(epochs[0]) == sorted(epochs[1]) == sorted(TARGETS)


def test_trained_weights_get_a_settable_rate_and_frozen_layers_stay():
    model = trained_translator()
    assert float(model.optimizer.learning_rate) == pytest.approx(model.recipe.finetune_learning_rate)
    with pytest.warns(ZooWarning, match="1 with an empty side, 1 over 256 tokens"):
        model.fit([*PAIRS[0], "", "one " * 300], [*PAIRS[1], "eins", "eins"], verbose=0)
    assert model.card.scores == {}

    model.backbone.encoder.trainable = False  # after a fit, and without a new compile
    encoder, decoder = flat_weights(model.backbone.encoder), flat_weights(model.backbone.decoder)
    schedule = keras.callbacks.LearningRateScheduler(lambda *_: 0.01)
    model.fit(*PAIRS, batch_size=len(PAIRS[0]), verbose=0, callbacks=[schedule])
    np.testing.assert_array_equal(flat_weights(model.backbone.encoder), encoder)
    assert np.abs(flat_weights(model.backbone.decoder) - decoder).max() == pytest.approx(0.01, rel=0.01)


def test_lora_trains_adapters_alone_and_both_ways_of_saving_are_exact(tmp_path):
    model = trained_translator()
    before = model.score(*PAIRS)
    frozen = [(weight, array(weight).copy()) for weight in model.weights]
    model.backbone.enable_lora(2)
    model.fit(*PAIRS, epochs=3, verbose=0)
    assert len(model.trainable_weights) == 3 * 2 * 2  # attentions, query and value, two factors
    assert float(model.optimizer.learning_rate) == pytest.approx(model.recipe.lora_learning_rate)
    assert all(np.array_equal(array(weight), value) for weight, value in frozen)
    after = model.score(*PAIRS)
    assert after.sum() > before.sum() + 0.01

    model.save_to_preset(tmp_path / "merged")
    merged = Translator.from_preset(tmp_path / "merged")
    assert merged.count_params() == merged.backbone.architecture.parameters
    model.backbone.save_lora_weights(tmp_path / "adapters.lora.h5")
    adapted = trained_translator()
    adapted.backbone.load_lora_weights(tmp_path / "adapters.lora.h5")
    inputs = model.preprocessor(*PAIRS)[0]
    for other in (merged, adapted):
        np.testing.assert_array_equal(array(other(inputs)), array(model(inputs)))
    np.testing.assert_allclose(merged.predict(inputs, verbose=0), array(model(inputs)), atol=1e-5)

    model.save(tmp_path / "model.keras")  # all of it is trainable again, so the adapters' rate would be too high
    rate = keras.models.load_model(tmp_path / "model.keras").current_learning_rate()
    assert rate == pytest.approx(model.recipe.finetune_learning_rate)


@pytest.mark.parametrize("dtype", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision_follows_float32(dtype):
    batch, gradients = id_batch(rows=8), []
    for policy in ("float32", dtype):
        model = Translator(backbone(dtype=policy))
        gradients.append(gradient_of(model, lambda model=model: model.train_on_batch(*batch)))
    assert isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer) == (dtype == "mixed_float16")
    assert 0 < np.linalg.norm(gradients[1] - gradients[0]) < 0.1 * np.linalg.norm(gradients[0])


@pytest.mark.parametrize("dtype", ["mixed_bfloat16", "mixed_float16"])
def test_search_runs_in_mixed_precision(dtype):
    assert zoo.from_preset("transformer_tiny_ende", dtype=dtype).translate("I am tired.") == "Ich bin müde."


def test_running_out_of_memory_names_the_flag(monkeypatch):
    def fail(*_):
        framework = importlib.import_module(keras.config.backend())
        if keras.config.backend() == "tensorflow":
            raise framework.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor")
        if keras.config.backend() == "jax":
            raise framework.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        raise framework.OutOfMemoryError("CUDA out of memory")

    model = Translator(backbone())
    monkeypatch.setattr("zoo.backends.backend.Step.run", fail)
    with pytest.raises(TrainingError, match="--micro_batch_tokens"):
        model.train_on_batch(*id_batch())
    assert not model.card.trained  # or following the advice would swap the schedule for the fine-tuning rate


@pytest.mark.any_backend
def test_mistakes_are_named():
    model = translator()
    for arguments, options, message in [
        ((SOURCES,), {}, "targets are missing"),
        ((SOURCES, TARGETS[1:]), {}, "57 sources but 56 targets"),
        (PAIRS, {"sample_weight": [1, 2]}, "each of 6 pairs"),
        (([""], [""]), {}, "1 with an empty side"),
        (id_batch(vocabulary_size=9999)[:2], {}, "Ids must be from 0 to 329"),
    ]:
        with pytest.raises(CorpusError, match=message):
            model.fit(*arguments, **options)


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_small_set_is_fine_tuned_in_smaller_batches_unless_their_size_is_given():
    model = translator()
    model.card = model.card.replace(trained=True)
    for options, updates in (({}, range(10, 20)), ({"batch_tokens": 1000}, [1])):
        model.compile()
        model.fit(SOURCES, TARGETS, verbose=0, **options)
        assert int(array(model.optimizer.iterations)) in updates
