"""Calendar periods ("12 months") and dates relative to today ("today - 12 months")."""

import calendar
import re
from datetime import date, timedelta

from pipeline.domain.values.patterns import lazy_pattern
from pipeline.errors import UsageError

_PERIOD = r"(?P<count>\d{1,5}) ?(?P<unit>day|week|month|quarter|year)s?"
_PERIOD_PATTERN = lazy_pattern(_PERIOD, re.IGNORECASE)
_RELATIVE_DATE = lazy_pattern(rf"today(?: ?(?P<sign>[-−–+]) ?{_PERIOD})?", re.IGNORECASE)
_DAYS_PER_UNIT = {"day": 1, "week": 7}
_MONTHS_PER_UNIT = {"month": 1, "quarter": 3, "year": 12}


def subtract_period(day: date, period: str) -> date:
    """Raises UsageError unless `period` is a whole number of days, weeks, months, quarters or years."""
    match = _PERIOD_PATTERN.fullmatch(" ".join(period.split()))
    if not match:
        raise UsageError(
            f'"{period}" is not a period. Give a whole number of days, weeks, months or years, such as "12 months".'
        )
    return _add_period(day, -int(match["count"]), match["unit"].lower())


def is_relative_date(text: str) -> bool:
    return bool(_RELATIVE_DATE.fullmatch(text))


def resolve_relative_date(text: str, today: date) -> date:
    match = _RELATIVE_DATE.fullmatch(text)
    assert match, text
    if not match["sign"]:
        return today
    return _add_period(today, int(match["count"]) * (1 if match["sign"] == "+" else -1), match["unit"].lower())


def _add_period(day: date, count: int, unit: str) -> date:
    """Clamps to the last day of a shorter month, and to the range of `date`."""
    try:
        if unit in _DAYS_PER_UNIT:
            return day + timedelta(days=count * _DAYS_PER_UNIT[unit])
        year, month_index = divmod(day.year * 12 + day.month - 1 + count * _MONTHS_PER_UNIT[unit], 12)
        return date(year, month_index + 1, min(day.day, calendar.monthrange(year, month_index + 1)[1]))
    except OverflowError, ValueError:
        return date.max if count > 0 else date.min
