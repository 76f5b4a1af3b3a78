"""Parses the job keys that hold a duration, a date or a time zone. Each parser raises ValueError with the fix."""

import re
import warnings
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pipeline.config.faults import find_nearest_name
from pipeline.domain.job import Due
from pipeline.domain.values import parse_date, parse_span
from pipeline.errors import UsageError

_TIME_OF_DAY = re.compile(r"(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?)?", re.IGNORECASE)
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d", re.IGNORECASE)


def parse_duration(value: object) -> timedelta:
    with suppress(UsageError):
        duration = parse_span(value) if isinstance(value, str) else value
        if isinstance(duration, timedelta) and duration > timedelta():
            return duration
    raise ValueError('Give a span above zero with its unit (s, m, h or d), such as "4h" or "1h30m".')


def parse_due(value: object) -> Due:
    if isinstance(value, datetime | time):
        return value
    if isinstance(value, timedelta):
        return parse_duration(value)
    text = value.strip() if isinstance(value, str) else ""
    if isinstance(value, date) or re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        raise ValueError(f'Add the time of day, as in "{value} 07:00".')
    with suppress(ValueError):
        if _TIMESTAMP.match(text):
            return datetime.fromisoformat(re.sub(r" ?(?:UTC|Z)$", "Z", text.upper()))
        clock = _TIME_OF_DAY.fullmatch(text)
        return _parse_time_of_day(clock) if clock else parse_duration(text)
    raise ValueError('Give a span ("30h"), a time of day ("07:00") or a timestamp ("2030-01-31 07:00").')


def _parse_time_of_day(clock: re.Match[str]) -> time:
    hour, half_of_day = int(clock[1]), (clock[4] or "").lower()
    if (half_of_day and not 1 <= hour <= 12) or not (half_of_day or clock[2]):
        raise ValueError(clock[0])
    if half_of_day:
        hour = hour % 12 + (12 if half_of_day == "p" else 0)
    return time(hour, int(clock[2] or 0), int(clock[3] or 0))


def parse_as_of(value: object) -> date:
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    if isinstance(value, str) and (iso_date := parse_date(value)):
        return date.fromisoformat(iso_date)
    raise ValueError('Give a date as YYYY-MM-DD, such as "2030-01-31".')


def attach_timezone(due: Due | None, zone: tzinfo) -> Due | None:
    if not isinstance(due, datetime) or due.tzinfo:
        return due
    # A fixed offset, because arithmetic in a named zone follows the wall clock through daylight saving.
    return due.replace(tzinfo=timezone(zone.utcoffset(due) or timedelta()))


def parse_timezone(value: object) -> tzinfo:
    if isinstance(value, tzinfo):
        return value
    name = str(value).strip().replace(" ", "_")
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        # The database's EST and MST never change to summer time, which is not what people mean by them.
        if name.upper() not in ("EST", "MST"):
            return ZoneInfo(name)
    names = sorted(zone for zone in available_timezones() if "/" in zone or zone == "UTC")
    if same := next((zone for zone in names if zone.lower() == name.lower()), None):
        return ZoneInfo(same)
    by_city = {zone.rpartition("/")[2]: zone for zone in reversed(names) if not zone.startswith("Etc/")}
    close = by_city.get(find_nearest_name(name.rpartition("/")[2], by_city, cutoff=0.75) or "", "America/New_York")
    raise ValueError(f'Give an IANA time zone, such as "{close}".')


def get_system_timezone() -> tzinfo:
    import tzlocal

    try:
        with warnings.catch_warnings():
            # It warns where no zone is set, as in most containers; the clock is then in UTC, which it returns.
            warnings.simplefilter("ignore")
            return tzlocal.get_localzone()
    except LookupError, ValueError, OSError:
        raise UsageError(
            'The time zone of this machine has no IANA name. Add one to the job, such as timezone = "Europe/Paris".'
        ) from None
