import shutil
import sys

import matplotlib.image
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.support import reference
from tests.support.commands import zoo
from tests.support.models import translator
from tests.support.needs import missing

SOURCE = """</script><img src=x onerror="document.title='x'"> <!-- $\\frac$ &amp; @VIEWS@"""
TARGET = "<b>Hallo</b>"


def test_the_weights_are_those_of_the_formula():
    model = translator(num_layers=2, attention_window=2, position_encoding="alibi")
    attention = model.attention("three hundred forty-two", "dreihundertzwei")
    assert "".join(attention.source_tokens) == " three hundred forty-two</s>"
    assert "".join(attention.target_tokens) == " dreihundertzwei</s>"
    assert attention.decoder_tokens == ["<s>", *attention.target_tokens[:-1]]
    (source,), (target,) = model.preprocessor.encode_pairs(["three hundred forty-two"], ["dreihundertzwei"])
    reference.logits(model.backbone, source, [2, *target[:-1]])
    found = [*attention.encoder, attention.decoder[0], attention.cross[0], attention.decoder[1], attention.cross[1]]
    for ours, expected in zip((head for layer in found for head in layer), list(reference.WEIGHTS)[-12:], strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-5)


@pytest.mark.any_backend
def test_without_a_target_it_is_the_models_own(tiny):
    tokens = tiny.attention("Where is the station?").target_tokens
    assert "".join(tokens) == f" {tiny.translate('Where is the station?')}</s>"


@pytest.mark.any_backend
def test_without_the_plot_extra_the_page_is_enough(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    result = zoo("attention", "--preset=transformer_tiny_ende", "--source=Hello.", f"--output_dir={tmp_path}")
    assert (result.code, [path.name for path in tmp_path.iterdir()]) == (0, ["attention.html"])
    assert "`plot` extra" in result.err


@pytest.mark.any_backend
def test_the_pictures_in_a_browser(tmp_path, tiny):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        missing("Chromium is not on the PATH")
    flags = [f"--source={SOURCE}", f"--target={TARGET}", f"--output_dir={tmp_path}"]
    assert zoo("attention", "--preset=transformer_tiny_ende", *flags).code == 0
    assert all(
        matplotlib.image.imread(tmp_path / f"{kind}.png").std() > 0.05 for kind in ("cross", "encoder", "decoder")
    )
    attention, events = tiny.attention(SOURCE, TARGET), []

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page()
        page.on("pageerror", events.append)
        page.on("request", lambda request: events.append(request.url))
        page.goto((tmp_path / "attention.html").as_uri())

        def drawn():
            script = (
                "all => all.map(l => [+l.dataset.head, +l.dataset.query, +l.dataset.key, +l.getAttribute('opacity')])"
            )
            weights = np.zeros((4, page.locator(".query").count(), page.locator(".key").count()))
            for *place, weight in page.locator("line").evaluate_all(script):
                weights[tuple(place)] = weight
            return weights

        assert page.locator(".key text").all_text_contents() == attention.source_tokens
        assert page.locator(".query text").all_text_contents() == attention.target_tokens
        np.testing.assert_allclose(drawn(), attention.cross[-1], atol=0.021)
        page.select_option("#kind", label="The decoder's self-attention")
        page.select_option("#layer", label="2")
        page.locator("#heads input").first.uncheck()
        page.locator(".query").nth(3).hover()
        expected = np.zeros_like(attention.decoder[1])
        expected[1:, 3] = attention.decoder[1, 1:, 3]
        np.testing.assert_allclose(drawn(), expected, atol=0.021)
        assert (page.title(), page.locator("img, b").count(), events) == ("Attention", 0, [page.url])
