import numpy as np
import pytest
from keras import ops

from tests.support import reference
from tests.support.models import array
from zoo.decoding.best_tokens import best_tokens


@pytest.mark.parametrize("size", [3, 2048, 2053])
def test_the_best_tokens_are_those_of_a_full_sort(size):
    logits = np.random.default_rng(0).normal(size=(5, size)).astype("float32") * 30
    logits[0, -3:] += 500  # all in one block, and that the last
    banned = np.where(np.arange(size) % 7 == 1, -np.inf, 0).astype("float32")[None]
    expected = reference.log_softmax(logits.astype("float64")) + banned
    log_probs, ids = map(array, best_tokens(ops.convert_to_tensor(logits), ops.convert_to_tensor(banned), 4))
    np.testing.assert_array_equal(ids, np.argsort(-expected)[:, :4])
    np.testing.assert_allclose(log_probs, -np.sort(-expected)[:, :4], atol=1e-4)
