"""Headless Chromium, and the page operations that the browser tests share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Locator, Page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def show_route(page: Page, route: str) -> None:
    page.evaluate("route => { location.hash = route }", route)


def get_cell(page: Page, row: int, column_id: str) -> Locator:
    return page.locator(f'.ag-row[row-index="{row}"] [col-id="{column_id}"]')
