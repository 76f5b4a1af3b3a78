"""Shows a run's progress in the output of a notebook cell."""

import html
import logging
import math
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pipeline.domain import events

_MAX_MESSAGE_COUNT = 12
_MIN_UPDATE_INTERVAL_SECONDS = 0.25


class _CellHandler(logging.Handler):
    """Updates one HTML output, which needs no widget extension."""

    def __init__(self, display: Any) -> None:
        super().__init__(logging.DEBUG)
        self._output = display({"text/plain": "Starting"}, raw=True, display_id=True)
        self._messages: deque[str] = deque(maxlen=_MAX_MESSAGE_COUNT)
        self._warnings: dict[str, None] = {}  # kept in full, without repeats
        self._activity, self._updated_at = "", -math.inf

    def emit(self, record: logging.LogRecord) -> None:
        message, progress = record.getMessage(), ""
        if getattr(record, "event", "") == "progress":
            if message == self._activity and time.monotonic() - self._updated_at < _MIN_UPDATE_INTERVAL_SECONDS:
                return
            done_count, total_count = (getattr(record, "fields", {})[name] for name in ("done", "total"))
            bar = f'<progress value="{done_count}" max="{max(total_count, 1)}"></progress>'
            progress = f"{bar} {html.escape(message)}: {done_count:,} of {total_count:,}"
        elif record.levelno >= logging.WARNING:
            self._warnings[message] = None
        else:
            self._messages.append(message)
        self._activity, self._updated_at = message, time.monotonic()
        self.render(progress)

    def render(self, progress_html: str = "") -> None:
        lines = [*map(html.escape, self._messages), *(f"<b>{html.escape(warning)}</b>" for warning in self._warnings)]
        text = "\n".join([*self._messages, *self._warnings])
        self._output.update({"text/html": "<br>".join([*lines, progress_html]), "text/plain": text}, raw=True)


@contextmanager
def show_progress() -> Iterator[None]:
    """Outside a notebook kernel this does nothing."""
    ipython = sys.modules.get("IPython")
    if not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield
        return
    handler = _CellHandler(sys.modules["IPython.display"].display)
    # Hosted notebooks print whatever reaches the root logger, which would repeat every progress record.
    propagate, events.logger.propagate = events.logger.propagate, False
    try:
        with events.attach_handler(handler):
            yield
    finally:
        events.logger.propagate = propagate
        handler.render()
