import importlib

import keras
import keras_hub
import numpy as np
import pytest

from tests.support import reference
from tests.support.models import SOURCES, TARGETS, array, backbone, id_batch, searched, translator
from zoo.decoding.beam import beam_search
from zoo.decoding.cached_step import CachedStep
from zoo.decoding.compiled import CompiledBackbone
from zoo.decoding.guides import FreeText
from zoo.decoding.keras_engine import KerasEngine
from zoo.errors import ConfigError, CorpusError, UntrainedError
from zoo.models import Preprocessor, Translator

LINES = [
    "Where is the station?",
    "I am hungry.",
    "Tom said that he would come back before the end of the week.",
    "Run!",
]


def test_cached_search_with_a_wide_beam_equals_exhaustive_search():
    model, source, end = backbone(4), [1, 2, 3, 0], 0
    tails = [[a] for a in (1, 2, 3)] + [[a, b] for a in (1, 2, 3) for b in (1, 2, 3)]
    every = [[end]] + [[*tail, end] for tail in tails] + [[*tail, c] for tail in tails[3:] for c in (1, 2, 3)]
    every.sort(key=lambda ids: -reference.log_prob(model, source, ids, 1) / ((5 + len(ids)) / 6) ** 0.6)
    guide = FreeText(np.zeros(4, "float32"), [1])
    step = CachedStep(CompiledBackbone(model), np.array([source], "int32"), np.ones((1, 4), bool), guide, 20)
    (found,) = beam_search(step, [3], beam_size=20, n_best=8, end_ids=[end], alpha=0.6)
    assert [hypothesis.ids for hypothesis in found] == every[:8]


def test_a_users_own_loop_gives_the_logits_of_the_whole_target_and_compiles():
    model, (inputs, _, _) = backbone(position_encoding="relative"), id_batch()
    inputs["decoder_padding_mask"][:] = True
    expected = array(model.logits(model(inputs)["decoder_sequence_output"]))
    tokens = keras.ops.array(inputs["decoder_token_ids"])

    def next_token(index, logits, state):
        logits, state = model.step(keras.ops.take(tokens, index % 6, axis=1)[:, None], state)
        return index + 1, logits, state

    def logits_after(steps):
        state = model.start(inputs["encoder_token_ids"], inputs["encoder_padding_mask"], length=6)
        first = (0, keras.ops.zeros((3, 1, 30)), state)
        return keras.ops.while_loop(lambda index, *_: index < steps, next_token, first)[1][:, 0]

    if keras.config.backend() != "torch":
        framework = importlib.import_module(keras.config.backend())
        logits_after = framework.jit(logits_after) if hasattr(framework, "jit") else framework.function(logits_after)
        assert np.isnan(array(logits_after(keras.ops.array(7)))).all()  # beyond the cache's room
    full = model.start(inputs["encoder_token_ids"], inputs["encoder_padding_mask"], length=0)
    with pytest.raises(ConfigError, match="no room for another step"):
        model.step(tokens[:, :1], full)
    for steps in (1, 6):
        np.testing.assert_allclose(array(logits_after(keras.ops.array(steps))), expected[:, steps - 1], atol=1e-5)


@pytest.mark.any_backend
@pytest.mark.on_torch
def test_a_batch_of_the_search_follows_a_gpus_memory(monkeypatch):
    model, sizes, step = translator(), [], KerasEngine.step
    monkeypatch.setattr(KerasEngine, "step", lambda *given: sizes.append(len(given[1])) or step(*given))
    for memory, expected in ((10**9, [300]), (1, [1] * 3)):
        monkeypatch.setattr("zoo.backends.backend.gpu_memory", lambda memory=memory: memory)
        sizes.clear()
        model.search((SOURCES * 6)[: sum(expected)])
        assert sizes == expected


@pytest.mark.parametrize("beam_size", [3, 9])  # beams share a row of the cache, or have one each
def test_every_hypothesis_has_its_own_ancestors_as_the_cache_shrinks_and_grows(beam_size):
    model = translator({"beam_size": beam_size}, position_encoding="relative", attention_window=3)
    for source, hypotheses in searched(model, SOURCES[::11], n_best=3):
        for hypothesis in hypotheses:
            expected = reference.log_prob(model.backbone, source, hypothesis.ids, 2)
            assert hypothesis.log_prob == pytest.approx(expected, rel=1e-5)


