"""The manual builds as a site."""

import functools
import importlib
from urllib.parse import unquote, urlsplit

import lxml.html
import pytest

from tests.support.commands import python

pytestmark = pytest.mark.any_backend


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    python("-m", "mkdocs", "build", "--strict", f"--site-dir={folder}")
    return folder


@functools.cache
def parsed(page):
    return lxml.html.fromstring(page.read_bytes())


def test_every_link_and_picture_is_in_the_site(site):
    """MkDocs checks the pages' links, but not those that come from docstrings or from the theme."""
    broken = []
    for page in set(site.rglob("*.html")) - {site / "404.html"}:
        for link in map(urlsplit, parsed(page).xpath("//a/@href | //img/@src")):
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            target = target / "index.html" if target.is_dir() else target
            is_found = target.is_file() and (not link.fragment or link.fragment in parsed(target).xpath("//@id"))
            if not link.scheme and not is_found:
                broken.append((page.name, link.geturl()))
    assert broken == []


def test_the_reference_has_the_public_names_and_no_private_method(site):
    reference = parsed(site / "reference.html")
    entries = set(reference.xpath("//@id"))
    for module in ("zoo.layers", "zoo.models", "zoo.optimization", "zoo.tokenizers", "zoo.documents", "zoo.data"):
        assert {f"{module}.{name}" for name in importlib.import_module(module).__all__} <= entries
    assert {"zoo.models.Translator.translate", "zoo.layers.MultiHeadAttention.attend"} <= entries
    assert "zoo.models.Translator.translate_segments" not in entries
    assert "Args:" not in reference.text_content()
