"""A real server in a process of its own, with LibreTranslate's client, plain HTTP and a browser."""

import concurrent.futures
import http.client
import json
import shutil
import signal
import socket
import time
import urllib.parse

import pytest
import requests
from libretranslatepy import LibreTranslateAPI
from playwright.sync_api import expect, sync_playwright

from tests.support.commands import serving, zoo
from tests.support.needs import missing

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
        ({"source": "auto"}, 400, "does not detect languages. Give source as one of en, fr"),
        ({"target": "../presets"}, 400, "not supported as a target language. This server has de, en, fr"),
        ({"source": "ja"}, 400, "ja is not supported as a source"),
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


def test_each_of_many_clients_gets_its_own_answer(server, tiny):
    texts = [f"Tom has {number} books." for number in range(2, 34)]
    with concurrent.futures.ThreadPoolExecutor(MAX_REQUESTS) as pool:
        assert list(pool.map(lambda text: post(server, q=text).json()["translatedText"], texts)) == tiny.translate(
            texts
        )


def test_a_full_server_says_so_at_once(server):
    body = json.dumps(FIELDS).encode()
    waiting = [begin_request(server, body) for _ in range(MAX_REQUESTS)]
    while (response := post(server)).ok:  # until it has seen them all
        time.sleep(0.01)
    assert response.status_code == 429 and "Slow down" in response.json()["error"]
    assert requests.get(f"{server.url}/health").ok
    for connection in waiting:
        connection.send(body)
        assert connection.getresponse().status == 200


def test_the_page(server, tmp_path):
    if not (chromium := shutil.which("chromium")):
        missing("Chromium is not on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page, urls, errors = browser.new_page(viewport={"width": 360, "height": 700}), [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", errors.append)
        expect.set_options(timeout=60_000)
        page.goto(server.url)
        page.get_by_label("Text to translate").fill("I am tired. <img src=x>")
        expect(page.get_by_role("alert")).to_contain_text("needs an API key")
        page.get_by_label("API key").fill(KEY)
        translation = page.get_by_role("region", name="Translation")
        expect(translation).to_have_text("Ich bin müde. <img src=x>")

        page.get_by_label("Into").focus()
        for key in ("Tab", "ArrowRight", "ArrowRight"):
            page.keyboard.press(key)
        expect(page.locator("#origin mark")).to_have_text("tired.")
        translation.get_by_text("Ich").hover()
        expect(page.locator("#origin mark")).to_have_text("I")
        second = page.locator("#alternatives button").nth(1)
        second.press("Enter")
        expect(translation).to_have_text(second.inner_text())
        assert page.locator(".unsure").count() > 0

        (tmp_path / "a.md").write_text("# I am tired.\n")
        page.get_by_label("Translate a file").set_input_files(tmp_path / "a.md")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download a.de.md").click()
        assert download.value.path().read_text("utf-8") == "# Ich bin müde.\n"
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not errors and not page.locator("img").count() and all(url.startswith(server.url) for url in urls)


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
