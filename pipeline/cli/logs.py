"""A run's events on stderr: a progress display on a terminal, and plain or JSON lines elsewhere."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

from pipeline.domain.events import attach_handler
from pipeline.domain.printing import replace_control_characters


class _LineHandler(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__(logging.INFO)
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        level, message = record.levelname.lower(), record.getMessage()
        if self._as_json:
            event = {"time": time, "level": level, "event": getattr(record, "event", "log"), "message": message}
            line = json.dumps({**event, **getattr(record, "fields", {})})
        else:
            line = f"{time} {level:7} " + " ".join(replace_control_characters(message).splitlines())
        with suppress(OSError):  # a closed pipe or a full log must not stop the job
            print(line, file=sys.stderr, flush=True)


class _TerminalHandler(logging.Handler):
    def __init__(self, stack: ExitStack) -> None:
        from rich import progress
        from rich.console import Console

        super().__init__(logging.DEBUG)
        columns = [progress.SpinnerColumn(), progress.TextColumn("{task.description}"), progress.BarColumn()]
        counters = [progress.MofNCompleteColumn(), progress.TimeElapsedColumn()]
        self._bar = progress.Progress(*columns, *counters, console=Console(stderr=True), transient=True)
        self._task = stack.enter_context(self._bar).add_task("Starting", total=None)

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "event", "") == "progress":
            fields = getattr(record, "fields", {})
            self._bar.update(
                self._task, description=record.getMessage(), completed=fields["done"], total=fields["total"]
            )
        else:
            style = "yellow" if record.levelno >= logging.WARNING else None
            self._bar.console.print(
                replace_control_characters(record.getMessage()), style=style, markup=False, highlight=False
            )


@contextmanager
def show_logs(log_format: str = "auto") -> Iterator[None]:
    with ExitStack() as stack:
        on_terminal = log_format == "auto" and sys.stderr.isatty()
        handler = _TerminalHandler(stack) if on_terminal else _LineHandler(as_json=log_format == "json")
        stack.enter_context(attach_handler(handler))
        yield
