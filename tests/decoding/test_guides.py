import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.decoding.beam import beam_search
from zoo.decoding.guides import TreeGrammar
from zoo.trees import MAX_DEPTH, Tree

pytestmark = pytest.mark.any_backend
SYMBOLS = ["end", "piece", "(A", ")A", "(B", ")B", "N"]


def search(counts, extra, scores, **options):
    """The symbols of each sentence's hypotheses, where `scores(shape)` plays the model."""
    limits = [count + 1 + extra for count in counts]
    ids = {symbol: token for token, symbol in enumerate(SYMBOLS) if token > 1}
    guide = TreeGrammar(ids, len(SYMBOLS), [[1] * count + [0] for count in counts], limits, start_id=None, end_id=0)

    def step(sentences, parents, prefixes, count):
        banned = guide(sentences, parents, prefixes)[1].reshape(*parents.shape, -1)
        log_probs = scores(banned.shape) + banned
        best = np.argsort(-log_probs, axis=-1)[..., :count]
        return np.take_along_axis(log_probs, best, axis=-1), best

    found = beam_search(step, limits, end_ids=[0], alpha=0.3, **options)
    return [[[SYMBOLS[token] for token in hypothesis.ids] for hypothesis in best] for best in found]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=4), st.integers(0, 12), st.integers(1, 5), st.integers(0, 99))
def test_any_scores_give_whole_trees(counts, extra, beam_size, seed):
    random = np.random.default_rng(seed)
    taste = random.exponential(5, len(SYMBOLS))
    found = search(
        counts, extra, lambda shape: -random.exponential(1, shape) - taste, beam_size=beam_size, n_best=beam_size
    )
    for count, hypotheses in zip(counts, found, strict=True):
        assert hypotheses
        for *symbols, last in hypotheses:
            assert last == "end"
            assert len(Tree.from_symbols(symbols, ["w"] * count).words()) == count


def test_every_tree_within_the_limit_can_be_reached():
    (found,) = search([2], 2, lambda shape: -np.ones(shape), beam_size=50, n_best=50)
    trees = ["N N", *(tree.replace("X", label) for label in "AB" for tree in ("(X N N )X", "N (X N )X"))]
    assert sorted(" ".join(symbols[:-1]) for symbols in found) == sorted(trees)


def test_a_model_that_only_opens_brackets_gives_a_tree_that_can_be_read():
    ((symbols,),) = search([1], 1000, lambda shape: -1.0 * (np.arange(shape[-1]) != 2), beam_size=1)
    assert symbols.count("(A") == MAX_DEPTH - 2
    assert Tree.from_string(str(Tree.from_symbols(symbols[:-1], ["w"]))).words() == ["w"]
