"""Reads a column of dates, in which 25/03/2024 settles what 01/02/2024 means."""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path

from pipeline.config.faults import ErrorCollector
from pipeline.domain.values.dates import date_readings

DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d{2,4}")
# A date cell that has lost its format shows the days since the end of 1899. These numbers are 1954 to 2091.
_SERIAL = re.compile(r"([2-6]\d{4})(?:[.,]\d+)?")
_DAY_ZERO = date(1899, 12, 30)


def read_date_column(path: Path, cells: Mapping[int, str], faults: ErrorCollector) -> dict[int, str]:
    """ISO dates by line. A cell that is no date, or stays ambiguous, is a fault and is left out."""
    readings = {text: _readings(text) for text in set(cells.values())}
    orders = {
        "day first" if int(match[1]) > 12 else "month first"
        for text, dates in readings.items()
        if dates and (match := DAY_AND_MONTH.search(text)) and not re.match(r"\D*\d{4}", text)
        if max(int(match[1]), int(match[2])) > 12
    }
    dates = {}
    for line, text in cells.items():
        match readings[text]:
            case (only,):
                dates[line] = only
            case (day_first, month_first) if len(orders) == 1:
                dates[line] = day_first if "day first" in orders else month_first
            case (day_first, month_first):
                cause = "the column has dates in both orders" if orders else "no other date in the column settles it"
                faults.add(
                    f'{path}, line {line}: the date "{text}" may be {day_first} or {month_first}, and {cause}. '
                    "Write it as YYYY-MM-DD."
                )
            case _:
                faults.add(f'{path}, line {line}: "{text}" is not a whole date. Write it as YYYY-MM-DD.')
    return dates


def _readings(text: str) -> tuple[str, ...]:
    if serial := _SERIAL.fullmatch(text):
        return ((_DAY_ZERO + timedelta(days=int(serial[1]))).isoformat(),)
    return date_readings(text)
