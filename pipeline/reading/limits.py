"""Limits for one file. Exceeding one gives a gap that names it."""

MAX_TEXT_BYTES = 100 * 10**6  # a plain text, web page or CSV file
PAGES = 10_000
MAX_NESTING_DEPTH = 5  # files inside files
# These two count every level of nesting together.
MAX_INNER_FILE_COUNT = 10_000
MAX_UNPACKED_BYTES = 1000 * 10**6
# Unpacked size divided by packed size. Ordinary files reach 5 to 50.
MAX_EXPANSION_RATIO = 200
MIN_UNPACKED_LIMIT_BYTES = 10 * 10**6  # the ratio does not apply below this size


def format_megabytes(size: int) -> str:
    return f"{size / 10**6:,.0f} MB"


def get_max_unpacked_size(packed_size: int) -> int:
    return min(MAX_UNPACKED_BYTES, max(MIN_UNPACKED_LIMIT_BYTES, MAX_EXPANSION_RATIO * packed_size))
