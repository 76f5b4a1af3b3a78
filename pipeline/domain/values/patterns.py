"""Patterns that are compiled at first use, so that a command which parses no answer pays for none."""

import re
from typing import cast


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        # Kept on the instance, so that later calls go straight to the compiled pattern.
        attribute = self.__dict__[name] = getattr(re.compile(self._source, self._flags), name)
        return attribute


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    return cast(re.Pattern[str], _LazyPattern(source, flags))
