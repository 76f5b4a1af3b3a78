"""Fast keys and slow responses: no input may decide a finding that the reviewer did not mean, or fail unnoticed."""

import re

import pytest

from tests.web.browser import show_route
from tests.web.review_page import open_finding, press_and_wait_until_saved, wait_for_finding

expect = pytest.importorskip("playwright.sync_api").expect

# These run in the page, so that the time between two events does not depend on the machine's load.
PRESS_KEYS = """keys => {
    for (const key of keys) document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
}"""
PRESS_KEYS_ON_RENDER = f"""([title, keys]) => {{
    const observer = new MutationObserver(async () => {{
        if (document.querySelector(".eyebrow")?.textContent !== title) return;
        observer.disconnect();
        for (let count = 0; count < 20; count++) await null; // until the save's promise chain has ended
        ({PRESS_KEYS})(keys);
    }});
    observer.observe(document.body, {{ childList: true, subtree: true }});
}}"""
DEFER_NEXT_POST = """() => {
    const send = fetch;
    window.fetch = (url, options) => options.method !== "POST" ? send(url, options) : new Promise((resolve, reject) => {
        window.fetch = send;
        window.pendingRequest = { send: () => resolve(send(url, options)), fail: () => reject(new TypeError()) };
    });
}"""


@pytest.fixture
def page(open_page, server):
    return open_finding(open_page, server.url, "acme.pdf", "encrypted", "legal")


def start_slow_decision(page):
    """Press A. Its request stays pending until the page calls `pendingRequest.send()` or `pendingRequest.fail()`."""
    page.evaluate(DEFER_NEXT_POST)
    page.keyboard.press("a")
    page.wait_for_function("() => window.pendingRequest")


def list_decisions(server):
    return [
        (subject, finding["question_id"], review["decision"])
        for subject in ("acme.pdf", "bolt.md")
        for finding in server.get_json("subject", subject=subject)["findings"]
        for review in finding["review_state"]["history"]
    ]


def test_a_double_press_decides_one_finding(page, server):
    page.evaluate(PRESS_KEYS_ON_RENDER, ["bolt.md · retention", "a"])
    page.keyboard.press("a")
    wait_for_finding(page, "bolt.md · retention")

    expect(page.locator(".input-notice")).to_contain_text("had not been shown yet")
    assert list_decisions(server) == [("acme.pdf", "encrypted", "accept")]
    press_and_wait_until_saved(page, "r", "Rejected")
    expect(page.locator(".input-notice")).to_be_empty()


def test_a_decision_during_a_slow_save_is_reported_as_ignored(page, server):
    start_slow_decision(page)
    page.keyboard.press("j")
    wait_for_finding(page, "bolt.md · retention")
    page.keyboard.press("r")
    page.evaluate("pendingRequest.send()")

    expect(page.locator(".saved")).to_contain_text("Accepted: acme.pdf · encrypted")
    expect(page.locator(".input-notice")).to_contain_text("was still being saved")
    assert list_decisions(server) == [("acme.pdf", "encrypted", "accept")]


@pytest.mark.parametrize("keys", ["wa rare risk", "hardly"])
def test_text_without_a_form_runs_no_shortcut(open_page, server, keys):
    page = open_finding(open_page, server.url, "acme.pdf", "retention", "legal")  # passes, so W opens no form
    page.evaluate(PRESS_KEYS, keys)

    expect(page.locator(".input-notice .alert")).to_be_visible()
    expect(page.locator(".save-status")).to_be_empty()
    page.keyboard.press("Escape")
    press_and_wait_until_saved(page, "a", "Accepted")
    assert list_decisions(server) == [("acme.pdf", "retention", "accept")]


def test_a_search_keeps_its_focus_and_text_when_the_next_finding_arrives(page, server):
    start_slow_decision(page)
    page.keyboard.type("/sn")
    page.evaluate("pendingRequest.send()")
    wait_for_finding(page, "bolt.md · retention")
    page.keyboard.type("apshots")

    expect(page.get_by_label("Search the documents")).to_have_value("snapshots")
    assert list_decisions(server) == [("acme.pdf", "encrypted", "accept")]


def test_a_save_that_fails_after_the_screen_was_left_is_reported(page):
    start_slow_decision(page)
    show_route(page, "#/questions")
    expect(page.locator("h1")).to_have_text("Questions")
    page.evaluate("pendingRequest.fail()")

    expect(page.get_by_role("alert")).to_contain_text("Not confirmed as saved: acme.pdf · encrypted")


def test_a_save_that_ends_after_the_screen_was_left_updates_that_screen_and_keeps_its_url(page):
    start_slow_decision(page)
    show_route(page, "#/list?subject=acme.pdf")
    expect(page.locator("h1")).to_have_text("acme.pdf")
    page.evaluate("pendingRequest.send()")

    expect(page.locator(".reviews")).to_contain_text("legal accepted")
    expect(page).to_have_url(re.compile(r"#/list\?subject=acme.pdf$"))
