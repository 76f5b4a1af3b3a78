"""The events of a run, on the `citebatch` logger. Each record has an `event` name and `fields`."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

logger = logging.getLogger("citebatch")


@contextmanager
def attach_handler(handler: logging.Handler) -> Iterator[None]:
    """Pass `handler` the events at or above its level for the duration of the block."""
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(handler.level)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


def log_event(event: str, message: str, **fields: object) -> None:
    logger.info("%s", message, extra={"event": event, "fields": fields})


def log_warning(event: str, message: str, **fields: object) -> None:
    logger.warning("%s", message, extra={"event": event, "fields": fields})


def log_progress(activity: str, done: int, total: int) -> None:
    logger.debug("%s", activity, extra={"event": "progress", "fields": {"done": done, "total": total}})


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_names(names: Sequence[str], limit: int = 10) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
