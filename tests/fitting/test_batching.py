import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.corpora.sample import sample_text
from zoo.errors import CorpusError
from zoo.fitting.planner import Planner
from zoo.models import Preprocessor
from zoo.training import corpus_on_disk

pytestmark = pytest.mark.any_backend


@given(
    st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=60),
    st.integers(1, 200),
    st.booleans(),
)
def test_each_pair_comes_once_an_epoch_within_the_budget(lengths, budget, packs):
    plan = Planner(budget, packs=packs, seed=1).plan(*np.array(lengths).T)
    batches = [plan.pairs(step) for step in range(len(plan), 2 * len(plan))]
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(len(rows) == 1 or np.array(lengths)[rows].sum(0).max() <= budget for rows in batches)


def test_batches_are_full_of_like_lengths_and_differ_by_epoch_and_seed():
    random = np.random.default_rng(0)
    lengths = random.integers(5, 40, (20_000, 1)) + random.integers(0, 5, (20_000, 2))
    plans = [Planner(2000, seed=seed).plan(*np.array(lengths).T) for seed in (0, 0, 1)]
    padded = sum(len(rows) * lengths[rows].max(0).sum() for rows in plans[0].epoch(0))
    assert padded < 1.05 * lengths.sum()
    assert len(plans[0]) < 1.08 * lengths.sum(0).max() / 2000
    groups = [
        {frozenset(rows) for rows in plan.epoch(epoch)}
        for plan, epoch in zip([*plans, plans[0]], [0, 0, 0, 1], strict=True)
    ]
    assert groups[0] == groups[1]
    assert len(groups[0] & groups[2]) < 20 > len(groups[0] & groups[3])


def test_a_prepared_corpus_holds_the_ids_and_says_what_was_left_out(tmp_path, monkeypatch):
    class Characters(Preprocessor):
        def encode_pairs(self, *sides):
            return tuple([list(map(ord, text)) for text in side] for side in sides)

    encode = Characters().encode_for_training
    monkeypatch.setattr(corpus_on_disk, "_CHUNK", 2)
    corpus_on_disk.write_prepared(
        tmp_path, [([("ab", "c"), (" ", "x"), ("toolong", "x"), ("d", "e🐈"), ("f", "")], encode)], 3
    )
    corpus = corpus_on_disk.open_prepared(tmp_path)
    assert corpus.targets.padded(np.array([1, 0]), -1)[0].tolist() == [[101, ord("🐈")], [99, -1]]
    assert corpus.report() == "2 pairs kept; left out: 2 with an empty side, 1 over 3 tokens (max_length)."
    (tmp_path / "source.ids").write_bytes(b"1234")
    with pytest.raises(CorpusError, match=r"source\.ids is missing or damaged"):
        corpus_on_disk.open_prepared(tmp_path)


def test_the_vocabulary_sample_is_even_over_the_corpus():
    sample = sample_text(((str(row // 10_000), "") for row in range(40_000)), size=2000)
    counts = collections.Counter(sample[::2])
    assert sum(counts.values()) == 2000
    assert all(430 < counts[quarter] < 570 for quarter in "0123")
