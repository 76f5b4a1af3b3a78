"""Collects what is wrong with a job, so that the user hears all of it at once."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pipeline.errors import UsageError

MAX_SHOWN = 25


class ErrorCollector:
    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        self.messages.append(message)

    @contextmanager
    def collect_errors(self, origin: str = "") -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            self.add(f"{origin}: {error}" if origin else str(error))

    def raise_any(self) -> None:
        if len(self.messages) == 1:
            raise UsageError(self.messages[0])
        if self.messages:
            lines = [f"{len(self.messages)} things need fixing:", *(f"- {m}" for m in self.messages[:MAX_SHOWN])]
            if len(self.messages) > MAX_SHOWN:
                lines.append(f"- and {len(self.messages) - MAX_SHOWN} more.")
            raise UsageError("\n".join(lines))


def find_nearest_name(word: str, known: Iterable[str], *, cutoff: float = 0.0) -> str | None:
    by_lower_case = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None
