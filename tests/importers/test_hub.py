"""The real client, against a local server that answers as the Hub does."""

import hashlib
import http.server
import threading

import keras_hub
import pytest

import zoo
from tests.support.models import flat_weights, translator
from zoo.errors import DownloadError, PresetError

pytestmark = [pytest.mark.any_backend, pytest.mark.on_torch]
COMMIT = "c0ffee" + "0" * 34
FAILURES = {"gated": (401, "GatedRepo"), "missing": (401, "RepoNotFound"), "busy": (429, "")}


@pytest.fixture
def hub(tmp_path, empty_home, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            _, _, repo, _, revision, name = self.path.split("/", 5)
            path = tmp_path / repo / name
            status, code = FAILURES.get(repo, (200, "") if path.is_file() else (404, "EntryNotFound"))
            status, code = (404, "RevisionNotFound") if revision not in ("main", "v1", COMMIT) else (status, code)
            self.body = path.read_bytes() if status == 200 else b""
            self.send_response(status)
            headers = {"X-Error-Code": code, "X-Repo-Commit": COMMIT, "Content-Length": len(self.body)}
            for key, value in (headers | {"ETag": hashlib.sha1(self.body).hexdigest()}).items():
                self.send_header(key, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("time.sleep", lambda _: None)
        yield server
        server.shutdown()


def test_our_own_presets_load_at_a_revision_which_the_card_keeps(hub, tmp_path):
    model = translator()
    model.save_to_preset(tmp_path / "repo")
    loaded = zoo.from_preset("hf://someone/repo@v1")
    assert (flat_weights(loaded) == flat_weights(model)).all()
    assert loaded.card.origin == f"fetched from hf://someone/repo@v1 (commit {COMMIT})"
    tokenizer = keras_hub.tokenizers.Tokenizer.from_preset(str(tmp_path / "repo"))
    assert tokenizer.tokenize("twelve") == model.preprocessor.tokenizer.tokenize("twelve")


def test_each_failure_has_its_own_message(hub):
    causes = {"gated": "is gated", "missing": "does not exist, or is private", "busy": "rate limit"}
    for repo, cause in (causes | {"repo@v2": "no such revision"}).items():
        with pytest.raises(DownloadError, match=f"hf://someone/{repo} could not be downloaded: .*{cause}"):
            zoo.from_preset(f"hf://someone/{repo}")
    hub.shutdown()
    hub.server_close()
    with pytest.raises(DownloadError, match="no network"):
        zoo.from_preset("hf://someone/repo")
    with pytest.raises(PresetError, match="Expected hf://owner/repo"):
        zoo.from_preset("hf://../up")
