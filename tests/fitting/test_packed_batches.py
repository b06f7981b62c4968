"""Packing changes a batch's shape, and nothing about its update."""

import keras
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.models import SOURCES, TARGETS, array, gradient_of, translator
from zoo import layers
from zoo.data import read_corpus
from zoo.fitting.batch_plan import RowShape
from zoo.fitting.batches import make_batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.micro_batches import cut, tokens_that_fit
from zoo.fitting.packing import pack
from zoo.fitting.planner import Planner
from zoo.models import Translator
from zoo.sequences import Sequences
from zoo.settings.architecture import Architecture

PAIRS = (SOURCES[::6], TARGETS[::6])
WEIGHTS = np.linspace(0.5, 2, len(PAIRS[0]), dtype="float32")
# The other backends take seconds to trace each, and tests/layers holds all their packed logits to the formulas.
VARIANTS = reference.VARIANTS if keras.config.backend() == "torch" else ["modern, windowed"]
FILLERS = {"start_id": 1, "pad_id": 0}


def corpus_of(lengths):
    """No id comes twice."""
    sides = (Sequences(np.arange(2, 2 + side.sum(), dtype="int32"), side) for side in np.array(lengths).T)
    return EncodedCorpus(*sides)


def packed_plan(corpus, batch_tokens, seed=0):
    return Planner(batch_tokens, packs=True, seed=seed).plan(corpus.sources.lengths, corpus.targets.lengths)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_packed_update_equals_the_unpacked_one(variant):
    model = translator(**reference.VARIANTS[variant])
    corpus = model.preprocessor.encode_corpus(*PAIRS, WEIGHTS)
    batcher, pairs = model.batcher(tokens_at_once=48), np.arange(len(corpus))
    plain, packed = model.batcher().of_pairs(corpus, pairs), batcher.of_pairs(corpus, pairs, RowShape(8, 24, 20, 99))
    assert packed[1].shape == (2, 4, 20) and packed[0]["decoder_segment_ids"][0, 0].max() > 0

    def update(batch):
        model.prepare_to_train()
        model.update_from([batch])

    expected, found = (gradient_of(model, lambda batch=batch: update(batch)) for batch in (plain, packed))
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_compiled_fit_packs_gives_the_plain_update_and_moves_the_seeds_on():
    plain = translator()
    expected = gradient_of(plain, lambda: plain.train_on_batch(*PAIRS, WEIGHTS))
    model = translator(dropout=1e-6)  # it draws, but is too small to drop anything
    model.set_weights(plain.get_weights())
    seed = model.backbone.encoder.input_dropout.seed_generator.state

    def fit():
        assert model.jit_compile is True and model.batcher(training=True).epochs(*PAIRS).layout.packed
        model.fit(*PAIRS, sample_weight=WEIGHTS, batch_tokens=1000, verbose=0)

    np.testing.assert_allclose(gradient_of(model, fit, jit_compile=True, micro_batch_tokens=32), expected, atol=1e-5)
    _, _, weights = next(iter(model.batcher(batch_tokens=1000, training=True).epochs(*PAIRS)))
    assert array(seed)[1] == weights.shape[1] > 1  # one draw for each micro-batch


@pytest.mark.any_backend
def test_pairs_keep_their_own_rows_for_code_that_might_mix_a_rows_tokens():
    class Mixing(layers.FeedForward):
        pass

    class OwnAttention(layers.MultiHeadAttention):
        pass

    class OwnStep(Translator):
        def train_step(self, *arguments):
            return super().train_step(*arguments)

    def packs(model, **options):
        model.compile(jit_compile=True, **options)
        return model.batcher(training=True).epochs(*PAIRS).layout.packed

    stock = translator()
    assert packs(stock) and packs(translator(attention_class=OwnAttention))
    assert not packs(stock, loss="sparse_categorical_crossentropy")
    assert not packs(stock, weighted_metrics=["sparse_categorical_accuracy"])
    assert not packs(translator(feed_forward_class=Mixing))
    assert not packs(OwnStep(stock.backbone, stock.preprocessor))


