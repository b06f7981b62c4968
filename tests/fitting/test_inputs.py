"""Whatever form the examples come in, the update is the same."""

import itertools
import threading

import keras
import numpy as np
import pytest
from torch.utils.data import DataLoader

from tests.support.models import SOURCES, TARGETS, flat_weights, translator
from zoo.errors import ConfigError, CorpusError
from zoo.fitting.epochs import prefetched

PAIRS = (SOURCES[15:21], TARGETS[15:21])
NAMED = {"encoder_text": PAIRS[0], "decoder_text": PAIRS[1]}


class Batches(keras.utils.PyDataset):
    def __init__(self, *batches):
        super().__init__()
        self.batches, self.events = batches, []

    def __len__(self):
        return len(self.batches)

    def __getitem__(self, index):
        self.events.append(index)
        return self.batches[index]

    def on_epoch_end(self):
        self.events.append("end")


@pytest.fixture(scope="module")
def model():
    model = translator()
    model.compile(keras.optimizers.SGD(1.0))
    return model


@pytest.fixture(scope="module")
def after(model):
    """The weights after `fit`, which always starts from the same ones."""
    saved = model.get_weights()

    def after(*data, **options):
        model.set_weights(saved)
        model.fit(*data, verbose=0, **options)
        return flat_weights(model)

    assert np.abs(after(*PAIRS) - np.concatenate([weight.ravel() for weight in saved])).max() > 0.01
    return after


def single_examples(inputs, labels):
    """Each row of a batch of ids, without its padding."""
    for row in range(len(labels)):
        real = {side: inputs[f"{side}_padding_mask"][row] for side in ("encoder", "decoder")}
        yield {name: x[row][real[name[:7]]] for name, x in inputs.items()}, labels[row][real["decoder"]]


def test_lists_arrays_and_weights(model, after):
    expected = after(*PAIRS)
    inputs, labels, weights = model.preprocessor(*PAIRS)
    for found in (
        after(*map(np.array, PAIRS), batch_size=6),
        after(NAMED),
        after(inputs, labels, sample_weight=weights),
        after(SOURCES[15:22], TARGETS[15:22], sample_weight=[1] * 6 + [0]),
        after(SOURCES[15:23], TARGETS[15:23], validation_split=0.25),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    doubled = after(PAIRS[0] + PAIRS[0][:1], PAIRS[1] + PAIRS[1][:1])
    np.testing.assert_allclose(after(*PAIRS, sample_weight=[2, 1, 1, 1, 1, 1]), doubled, atol=1e-5)


def test_generators_pydatasets_and_data_loaders_of_text_and_of_ids(model, after):
    expected, pairs = after(*PAIRS), list(zip(*PAIRS, strict=True))
    inputs, labels, weights = ids = model.preprocessor(*PAIRS)
    padded_rows = [({name: x[row] for name, x in inputs.items()}, labels[row], weights[row]) for row in range(6)]
    sources = {
        "a generator of pairs": iter(pairs),
        "a generator of weighted pairs": iter([*((*pair, 3.0) for pair in pairs), ("one", "zwei", 0.0)]),
        "a generator of dicts": ({"encoder_text": source, "decoder_text": target} for source, target in pairs),
        "a generator of batches of text": iter([PAIRS]),
        "a generator of batches of ids": iter([ids]),
        "a generator of single examples of ids": single_examples(inputs, labels),
        "a PyDataset of text": Batches(PAIRS),
        "a PyDataset of ids": Batches(ids[:2]),
        "a DataLoader of text": DataLoader(pairs, batch_size=6, shuffle=True),
        "a DataLoader of single pairs": DataLoader(pairs, batch_size=None),
        "a DataLoader of ids": DataLoader(padded_rows, batch_size=6),
    }
    for name, source in sources.items():
        np.testing.assert_allclose(after(source), expected, atol=1e-5, err_msg=name)


def test_tf_data(model, after, tf):
    expected, pairs = after(*PAIRS), tf.data.Dataset.from_tensor_slices(PAIRS)
    endless = tf.data.Dataset.from_tensors(("one", " ")).concatenate(pairs.repeat())
    for found in (
        after(pairs),
        after(pairs.batch(6)),
        after(endless, batch_size=6, steps_per_epoch=1, shuffle=False),
        after(tf.data.Dataset.from_tensor_slices(NAMED).batch(6)),
        after(pairs.batch(6).map(model.preprocessor)),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_every_epoch_sees_all_of_a_generator_and_steps_go_on_through_it(after):
    halves = [(PAIRS[0][:3], PAIRS[1][:3]), (PAIRS[0][3:], PAIRS[1][3:])]
    expected = after(Batches(*halves * 2), shuffle=False)
    np.testing.assert_allclose(after(iter(halves), epochs=2), expected, atol=1e-5)
    np.testing.assert_allclose(after(itertools.cycle(halves), epochs=4, steps_per_epoch=1), expected, atol=1e-5)


def test_a_pydataset_is_shuffled_and_told_of_each_epochs_end(after):
    keras.utils.set_random_seed(0)
    dataset = Batches(*[PAIRS] * 6)
    after(dataset, epochs=2)
    events = dataset.events[-14:]  # Keras signals an end before it begins, too
    first, second = events[:6], events[7:13]
    assert events == [*first, "end", *second, "end"]
    assert sorted(first) == sorted(second) == list(range(6))
    assert first != second


def test_evaluation_and_validation_take_the_same_forms(model, after):
    pairs = list(zip(*PAIRS, strict=True))
    after(*PAIRS, epochs=2, validation_data=iter(pairs))
    validated = model.history.history["val_loss"][-1]
    expected = model.evaluate(*PAIRS, verbose=0)
    found = [model.evaluate(source, verbose=0) for source in (iter(pairs), Batches(PAIRS), DataLoader(pairs, 4))]
    assert [validated, *found] == pytest.approx([expected] * 4, rel=1e-5)


def test_a_fault_in_a_stream_is_named(after):
    for source, message in [
        (iter([]), "empty"),
        (iter(PAIRS[0]), "targets are missing"),
        (iter([PAIRS, (PAIRS[0], PAIRS[1][1:])]), "6 sources but 5 targets"),
        (Batches(("a", "b", 1.0, "d")), "one has 4 parts"),
    ]:
        with pytest.raises(CorpusError, match=message):
            after(source)
    with pytest.raises(ConfigError, match="holds its own targets"):
        after(Batches(PAIRS), PAIRS[1])


@pytest.mark.any_backend
def test_the_next_batch_is_made_while_this_one_is_in_use():
    made = [threading.Event() for _ in range(3)]

    def batches():
        for number, event in enumerate(made):
            event.set()
            yield number

    stream = prefetched(batches())
    assert next(stream) == 0
    assert made[1].wait(60)
    assert not made[2].is_set()
    assert list(stream) == [1, 2]
