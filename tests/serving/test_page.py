"""The page in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving.running import PATIENCE, behind_nginx, running, wait_until
from tests.support.needs import missing

pytestmark = pytest.mark.any_backend
WIDE, NARROW = {"width": 1100, "height": 700}, {"width": 360, "height": 640}
PARAGRAPHS = "\n\n".join(f"Tom has {number} books. He reads them all in one evening." for number in range(30))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        missing("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=WIDE, permissions=["clipboard-read"]) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.source, page.target = page.get_by_label("From"), page.get_by_label("Into")
        page.text, page.picker = page.get_by_label("Text to translate"), page.get_by_label("Translate a file")
        page.translation = page.get_by_role("region", name="Translation")
        page.alternatives = page.get_by_role("group", name="Alternatives")
        yield page
        assert not errors


def visit(page, url, text=""):
    page.goto(url)
    expect(page.translation).to_have_attribute("aria-busy", "false")
    page.text.fill(text)
    expect(page.translation).to_have_attribute("aria-busy", "false")


def choose_file(page, name, content):
    page.picker.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=f"Download {name}").click()
    assert download.value.suggested_filename == name
    return download.value.path().read_text("utf-8")


def assert_beside(shown, thing):
    expect(shown).to_be_in_viewport(ratio=0.99)
    one, other = shown.bounding_box(), thing.bounding_box()
    gap = max(one["y"] - other["y"] - other["height"], other["y"] - one["y"] - one["height"])
    assert 0 <= gap < 30


@pytest.mark.on_torch
def test_a_real_model_behind_a_key(page, tiny):
    with running(tiny, api_key="sesame") as api:
        urls = []
        page.on("request", lambda request: urls.append(request.url))
        visit(page, api.url, "I am tired. <img src=x>")
        expect(page.get_by_role("alert")).to_have_text("Enter the server's API key at the top first.")
        page.get_by_label("API key").fill("open")
        expect(page.get_by_role("alert")).to_have_text("Invalid API key")
        page.get_by_label("API key").fill("sesame")
        expect(page.translation).to_have_text("Ich bin müde. <img src=x>")
        expect(page.get_by_label("Swap the languages")).to_be_disabled()
        page.translation.get_by_text("müde").hover()
        expect(page.locator("#origin mark")).to_have_text("tired.")
        page.text.fill("The quorum ratified the subsidiary's amortisation. 日本語")
        expect(page.locator(".unsure").first).to_be_visible()
        expect(page.get_by_label("Warnings")).to_contain_text("no word in letters")
        assert not page.locator("img").count() and all(url.startswith(api.url) for url in urls)


def test_swapping_and_going_back(page, api):
    visit(page, api.url, "Hello.")
    page.target.select_option("French")
    expect(page.translation).to_have_text("fr: Hello.")
    page.get_by_label("Swap the languages").click()
    expect(page.translation).to_have_text("en: fr: Hello.")
    page.get_by_label("Swap the languages").click()
    expect(page.text).to_have_value("Hello.")
    expect(page.translation).to_have_text("fr: Hello.")

    page.source.select_option("French")
    expect(page.translation).to_have_text("en: Hello.")
    page.goto(f"{api.url}/health")
    page.go_back()
    expect(page.source).to_have_value("fr")
    expect(page.target).to_have_value("en")

    page.source.select_option("Detect language")
    page.text.fill("Ich habe das Buch noch nicht gelesen.")
    expect(page.get_by_role("status")).to_have_text("Detected: German")


def test_copying_by_button_and_by_keyboard(page, api):
    def clipboard():
        return page.evaluate("navigator.clipboard.readText()")

    visit(page, api.url, "One.\n\n<b>Two</b>.")
    page.get_by_role("button", name="Copy").click()
    assert clipboard() == page.translation.text_content() and clipboard().startswith("de: One.\n\n")
    for text, keys in [("Three.", ["Control+c"]), ("Four.", ["Control+a", "Control+c"])]:
        page.text.fill(text)
        expect(page.translation).to_have_text(f"de: {text}")
        for key in ["Tab", "Tab", *keys]:
            page.keyboard.press(key)
        assert clipboard() == f"de: {text}"


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_in_a_long_text_everything_appears_beside_its_cause(page, api, size):
    page.set_viewport_size(size)
    visit(page, api.url, PARAGRAPHS)
    sentence = page.locator(".sentence", has_text="Tom has 12 books.")
    word = sentence.get_by_text("books.")
    word.hover()
    expect(page.locator("#origin mark")).to_have_text("books.")
    assert_beside(page.locator("#origin"), word)

    word.click()
    expected = [f"{start}de: Tom has 12 books." for start in ("", "Or ", "Or else ")]
    expect(page.alternatives.get_by_role("button")).to_have_text(expected)
    assert_beside(page.alternatives, sentence)
    expect(page.locator("#origin")).to_be_visible()
    expect(page.get_by_role("button", name="Copy")).to_be_in_viewport()
    before = page.translation.text_content()
    page.alternatives.get_by_role("button", name="Or else").click()
    assert page.translation.text_content() == before.replace(expected[0], expected[2])

    page.picker.scroll_into_view_if_needed()
    choose_file(page, "a.json", b"{\n")
    expect(page.get_by_role("alert")).to_contain_text("a.json, line 2")
    assert_beside(page.get_by_role("alert"), page.picker)
    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_sources_and_alternatives_by_keyboard(page, api):
    visit(page, api.url, "I am tired.")
    for key in ("Tab", "Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#origin mark")).to_have_text("am")
    page.keyboard.press("Enter")
    expect(page.alternatives.get_by_role("button").first).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.alternatives).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.alternatives.get_by_role("button").first).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.translation).to_have_text("Or de: I am tired.")
    expect(page.alternatives).to_be_hidden()


def test_typing_cancels_the_stale_request_through_a_proxy(page, api, echo, tmp_path, departures):
    with behind_nginx(f"location /mt/ {{ proxy_pass {api.url}/; }}", tmp_path) as proxy:
        visit(page, f"{proxy}/mt/")
        echo.may_search.clear()
        echo.searched.clear()
        page.text.fill(PARAGRAPHS)
        expect(page.get_by_role("status")).to_have_text("Translating…")
        wait_until(lambda: echo.searched)
        begun = list(echo.searched)
        page.text.fill("Good night.")
        wait_until(departures[0].is_set)
        echo.may_search.set()
        expect(page.translation).to_have_text("de: Good night.")
        expect(page.get_by_role("status")).to_be_empty()
        assert echo.searched == [*begun, "Good night."] and len(begun) < 30


def test_each_file_keeps_its_link_through_a_proxy(page, api, tmp_path):
    with behind_nginx(f"location /mt/ {{ proxy_pass {api.url}/; }}", tmp_path) as proxy:
        visit(page, f"{proxy}/mt/")
        held = []
        page.route("**/translate_file", lambda route: held.append(route), times=1)
        choose_file(page, "slow.txt", b"One.")
        expect(page.get_by_label("Files")).to_have_text("Translating slow.txt…")
        choose_file(page, "<b>quick.md", b"# Two.\n")
        expect(page.get_by_role("link")).to_have_text(["Download <b>quick.de.md"])
        held[0].continue_()
        expect(page.get_by_role("link")).to_have_text(["Download <b>quick.de.md", "Download slow.de.txt"])
    # The server can no longer be reached.
    assert downloaded(page, "slow.de.txt") == "de: One."
    page.text.fill("Hello.")
    expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")


def test_limits_are_stated_beforehand_and_errors_name_no_flag(page, echo):
    with running(echo, max_bytes=5000) as api:
        visit(page, api.url)
        expect(page.picker).to_have_accessible_description(re.compile(r"Up to 5 kB, .*\.po, .*\.txt"))
        choose_file(page, "large.txt", b"a" * 5001)
        expect(page.get_by_role("alert")).to_contain_text("large.txt: This is larger than the server's limit of 5 kB.")
        choose_file(page, "a.docx", b"PK")
        expect(page.get_by_role("alert").first).to_contain_text("a.docx: This format cannot be translated.")
        choose_file(page, "old.txt", b"m\xfcde")
        expect(page.get_by_role("alert").first).to_contain_text("Save it as UTF-8, and send it again.")
