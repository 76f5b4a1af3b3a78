"""Operations on the review screen."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def wait_for_finding(page, title):
    expect(page.locator(".eyebrow")).to_have_text(title)
    expect(page.locator(".review-screen")).to_have_attribute("aria-busy", "false")


def press_and_wait_until_saved(page, key, label):
    page.keyboard.press(key)
    expect(page.locator(".saved")).to_contain_text(f"Saved. {label}")


def open_finding(open_page, url, subject, question_id, reviewer):
    page = open_page(f"{url}#/review?at_subject={subject}&at_question={question_id}", reviewer=reviewer)
    wait_for_finding(page, f"{subject} · {question_id}")
    return page
