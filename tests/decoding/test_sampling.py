import collections
import math

import keras_hub
import numpy as np
import pytest
import sacrebleu

from tests.support.models import SOURCES, translator
from zoo.decoding.sampling import draw
from zoo.errors import ConfigError
from zoo.metrics.consensus import by_consensus, pairwise_chrf
from zoo.settings.sampling import Sampling


@pytest.mark.any_backend
@pytest.mark.parametrize(
    "options",
    [{}, {"temperature": 0.5}, {"top_k": 3}, {"top_p": 0.6, "temperature": 1.5}, {"epsilon": 0.03}, {"epsilon": 0.9}],
)
def test_draws_follow_the_sorted_and_cut_distribution(options):
    random, sampling = np.random.default_rng(0), Sampling(**options)
    logits = random.normal(0, 3, 300).astype("float32")
    logits[::7] = -np.inf
    expected = np.exp(logits / sampling.temperature)
    expected /= expected.sum()
    order = np.argsort(-expected)
    kept = min(
        sampling.top_k or 300,
        np.searchsorted(expected[order].cumsum(), sampling.top_p or 2) + 1,
        max(1, np.sum(expected >= (sampling.epsilon or 0))),
    )
    expected[order[kept:]] = 0
    found = np.bincount([draw(logits, sampling, random) for _ in range(5000)], minlength=300) / 5000
    assert not found[expected == 0].any()
    assert found == pytest.approx(expected / expected.sum(), abs=0.02)


def test_frequencies_are_scores_probabilities_and_a_seed_holds_in_any_batch(tiny):
    line = "You are right."
    drawn = tiny.sample(line, 256, seed=0)
    common = collections.Counter(drawn).most_common(1)[0][0]
    counts = collections.Counter(one.text for one in drawn).most_common(3)
    texts = [text for text, _ in counts]
    assert [count / 256 for _, count in counts] == pytest.approx(np.exp(tiny.score([line] * 3, texts)), abs=0.07)
    assert common.log_prob == pytest.approx(tiny.score(line, common.text)[0], abs=1e-3)

    _, first, _, second = tiny.sample(["Run!", line, "Hello.", line], 4, seed=0)
    assert [one.text for one in first + second] == [one.text for one in drawn[:8]]
    assert [one.text for one in tiny.sample(line, 16, seed=1)] != [one.text for one in drawn[:16]]


def test_generate_draws_anew_for_equal_inputs_and_continues_a_decoder_text():
    model = translator()
    model.compile(sampler=keras_hub.samplers.TopKSampler(k=20, seed=1))
    assert len(set(model.generate([SOURCES[0]] * 4))) == 4
    model.compile(sampler="greedy")
    inputs = {"encoder_text": SOURCES[:2], "decoder_text": ["acht ", ""]}
    whole = model.generate(inputs)
    assert whole == [best.text for (best,) in model.search(SOURCES[:2], beam_size=1, prefix=["acht ", ""])]
    assert whole[0] == "acht " + model.generate(inputs, strip_prompt=True)[0]


@pytest.mark.any_backend
def test_a_sampler_of_ones_own_runs_too():
    class Likeliest(keras_hub.samplers.GreedySampler):
        pass

    model = translator()
    expected = [best.text for (best,) in model.search(SOURCES[:2], beam_size=1)]
    model.compile(sampler=Likeliest())
    assert model.generate(SOURCES[:2]) == model.translate(SOURCES[:2], beam_size=1)
    continued = model.generate({"encoder_text": SOURCES[:2], "decoder_text": ["acht", ""]})
    assert continued[0].startswith("acht")
    assert continued[1] == expected[1]


@pytest.mark.any_backend
def test_the_consensus_is_by_sacrebleus_chrf(tiny):
    texts = ["Du hast recht.", "Sie haben recht.", "Ja", "", "Ihr habt doch recht!", "Sie haben recht."]
    expected = np.array([[sacrebleu.sentence_chrf(a, [b]).score for b in texts] for a in texts])
    assert pairwise_chrf(texts) == pytest.approx(expected)
    assert by_consensus(texts) == sorted(range(5), key=lambda place: -expected[place].sum())

    line = "They could not care less about it."
    samples = [one.text for one in tiny.sample(line, 12, epsilon=0.02, seed=0)]
    best = max(samples, key=lambda text: sum(sacrebleu.sentence_chrf(text, [other]).score for other in samples))
    assert tiny.translate(line, mbr=12) == best != samples[0]


@pytest.mark.any_backend
@pytest.mark.parametrize(
    "options",
    [{"n": 0}, {"n": 1.5}, {"temperature": 0}, {"top_k": 0}, {"top_p": 1.1}, {"epsilon": math.nan}, {"seed": -1}],
)
def test_a_bad_option_is_named(options, tiny):
    with pytest.raises(ConfigError, match=f"^{next(iter(options))} must"):
        tiny.sample("Hello.", **options)
