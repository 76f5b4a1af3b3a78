"""Lengths of time as people type them."""

from datetime import timedelta

from pipeline.domain.values.patterns import lazy_pattern
from pipeline.errors import UsageError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_PART = lazy_pattern(
    r"(\d{1,9}(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z])"
    r"(?:,? (?:and )?)?"
)
_LONGEST = timedelta(days=3660)


def parse_span(text: str) -> timedelta:
    """Reads "90s", "1h30m" or "30 hours". Raises UsageError for anything else, a bare number included."""
    spelled = " ".join(text.lower().split())
    if not spelled or _PART.sub("", spelled):
        raise UsageError(f'"{text}" is not a span of time. Give a number and a unit (s, m, h or d), such as "30h".')
    seconds = sum(float(amount) * _SECONDS[unit[0]] for amount, unit in _PART.findall(spelled))
    if seconds > _LONGEST.total_seconds():
        raise UsageError(f'"{text}" is more than ten years. Give a shorter span, such as "30h".')
    return timedelta(seconds=seconds)
