"""Formats a spreadsheet number as its cell displays it: 0.9995 as 99.95%, 45614 as 2024-11-18.

`xlfmt` interprets the format code. Dates are written in ISO 8601, because their displayed order depends on the
viewer's locale, and `General` keeps all 15 digits, because its displayed precision depends on the column width.
"""

import re
from datetime import datetime, time
from decimal import Context, Decimal
from functools import lru_cache

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from xlfmt import format_value

_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_SCIENTIFIC_OR_FRACTION = re.compile(r"[0#?.]E[+-]|[0#?]/[\d#?]", re.IGNORECASE)
_EAST_ASIAN_DATE_IDS = {*range(27, 37), *range(50, 59)}
_EXCEL_PRECISION = Context(prec=15)


def get_builtin_format(format_id: int) -> str:
    return "yyyy-mm-dd" if format_id in _EAST_ASIAN_DATE_IDS else str(BUILTIN_FORMATS.get(format_id, "General"))


def format_cell_value(stored: str | float, format_code: str, uses_1904_epoch: bool = False) -> str:
    """Return the display text of `stored`, or `stored` itself if `format_code` does not apply to it."""
    try:
        value = _EXCEL_PRECISION.create_decimal(str(stored).strip())
        if _is_date_format(format_code):
            return _format_date(float(value), format_code, uses_1904_epoch)
        return _format_decimal(value, format_code)
    except ArithmeticError, ValueError:
        return str(stored)


def format_cell_text(text: str, format_code: str) -> str:
    """Apply the text section of `format_code`, such as `"Ref. "@`."""
    return str(format_value(text, format_code)) if "@" in format_code and '"' in format_code else text


def get_format_color(stored: str | float, format_code: str, *, is_text: bool) -> str | None:
    """Return the color, such as "white" or "color2", of the section of `format_code` that applies to `stored`."""
    if "[" not in format_code:
        return None
    try:
        color = format_value(stored if is_text else float(stored), format_code).color
    except ArithmeticError, ValueError:
        return None
    return str(color).lower().replace(" ", "") if color else None


@lru_cache(maxsize=1024)
def _is_date_format(format_code: str) -> bool:
    return bool(is_date_format(format_code))


@lru_cache(maxsize=1024)
def _strip_literals(format_code: str) -> str:
    return _LITERAL.sub("", format_code).lower()


def _format_date(serial_days: float, format_code: str, uses_1904_epoch: bool) -> str:
    if is_timedelta_format(format_code):
        minutes, seconds = divmod(round(abs(serial_days) * 86400), 60)
        return f"{'-' * (serial_days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    timestamp: datetime | time = from_excel(serial_days, MAC_EPOCH if uses_1904_epoch else WINDOWS_EPOCH)
    letters = set(_strip_literals(format_code).partition(";")[0])
    time_text = timestamp.strftime("%H:%M:%S" if "s" in letters else "%H:%M")
    if isinstance(timestamp, time) or (letters & {"h", "s"} and not letters & {"d", "y"}):
        return time_text
    if "y" in letters and "d" not in letters:
        return timestamp.strftime("%Y-%m" if "m" in letters else "%Y")
    return f"{timestamp:%Y-%m-%d} {time_text}" if "h" in letters else f"{timestamp:%Y-%m-%d}"


def _format_decimal(value: Decimal, format_code: str) -> str:
    # The exact value is unambiguous, whereas `1 1/2` can be parsed as two numbers and `1.23E+04` is rounded.
    if format_code.lower() in ("general", "@", "", ";;;") or _SCIENTIFIC_OR_FRACTION.search(
        _strip_literals(format_code)
    ):
        return format(value.normalize(), "f" if abs(value.adjusted()) < 20 else "g")
    formatted = format_value(value, format_code)
    text = formatted.strip()
    is_sign_only_a_color = value < 0 and formatted.color == "Red" and not re.search(r"[-(−]", text)
    return f"-{text}" if is_sign_only_a_color and any(map(str.isdigit, text)) else text
