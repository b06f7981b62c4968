import keras
import numpy as np
import pytest

from tests.support.models import array, flat_weights, gradient_of, id_batch, translator
from tests.support.reference import log_softmax
from zoo.optimization import InverseSquareRootSchedule, SmoothedCrossEntropy
from zoo.optimization.schedule import Cooldown


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_both_paths_equal_the_formula(smoothing):
    random = np.random.default_rng(0)
    rows, table, bias = (random.normal(size=shape).astype("float32") for shape in [(6, 4), (9, 4), (9,)])
    rows[0] *= 60  # a probability too small for float32
    labels, weights = random.integers(0, 9, (2, 3), "int32"), np.array([[1, 1, 0], [2, 0, 0]], "float32")
    logits = (rows @ table.T + bias).reshape(2, 3, 9)
    expected = -(np.where(np.eye(9)[labels], 1 - smoothing, smoothing / 8) * log_softmax(logits.astype(float))).sum(-1)
    loss = keras.losses.deserialize(keras.losses.serialize(SmoothedCrossEntropy(smoothing)))
    lean = loss.from_factors(*map(keras.ops.convert_to_tensor, (labels, rows, table, bias)))
    np.testing.assert_allclose(array(lean), expected, rtol=1e-5, atol=3e-5)
    assert float(loss(labels, logits, weights)) == pytest.approx(np.average(expected, weights=weights), rel=1e-5)


@pytest.mark.parametrize(("width", "peak"), [(512, 6.988e-4), (1024, 4.941e-4)])
def test_schedule_counts_from_one_and_peaks_as_in_the_paper(width, peak):
    steps = np.array([1, 2, 3999, 4000, 4001, 100_000])
    rates = array(InverseSquareRootSchedule(width)(steps - 1))
    np.testing.assert_allclose(rates, width**-0.5 * np.minimum(steps**-0.5, steps * 4000**-1.5), rtol=1e-6)
    assert rates.max() == rates[3] == pytest.approx(peak, rel=1e-4)
    assert float(InverseSquareRootSchedule(width, scale=2)(3999)) == pytest.approx(2 * peak, rel=1e-4)


def test_a_cooldown_falls_linearly_over_the_last_steps():
    schedule, steps = InverseSquareRootSchedule(), np.array([0, 59, 60, 80, 99])
    factors = array(Cooldown(schedule, steps=100, fraction=0.4)(steps) / schedule(steps))
    np.testing.assert_allclose(factors, [1, 1, 1, 0.5, 0.025], rtol=1e-6)


@pytest.mark.any_backend
def test_updates_follow_adams_formula():
    model, batch = translator(), id_batch()
    twin = translator()
    model.compile(keras.optimizers.Adam(0.01, 0.8, 0.9, epsilon=1e-3))
    mean = square = 0
    for step in (1, 2):
        twin.set_weights(model.get_weights())
        gradient, before = gradient_of(twin, lambda: twin.train_on_batch(*batch)), flat_weights(model)
        mean, square = 0.8 * mean + 0.2 * gradient, 0.9 * square + 0.1 * gradient**2
        model.train_on_batch(*batch)
        expected = 0.01 * (1 - 0.9**step) ** 0.5 / (1 - 0.8**step) * mean / (square**0.5 + 1e-3)
        np.testing.assert_allclose(before - flat_weights(model), expected, atol=2e-6)
