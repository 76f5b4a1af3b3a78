"""The values of a table as text, which is how its rows are named, stored and joined."""

import math
from collections.abc import Mapping
from datetime import datetime, time
from decimal import Decimal

import orjson


def format_value(value: object) -> str:
    """One value has the same text in every table format, so converting a table does not change its ids."""
    match value:
        case str():
            # A lone surrogate cannot be stored as JSON or in SQLite.
            return value if value.isascii() else value.encode(errors="replace").decode()
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():  # pandas converts an integer column with a missing value to floats
            return "" if math.isnan(value) else f"{Decimal(str(value)).normalize():f}"
        case bytes():
            return value.decode(errors="replace")
        case datetime() if value.time() == time() and value.tzinfo is None:
            return value.date().isoformat()
        case Mapping() | list() | tuple():
            return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS).decode() if value else ""
        case _ if getattr(value, "ndim", 0):  # pandas reads a Parquet list as a NumPy array
            return format_value(value.tolist())  # type: ignore[attr-defined]
    return str(value)


def normalize_row_text(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\0", " ").strip()  # NUL pads fixed-width exports
