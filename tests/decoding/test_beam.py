import itertools

import numpy as np
import pytest

from zoo.decoding.beam import beam_search

pytestmark = pytest.mark.any_backend
END, SIZE = 0, 4


def next_log_probs(sentence, prefix):
    return np.log(np.random.default_rng([sentence, len(prefix), *prefix]).dirichlet(np.full(SIZE, 0.7)))


class ToyStep:
    """A random model that keeps its own state by `sentences` and `parents`, as a cache would."""

    def __init__(self, sentences, log_probs=next_log_probs):
        self.state, self.log_probs, self.calls = [(sentence, [()]) for sentence in sentences], log_probs, 0

    def __call__(self, sentences, parents, prefixes, count):
        self.calls += 1
        self.state = [
            (
                self.state[old][0],
                [(*self.state[old][1][parent], *prefix[-1:]) for parent, prefix in zip(row, rows, strict=True)],
            )
            for old, row, rows in zip(sentences, parents, prefixes.tolist(), strict=True)
        ]
        scores = np.array([[self.log_probs(sentence, prefix) for prefix in beams] for sentence, beams in self.state])
        ids = np.argsort(-scores, axis=-1)[..., :count]
        return np.take_along_axis(scores, ids, -1), ids


def exhaustive(sentence, limit, alpha):
    found = []
    for length in range(1, limit + 1):
        for ids in itertools.product(range(SIZE), repeat=length):
            if END not in ids[:-1] and (ids[-1] == END or length == limit):
                total = sum(next_log_probs(sentence, ids[:i])[token] for i, token in enumerate(ids))
                found.append((total / ((5 + length) / 6) ** alpha, list(ids)))
    return sorted(found, reverse=True)


@pytest.mark.parametrize("alpha", [0.0, 0.6, 3.0])
def test_a_wide_beam_equals_exhaustive_search(alpha):
    limits = [1, 2, 3, 4, 4, 5]
    results = beam_search(ToyStep(range(6)), limits, end_ids=[END], beam_size=200, alpha=alpha, n_best=4)
    for sentence, (limit, found) in enumerate(zip(limits, results, strict=True)):
        expected = exhaustive(sentence, limit, alpha)[:4]
        assert [hypothesis.ids for hypothesis in found] == [ids for _, ids in expected]
        assert [hypothesis.score for hypothesis in found] == pytest.approx([score for score, _ in expected])


def test_a_beam_of_one_is_greedy():
    for sentence, (found,) in enumerate(
        beam_search(ToyStep(range(30)), [6] * 30, end_ids=[END], beam_size=1, alpha=2.0)
    ):
        ids = []
        while len(ids) < 6 and END not in ids:
            ids.append(next_log_probs(sentence, ids).argmax())
        assert found.ids == ids


def test_a_result_does_not_depend_on_its_neighbours():
    limits, options = [3 + i % 9 for i in range(20)], {"end_ids": [END], "beam_size": 2, "alpha": 1.5, "n_best": 2}
    alone = [beam_search(ToyStep([i]), [limit], **options)[0] for i, limit in enumerate(limits)]
    assert beam_search(ToyStep(range(20)), limits, **options) == alone


def test_search_stops_once_nothing_live_can_win():
    step = ToyStep([0], lambda *_: np.log([0.97, 0.01, 0.01, 0.01]))
    assert beam_search(step, [50], end_ids=[END], beam_size=2, alpha=0.6)[0][0].ids == [END]
    assert step.calls == 1
