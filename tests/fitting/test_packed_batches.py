"""Packing changes a batch's shape, and nothing about its update."""

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.models import SOURCES, TARGETS, array, gradient_of, translator
from zoo import layers
from zoo.backends import backend
from zoo.fitting.batch_plan import BatchPlan
from zoo.fitting.batches import make_batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.packed_shapes import ShapeChooser
from zoo.fitting.packing import Packer, Shape
from zoo.models import Translator
from zoo.sequences import Sequences

PAIRS = (SOURCES[::6], TARGETS[::6])
WEIGHTS = np.linspace(0.5, 2, len(PAIRS[0]), dtype="float32")
# The other backends take seconds to trace each, and tests/layers holds all their packed logits to the formulas.
VARIANTS = reference.VARIANTS if keras.config.backend() == "torch" else ["modern, windowed"]
FILLERS = {"start_id": 1, "pad_id": 0, "source_pad_id": 0}


def corpus_of(lengths):
    """No id comes twice."""
    sides = (Sequences(np.arange(2, 2 + side.sum(), dtype="int32"), side) for side in np.array(lengths).T)
    return EncodedCorpus(*sides)


def chosen(corpus, plan, **options):
    options = {"hidden_dim": 128, "replicas": 1, "tokens_at_once": 4096, "on_gpu": False} | options
    return ShapeChooser(**options).choose(corpus, plan)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_packed_update_equals_the_unpacked_one(variant):
    model = translator(**reference.VARIANTS[variant])
    corpus = model.preprocessor.encode_corpus(*PAIRS, WEIGHTS)
    plain = model.preprocessor.batch(corpus, np.arange(len(corpus)))
    packed = Packer([Shape(2, 24, 20, room=4)], fills_room=backend.COMPILES_EACH_SHAPE).pack(plain)
    assert packed[1].shape[1] > 1 and (packed[0]["decoder_positions"][..., 1:] == 0).any()
    expected, found = (gradient_of(model, lambda batch=batch: model.update_from(batch)) for batch in (plain, packed))
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_compiled_fit_packs_gives_the_plain_update_and_moves_the_seeds_on():
    plain = translator()
    expected = gradient_of(plain, lambda: plain.train_on_batch(*PAIRS, WEIGHTS))
    model = translator(dropout=1e-6)  # it draws, but is too small to drop anything
    model.set_weights(plain.get_weights())
    seed = model.backbone.encoder.input_dropout.seed_generator.state

    def fit():
        assert model.jit_compile is True and model.batcher(training=True).epochs(*PAIRS).packed
        model.fit(*PAIRS, sample_weight=WEIGHTS, batch_tokens=1000, verbose=0)

    np.testing.assert_allclose(gradient_of(model, fit, jit_compile=True, micro_batch_tokens=32), expected, atol=1e-5)
    _, _, weights = next(iter(model.batcher(batch_tokens=1000, training=True).epochs(*PAIRS)))
    assert array(seed)[1] == weights.any(axis=(0, 2)).sum() > 1  # one draw for each micro-batch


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
        return model.batcher(training=True).epochs(*PAIRS).packed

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
    plan = BatchPlan(corpus.sources.lengths, corpus.targets.lengths, batch_tokens=batch_tokens)
    packer = Packer(chosen(corpus, plan, replicas=replicas, tokens_at_once=200), fills_room=True)
    for rows in plan.epoch(0):
        inputs, labels, weights = packer.pack(make_batch(corpus, rows, **FILLERS))
        assert len(labels) % replicas == 0
        assert all(len(x) // replicas * x.shape[2] <= 200 for x in inputs.values())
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
def test_an_epoch_has_three_shapes_at_most_whatever_the_seed():
    random = np.random.default_rng(0)
    corpus = corpus_of(random.gamma(5, 3, (30_000, 1)).astype(int) + random.integers(1, 5, (30_000, 2)))
    plans = [BatchPlan(corpus.sources.lengths, corpus.targets.lengths, batch_tokens=2048, seed=seed) for seed in (0, 1)]
    assert chosen(corpus, plans[0]) == chosen(corpus, plans[1])
    packer = Packer(chosen(corpus, plans[0]), fills_room=True)
    masks = [packer.pack(make_batch(corpus, rows, **FILLERS))[0]["decoder_padding_mask"] for rows in plans[0].epoch(0)]
    assert len({mask.shape for mask in masks}) <= 3
    worked_on = sum(mask[:, mask.any(axis=(0, 2))].size for mask in masks)
    assert worked_on < 1.25 * corpus.targets.lengths.sum()


@pytest.mark.any_backend
def test_a_corpus_with_a_very_long_pair_is_not_packed():
    corpus = corpus_of([(5, 5), (513, 9)])
    assert chosen(corpus, BatchPlan(corpus.sources.lengths, corpus.targets.lengths, batch_tokens=100)) == []