@pytest.mark.any_backend
@given(
    st.lists(st.tuples(st.integers(1, 70), st.integers(1, 70)), min_size=1, max_size=40),
    st.integers(1, 300),
    st.integers(1, 3),
)
def test_each_pair_is_whole_and_in_one_row(lengths, batch_tokens, replicas):
    corpus = corpus_of(lengths)
    plan = packed_plan(corpus, batch_tokens)
    assume(plan.shape)
    for rows in plan.epoch(0):
        packed = pack(make_batch(corpus, rows, *corpus.sources.padded(rows, 0), **FILLERS), plan.shape)
        inputs, labels, weights = cut(packed, replicas=replicas, tokens_at_once=200, few_shapes=False)
        assert len(labels) % replicas == 0
        assert all(len(x) // replicas * x.shape[2] <= max(200, x.shape[2]) for x in inputs.values())
        assert weights.sum() == corpus.targets.lengths[rows].sum()
        for number, row in enumerate(rows):
            places = set()
            for side, ids, sequences in (
                ("encoder", inputs["encoder_token_ids"], corpus.sources),
                ("decoder", labels, corpus.targets),
            ):
                own = inputs[f"{side}_padding_mask"] & (inputs[f"{side}_segment_ids"] == number)
                assert ids[own].tolist() == sequences.padded(np.array([row]), 0)[0][0].tolist()
                assert inputs[f"{side}_positions"][own].tolist() == list(range(own.sum()))
                places |= set(zip(*own.nonzero()[:2], strict=True))
            assert len(places) == 1


@pytest.mark.any_backend
@pytest.mark.parametrize(("batch_tokens", "replicas"), [(2048, 1), (25_000, 8)])
def test_a_run_has_one_shape_and_little_padding(batch_tokens, replicas):
    random = np.random.default_rng(0)
    sources = np.minimum(random.gamma(4, 7, 20_000), 130) + 1
    corpus = corpus_of(np.stack([sources, sources * random.uniform(0.9, 1.4, 20_000) + 1], axis=1).astype(int))
    plans = [packed_plan(corpus, batch_tokens, seed) for seed in (0, 1)]
    batches = [
        pack(make_batch(corpus, pairs, *corpus.sources.padded(pairs, 0), **FILLERS), plan.shape)
        for plan in plans
        for pairs in plan.epoch(1)
    ]
    batches = [cut(batch, replicas=replicas, tokens_at_once=4096, few_shapes=False)[0] for batch in batches]
    masks = [(batch["encoder_padding_mask"], batch["decoder_padding_mask"]) for batch in batches]
    assert len({(source.shape, target.shape) for source, target in masks}) == 1
    assert sum(mask.sum() for pair in masks for mask in pair) > 0.93 * sum(mask.size for pair in masks for mask in pair)
    first, later, other = ({frozenset(pairs) for pairs in plans[seed].epoch(n)} for seed, n in ((0, 0), (0, 1), (1, 0)))
    assert not first & later and not first & other


@pytest.mark.any_backend
def test_europarl_at_the_papers_size_has_under_5_percent_of_padding(data, tiny):
    sources, targets = read_corpus(data / "europarl/en-fr.tsv.xz")
    lengths = np.array([list(map(len, side)) for side in tiny.preprocessor.encode_pairs(sources, targets)])
    lengths = lengths[:, lengths.max(axis=0) <= 256]
    plan = Planner(25_000, packs=True).plan(*lengths)
    assert plan.shape.rows % 8 == 0
    assert lengths.sum() > 0.95 * len(plan) * plan.shape.rows * (plan.shape.source_width + plan.shape.target_width)


@pytest.mark.any_backend
def test_a_corpus_with_a_very_long_pair_is_not_packed():
    assert packed_plan(corpus_of([(5, 5), (513, 9)]), 100).shape is None


@pytest.mark.any_backend
def test_micro_batches_follow_a_gpus_memory(monkeypatch):
    def fitting(gigabytes, **sizes):
        monkeypatch.setattr("zoo.backends.backend.gpu_memory", lambda: gigabytes and gigabytes * 10**9)
        return tokens_that_fit(Architecture(**sizes), half_precision=True, width=256)

    big = {"hidden_dim": 1024, "intermediate_dim": 4096, "num_heads": 16}
    assert fitting(None) == 4096
    assert fitting(80) > 25_000 > fitting(16) > fitting(16, **big) > 2000
    assert fitting(1, **big) == 256
