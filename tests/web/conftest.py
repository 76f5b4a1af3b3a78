import asyncio
from contextlib import nullcontext

import pytest

from tests.publish.builders import PublicationFixture
from tests.web.browser import CHROMIUM, launch_chromium
from tests.web.jobs import InlineWorkers, serve_project, write_vendor_job

TIMEOUT_MS = 30_000


@pytest.fixture(scope="session")
def browser_and_loop():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    pytest.importorskip("playwright.sync_api").expect.set_options(timeout=TIMEOUT_MS)
    with launch_chromium() as browser:
        loop = asyncio.get_running_loop()
        yield browser, loop
        asyncio._set_running_loop(loop)


@pytest.fixture
def open_page(browser_and_loop):
    """Open a URL in a new profile. The test fails on a script error, a CSP violation or a request to another origin."""
    browser, loop = browser_and_loop
    # Playwright leaves its event loop marked as running, which would break `asyncio.run` in later tests.
    asyncio._set_running_loop(loop)
    contexts, faults = [], []

    def open_page(url, *, reviewer=None, width=1280):
        context = browser.new_context(viewport={"width": width, "height": 800}, offline=url.startswith("file:"))
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        allowed_prefixes = ("file:", "data:", "blob:", "http://127.0.0.1:")
        context.on("request", lambda request: request.url.startswith(allowed_prefixes) or faults.append(request.url))
        context.on("console", lambda message: "Failed to load resource" in message.text or faults.append(message.text))
        context.on("weberror", lambda error: faults.append(error.error))
        if reviewer:
            context.add_init_script(f"if (location.host) localStorage.setItem('citebatch.reviewer', {reviewer!r})")
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    asyncio._set_running_loop(None)
    assert faults == []


@pytest.fixture(autouse=True)
def close_ledgers():
    yield
    while PublicationFixture.instances:
        PublicationFixture.instances.pop().ledger.close()


@pytest.fixture
def vendor_project(project, monkeypatch):
    """The vendor job, configured and not yet run. Its files are read in this process, which is quicker."""
    monkeypatch.setattr("pipeline.application.running.open_workers", lambda _: nullcontext(InlineWorkers()))
    monkeypatch.setattr("pipeline.application.serving_publisher.DEBOUNCE_SECONDS", 0.2)
    return write_vendor_job(project)


@pytest.fixture
def server(vendor_project):
    vendor_project.run()
    with serve_project(vendor_project) as client:
        yield client
