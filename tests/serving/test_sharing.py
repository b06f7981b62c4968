import concurrent.futures
import threading
import time

import pytest

from zoo.serving.downloads import Downloads
from zoo.serving.sharing import SharedModel, Turns


@pytest.mark.any_backend
def test_short_calls_share_a_batch_and_overtake_a_long_one():
    turns, batches, gate = Turns(batch_size=8), [], threading.Event()

    def run(items):
        batches.append(items)
        gate.wait()
        return [-item for item in items]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        long = pool.submit(turns.map, "kind", run, range(100, 180), [1] * 80)
        while not batches:
            time.sleep(0.001)
        short = [pool.submit(turns.map, "kind", run, [item], [1]) for item in (1, 2, 3)]
        while len(turns._calls) < 3:
            time.sleep(0.001)
        gate.set()
        assert [call.result() for call in short] == [[-1], [-2], [-3]]
        assert long.result() == [-item for item in range(100, 180)]
    assert sorted(batches[1]) == [1, 2, 3, 108, 109] and max(map(len, batches)) == 8


@pytest.mark.any_backend
def test_a_failure_reaches_its_own_caller_alone():
    turns, gate = Turns(), threading.Event()
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        started = threading.Event()
        pool.submit(turns.map, "other", lambda items: [started.set() or gate.wait()], [0], [1])
        started.wait()
        bad, good = (pool.submit(turns.map, "kind", lambda items: [1 / n for n in items], [n], [1]) for n in (0, 4))
        while len(turns._calls) < 2:
            time.sleep(0.001)
        gate.set()
        assert good.result() == [0.25] and isinstance(bad.exception(), ZeroDivisionError)


@pytest.mark.any_backend
def test_old_downloads_give_way(monkeypatch):
    monkeypatch.setattr("zoo.serving.downloads._MOST_BYTES", 10)
    downloads = Downloads()
    tokens = [downloads.add("a", b"four") for _ in range(3)]
    assert [bool(downloads.get(token)) for token in tokens] == [False, True, True]


def test_each_thread_gets_its_own_answer(tiny):
    texts = ["I am tired.", "Where is Tom?", "It is late.", "I am hungry."]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(SharedModel(tiny).translate, texts)) == tiny.translate(texts)
