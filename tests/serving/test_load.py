"""Clients that leave, stall or send something slow hold up nobody else."""

import functools
import multiprocessing
import threading

import pytest
import requests

from tests.serving.running import PATIENCE, post, running, send, status_of, wait_until
from tests.serving.slow_parser import never_ending_parser
from zoo.serving import leaving
from zoo.serving.sharing import SharedModel

pytestmark = pytest.mark.any_backend
LONG_TEXT = " ".join(f"Tom has {number} books." for number in range(200))


def test_a_full_server_says_so_at_once(echo):
    with running(echo, max_requests=2) as api:
        echo.may_search.clear()
        waiting = [send(api.url) for _ in range(2)]
        wait_until(lambda: api.admission.in_progress == 2)
        response = post(api.url)
        assert response.status_code == 429 and "Slow down" in response.json()["error"]
        assert requests.get(f"{api.url}/health").ok
        echo.may_search.set()
        assert list(map(status_of, waiting)) == [200, 200]


@pytest.mark.parametrize("kind", ["text", "html"])
def test_the_work_of_clients_that_left_is_dropped(api, echo, kind, departures):
    echo.may_search.clear()
    echo.searched.clear()
    clients = [send(api.url, q=LONG_TEXT, format=kind) for _ in range(3)]
    wait_until(lambda: echo.searched and len(departures) == 3)
    begun = len(echo.searched)
    for client in clients:
        client.close()
    wait_until(lambda: all(event.is_set() for event in departures))
    echo.may_search.set()
    wait_until(lambda: api.admission.in_progress == 0)
    assert len(echo.searched) == begun < 200
    assert post(api.url).json() == {"translatedText": "de: I am tired."}


def test_a_text_is_not_even_prepared_for_a_client_that_left(echo, monkeypatch):
    has_left, encoded, encode = threading.Event(), [], echo.preprocessor.tokenizer.encode

    def encode_and_leave(texts, **options):
        encoded.extend(texts)
        if any("Tom has 3 books." in text for text in texts):
            has_left.set()
        return encode(texts, **options)

    monkeypatch.setattr(echo.preprocessor.tokenizer, "encode", encode_and_leave)
    token = leaving.client_left.set(has_left)
    try:
        with pytest.raises(leaving.ClientLeft):
            SharedModel(echo).translate(LONG_TEXT, target_language="de")
    finally:
        leaving.client_left.reset(token)
    assert not any("Tom has 5 books." in text for text in encoded)


def test_stalled_uploads_give_way_to_a_client_with_the_key(echo):
    with running(echo, api_key="sesame", max_requests=4) as api:
        stalled = []
        for count in range(1, 5):
            stalled.append(send(api.url, stall=True))
            wait_until(lambda count=count: len(api.admission.uploads) == count)
        assert post(api.url, api_key="sesame").ok
        assert status_of(stalled[0]) == 429
        for connection in stalled[1:]:
            connection.sendall(b"}")
            assert status_of(connection) == 403


def test_an_upload_has_a_deadline(api, monkeypatch):
    monkeypatch.setattr("zoo.serving.admission._SECONDS_TO_UPLOAD", 0.01)
    assert status_of(send(api.url, stall=True)) == 408


def test_a_slow_document_holds_up_nothing_and_ends_with_its_client(api, tmp_path, monkeypatch):
    others = set(multiprocessing.active_children())
    with monkeypatch.context() as patch:
        patch.setattr("zoo.serving.answers.translated_html", functools.partial(never_ending_parser, tmp_path / "began"))
        client = send(api.url, format="html")
        wait_until((tmp_path / "began").exists)
    (parser,) = set(multiprocessing.active_children()) - others
    assert requests.get(f"{api.url}/health", timeout=PATIENCE).ok
    assert post(api.url, q="<p>Hi.</p>", format="html").json() == {"translatedText": "<p>de: Hi.</p>"}
    client.close()
    wait_until(lambda: api.admission.in_progress == 0)
    assert parser not in multiprocessing.active_children()


def test_what_looks_like_a_long_tag_is_not_slow(api):
    almost = "de" + "_a" * 45 + "!"  # an ambiguous pattern would try every way to split this
    assert post(api.url, q=f">>{almost} Hi.").ok
    assert post(api.url, target=almost).status_code == 400
