"""A real server in a process of its own, with LibreTranslate's client and plain HTTP."""

import concurrent.futures
import http.client
import json
import signal
import socket
import time
import urllib.parse

import pytest
import requests
from libretranslatepy import LibreTranslateAPI

from tests.support.commands import serving, zoo

pytestmark = pytest.mark.any_backend
KEY, MAX_BYTES, MAX_REQUESTS = "sesame", 20_000, 16
FIELDS = {"q": "I am tired.", "source": "en", "target": "de", "api_key": KEY}


@pytest.fixture(scope="module")
def server():
    presets = ["--preset=transformer_tiny_ende", "--preset=transformer_tiny_multi"]
    limits = [f"--max_bytes={MAX_BYTES}", f"--max_requests={MAX_REQUESTS}"]
    with serving(*presets, *limits, ZOO_API_KEY=KEY) as process:
        yield process


def post(server, route="translate", **changes):
    return requests.post(f"{server.url}/{route}", json=FIELDS | changes, timeout=120)


def connect(server):
    return http.client.HTTPConnection(urllib.parse.urlsplit(server.url).netloc, timeout=120)


def begin_request(server, body):
    """It stays in progress until its body is sent."""
    connection = connect(server)
    connection.putrequest("POST", "/translate")
    connection.putheader("Content-Length", len(body))
    connection.endheaders()
    return connection


def test_libretranslates_client(server):
    client = LibreTranslateAPI(server.url, KEY)
    assert client.translate("I am tired.", "en", "de") == "Ich bin müde."
    assert client.translate("Ich habe Hunger.", "de", "en") in ("I'm hungry.", "I am hungry.")
    assert client.detect("Ich habe Hunger.")[0]["language"] == "de"
    assert {"code": "de", "name": "German", "targets": ["en", "fr"]} in client.languages()
    assert requests.get(f"{server.url}/health").json() == {"status": "ok"}


def test_lists_alternatives_html_and_warnings(server, tiny):
    texts = ["I am tired.", "", "Where is the station?"]
    answer = post(server, q=texts, alternatives=2).json()
    assert answer["translatedText"] == tiny.translate(texts)
    assert [len(own) for own in answer["alternatives"]] == [2, 0, 2]
    assert "Ich bin müde." not in answer["alternatives"][0]
    page = post(server, q='<p title="I am tired.">I am <b>tired</b>.<code>it is</code></p>', format="html").json()
    assert page["translatedText"].startswith('<p title="Ich bin müde.">Ich bin <b>müde</b>')
    assert "<code>it is</code>" in page["translatedText"]
    assert "no word in letters" in post(server, q="日本語").json()["warnings"][0]


@pytest.mark.parametrize(
    ("changes", "status", "error"),
    [
        ({"q": ""}, 400, "missing q parameter"),
        ({"q": [1]}, 400, "must be text"),
        ({"q": "\ud800"}, 400, "Invalid JSON"),
        ({"source": None}, 400, "missing source parameter"),
        ({"target": "../presets"}, 400, "cannot translate into ../presets. It can into de, en, fr"),
        ({"source": "ja"}, 400, "cannot translate Japanese (ja) into German (de). It can from en, fr"),
        ({"format": "pdf"}, 400, "pdf format is not supported"),
        ({"alternatives": "many"}, 400, "not a number"),
        ({"alternatives": 11}, 400, "must be <= 10"),
        ({"api_key": "sésame"}, 403, "Invalid API key"),
        ({"api_key": None}, 403, "needs an API key"),
        ({"q": "a" * MAX_BYTES}, 413, "20,000 bytes"),
    ],
)
def test_errors(server, changes, status, error):
    response = post(server, **changes)
    assert response.status_code == status and error in response.json()["error"]


def test_a_body_without_a_length_is_bounded_too(server):
    assert requests.post(f"{server.url}/translate", data=iter([b"q=" + b"a" * MAX_BYTES])).status_code == 413


def test_a_file(server):
    def upload(name, content):
        return requests.post(f"{server.url}/translate_file", FIELDS, files={"file": (name, content)}).json()

    file = requests.get(upload("../en gb.json", '{"a": "I am tired."}')["translatedFileUrl"])
    assert file.content.decode() == '{"a": "Ich bin müde."}'
    assert file.headers["Content-Disposition"] == "attachment; filename*=UTF-8''en%20gb.de.json"
    assert "a.json, line 2" in upload("a.json", "{\n")["error"]
    assert "a.exe has no extension that names its format" in upload("a.exe", "MZ")["error"]
    assert requests.get(f"{server.url}/download_file/unknown/a.json").status_code == 404


def test_a_foreign_host_is_refused(server):
    assert requests.get(f"{server.url}/health", headers={"Host": "other.test"}).status_code == 403


def test_each_of_many_clients_gets_its_own_answer(server, tiny):
    texts = [f"Tom has {number} books." for number in range(2, 34)]
    with concurrent.futures.ThreadPoolExecutor(MAX_REQUESTS) as pool:
        assert list(pool.map(lambda text: post(server, q=text).json()["translatedText"], texts)) == tiny.translate(
            texts
        )


def test_a_port_in_use_is_refused_at_once():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = zoo("serve", "--preset=transformer_tiny_ende", f"--port={taken.getsockname()[1]}")
    assert result.code == 1 and "cannot be used: Address already in use" in result.err


def test_sigterm_lets_a_request_finish(server):
    """It ends the server, and so comes last."""
    body = json.dumps(FIELDS).encode()
    connection = begin_request(server, body)
    assert post(server).ok
    server.send_signal(signal.SIGTERM)
    time.sleep(0.5)
    connection.send(body)
    assert json.load(connection.getresponse()) == {"translatedText": "Ich bin müde."}
    assert server.wait(60) == 0
    assert "Traceback" not in server.stderr.read()
