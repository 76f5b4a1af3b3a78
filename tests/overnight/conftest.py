"""These tests start thousands of runs, so what a process sets up once is shared between them."""

import ssl
from contextlib import nullcontext
from functools import cache

import pytest


class InlineWorkers:
    def map(self, function, items):
        return ((item, function(item)) for item in items)

    def close(self):
        pass


@pytest.fixture(scope="module", autouse=True)
def shared_set_up():
    with pytest.MonkeyPatch.context() as patch:
        for module in ("application.running", "application.planning"):
            patch.setattr(f"pipeline.{module}.open_workers", lambda cluster: nullcontext(InlineWorkers()))
        patch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))
        yield