def test_scoring_equals_the_formula():
    model = translator()
    pairs = zip(*model.preprocessor.encode_pairs(SOURCES[::9], TARGETS[::9]), strict=True)
    expected = [reference.log_prob(model.backbone, source, target, 2) for source, target in pairs]
    np.testing.assert_allclose(model.score(SOURCES[::9], TARGETS[::9]), expected, rtol=1e-5)


def test_search_agrees_with_scoring_and_not_with_neighbours(tiny):
    found = tiny.search(LINES, n_best=3)
    for line, hypotheses in zip(LINES, found, strict=True):
        alone = tiny.search(line, n_best=3)
        assert [hypothesis.text for hypothesis in alone] == [hypothesis.text for hypothesis in hypotheses]
        assert [hypothesis.score for hypothesis in alone] == pytest.approx(
            sorted((h.score for h in hypotheses), reverse=True), abs=1e-4
        )
    best = [hypotheses[0] for hypotheses in found]
    texts = [hypothesis.text for hypothesis in best]
    assert [hypothesis.log_prob for hypothesis in best] == pytest.approx(tiny.score(LINES, texts), abs=1e-4)
    lengths = np.array([len(ids) + 1 for ids in tiny.preprocessor.tokenizer(texts)])
    assert [h.score for h in best] == pytest.approx(
        [h.log_prob for h in best] / ((5 + lengths) / 6) ** tiny.recipe.length_penalty
    )
    assert tiny.translate(LINES) == tiny.generate(LINES) == texts


def test_translate_keeps_shape_and_blank_lines(tiny):
    hungry = tiny.translate(LINES[1])
    assert "ung" in hungry
    assert tiny.translate(["", f"  {LINES[1]}\n\n{LINES[1]}\r\n", " "]) == ["", f"  {hungry}\n\n{hungry}\r\n", " "]
    assert tiny.translate([]) == tiny.search([]) == []


def test_the_limit_is_each_sentences_own_and_spare_rows_are_never_emitted():
    model = translator({"extra_length": 35}, output_bias=True)
    bias = array(model.backbone.token_embedding.bias).copy()
    bias[[0, 1, 2, *range(320, 330)]], bias[3] = 20, -20
    model.backbone.token_embedding.bias.assign(bias)
    for source, (best,) in searched(model, ["one", "three hundred forty-four"]):
        assert len(best.ids) == len(source) + 35
        assert all(3 < token < 320 for token in best.ids)
        assert best.log_prob == pytest.approx(reference.log_prob(model.backbone, source, best.ids, 2), rel=1e-5)


def test_generate_samples_only_when_asked():
    model = translator()
    greedy = model.translate(SOURCES[:2], beam_size=1)
    model.compile(sampler="greedy")
    assert model.generate(SOURCES[:2]) == greedy
    model.compile(sampler=keras_hub.samplers.RandomSampler(temperature=5.0, seed=1))
    assert model.generate(SOURCES[:2]) != greedy
    model.compile()
    assert model.generate({"encoder_text": SOURCES[:2]}) == model.translate(SOURCES[:2])


def test_adapt_learns_once():
    model = Translator(backbone(900), Preprocessor())
    with pytest.raises(UntrainedError, match="adapt"):
        model.fit(SOURCES, TARGETS)
    model.adapt(SOURCES, TARGETS)
    assert model.preprocessor.tokenizer.vocabulary_size() < model.backbone.vocabulary_size == 900
    with pytest.raises(ConfigError, match="has a vocabulary already"):
        model.adapt(SOURCES, TARGETS)


@pytest.mark.any_backend
def test_mistakes_are_named():
    model = translator(position_encoding="learned", max_sequence_length=12)
    with pytest.raises(CorpusError, match="max_sequence_length is 12"):
        model.search("one " * 20)
    with pytest.raises(CorpusError, match="2 sources but 1 targets"):
        model.score(["a", "b"], ["c"])
    with pytest.raises(ConfigError, match="beam_size must be above 0"):
        model.translate("one", beam_size=0)
    with pytest.raises(ConfigError, match="n_best"):
        model.search("one", n_best=3, beam_size=2)
    with pytest.raises(CorpusError, match="type int"):
        model.translate(7)
