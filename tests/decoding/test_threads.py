import concurrent.futures
import sys
import threading

import pytest

import zoo

LINES = ["Where is the station?", "I am hungry.", "Run!", "Tom said that he would come back.", "I am tired."]


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)


def test_threads_that_share_a_model_from_its_first_call_get_the_results_of_one(tiny, eager_switching):
    def work(model, line):
        return model.translate(line), round(model.score(line, "Ich bin müde.")[0], 3)

    expected = [work(tiny, line) for line in LINES]
    shared, start = zoo.from_preset("transformer_tiny_ende"), threading.Barrier(len(LINES))

    def at_once(line):
        start.wait()
        return work(shared, line)

    with concurrent.futures.ThreadPoolExecutor(len(LINES)) as threads:
        assert list(threads.map(at_once, LINES * 2)) == expected * 2
    assert work(shared, LINES[0]) == expected[0]
