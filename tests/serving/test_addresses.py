"""Which sites a server on loopback answers, and the server behind nginx."""

import re

import pytest
import requests

from tests.serving.running import behind_nginx, post, running, upload
from tests.support.commands import ROOT, zoo

pytestmark = pytest.mark.any_backend


def test_only_its_own_and_the_allowed_sites_are_answered(echo):
    with running(echo, origins=["https://allowed.test"]) as api:
        port = api.url.rpartition(":")[2]
        for headers in [
            {"Origin": api.url},
            {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"},
            {"Host": f"[::1]:{port}"},
            {"Host": "allowed.test"},
        ]:
            assert post(api.url, headers=headers).ok, headers
        allowed = post(api.url, headers={"Origin": "https://allowed.test"})
        assert allowed.ok and allowed.headers["Access-Control-Allow-Origin"] == "https://allowed.test"

        echo.searched.clear()
        for site, headers in [
            ("http://other.test", {"Host": "other.test", "Origin": "http://other.test"}),
            ("http://other.test", {"Host": "other.test", "X-Forwarded-Host": "localhost"}),
            ("http://localhost.other.test", {"Host": "localhost.other.test"}),
            ("http://a{b.test", {"Host": "a{b.test"}),
            ("https://other.test", {"Origin": "https://other.test", "Sec-Fetch-Site": "cross-site"}),
            ("http://127.0.0.1:1", {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"}),
            ("null", {"Origin": "null"}),
        ]:
            response = post(api.url, headers=headers)
            assert response.status_code == 403 and response.json()["error"].endswith(f"--allow_origin={site}")
        assert requests.get(f"{api.url}/languages", headers={"Host": "other.test"}).status_code == 403
        assert not echo.searched


@pytest.mark.parametrize("access", [{"is_local": False}, {"origins": ["*"]}])
def test_a_server_for_everyone_answers_to_any_name(echo, access):
    with running(echo, **access) as api:
        assert post(api.url, headers={"Host": "other.test", "Origin": "https://third.test"}).ok


@pytest.mark.parametrize("site", ["example.org", "https://example.org/app", "https://*.example.org"])
def test_an_origin_that_could_never_match_is_refused(site):
    result = zoo("serve", "--preset=transformer_tiny_ende", f"--allow_origin={site}")
    assert result.code == 1 and f"{site} is no site" in result.err


def test_the_manuals_proxy_gives_links_that_work(api, tmp_path):
    manual = (ROOT / "docs/serving.md").read_text("utf-8")
    location = re.search(r"^    location .*?^    }", manual, re.DOTALL | re.MULTILINE)[0]
    with behind_nginx(location.replace("http://127.0.0.1:5000", api.url), tmp_path) as proxy:
        link = upload(f"{proxy}/mt", "a b.txt", "Hi.").json()["translatedFileUrl"]
        assert link.startswith(f"{proxy}/mt/download_file/") and requests.get(link).text == "de: Hi."
        public = {"Host": "translate.test:8080", "Origin": "http://translate.test:8080"}
        link = upload(f"{proxy}/mt", "a.txt", "Hi.", public).json()["translatedFileUrl"]
        assert link.startswith("http://translate.test:8080/mt/download_file/")
        assert post(f"{proxy}/mt", headers=public | {"Origin": "http://other.test"}).status_code == 403


def test_a_link_has_the_scheme_of_the_first_proxy(api):
    headers = {"X-Forwarded-Proto": "https, http", "X-Forwarded-Host": "translate.test, inner.test"}
    link = upload(api.url, "a.txt", "Hi.", headers).json()["translatedFileUrl"]
    assert link.startswith("https://translate.test/download_file/")
