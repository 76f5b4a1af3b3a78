"""Table rows as passages: one for each row, with its column headers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from pipeline.reading.splitting import Block, one_line

MAX_ROW_LENGTH = 4000  # a longer row is framed prose, and is split as prose
_MAX_TITLE_ROW_COUNT = 20
_MAX_HEADER_LENGTH = 120
_NUMERIC_VALUE = re.compile(r"[\W\d]*\d[\W\d]*")
_MARKS = frozenset(("x", "X", "[x]", *"✓✔✅√☑☒✗✘✕✖❌×●•■"))
_ANSWERS = frozenset(("yes", "no", "n/a", "true", "false", "none", "partial", "partly", "ja", "nein", "oui", "non"))
_QUANTITY = re.compile(r"[$€£]\s?\d|(?!(?:19|20)\d\d\b)\d[\d.,]*\s\w")
_COLUMN_NAME = re.compile(
    r"\b(?:answer|response|value|description|detail|comment|note|status|result|meaning|definition|purpose|location"
    r"|name|role|date|period|amount|price|fee|requirement|question|owner|type|country|region|city|address|category"
    r"|provider|vendor|supplier|service|title|contact|email|action|evidence|remark|antwort|wert|réponse|valeur)s?$",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:19|20)\d\d")


def format_row(cells: Sequence[str]) -> str:
    """Empty cells are kept, because their position assigns an X to the Yes or the No column."""
    return " | ".join(cells).rstrip(" |")


def has_mark(cells: Sequence[str]) -> bool:
    return not _MARKS.isdisjoint(cells)


def with_marks_named(cells: Sequence[str], headers: Sequence[str]) -> list[str]:
    """Append its column header to each mark, because the row may be quoted without the header row."""
    return [
        f"{cell} ({headers[column]})" if cell in _MARKS and column < len(headers) and headers[column] else cell
        for column, cell in enumerate(cells)
    ]


def create_row_block(cells: Sequence[str], headers: Sequence[str]) -> Block:
    text = format_row(with_marks_named(cells, headers) if has_mark(cells) else cells)
    return Block(text, "row" if len(text) <= MAX_ROW_LENGTH else "paragraph", columns=format_row(headers) or None)


def label_merged_cells(cells: Sequence[str], headers: Sequence[str], column_spans: Mapping[int, int]) -> list[str]:
    """Append the names of its columns to a value that spans several, since it belongs to each of them."""
    labeled = list(cells)
    for index, span in column_spans.items():
        names = list(dict.fromkeys(filter(None, headers[index : index + span])))
        if 0 < index < len(cells) and cells[index] and len(names) > 1:
            labeled[index] = f"{cells[index]} ({', '.join(names)})"
    return labeled


def build_table_blocks(
    rows: Sequence[Sequence[str]], header_row_count: int | None = None, column_spans: Sequence[Mapping[int, int]] = ()
) -> Iterator[Block]:
    """Yield one block for each row. With `header_row_count` None, the header is detected from the text."""
    rows = [[one_line(cell) for cell in row] for row in rows]
    if header_row_count is None:
        header_index = find_header_index(rows)
        headers = [] if header_index is None else rows[header_index]
    else:
        header_index = header_row_count - 1 if header_row_count else None
        headers = merge_header_rows(rows[:header_row_count])
    for index, row in enumerate(rows):
        if index - 1 == header_index and is_subheader(row, headers):
            header_index, headers = index, merge_header_rows([headers, row])
        elif index > (header_row_count or 0) and is_yes_no_header(rows, index):
            header_index, headers = index, row
        row_headers = headers if header_index is not None and index > header_index else ()
        yield create_row_block(
            label_merged_cells(row, row_headers, column_spans[index]) if column_spans else row, row_headers
        )


def is_subheader(row: Sequence[str], headers: Sequence[str]) -> bool:
    """Whether it is a second header row, as "Yes", "No" and "N/A" are under a wide "Response"."""
    if not is_header_like(row) or (row[0] and row[0] not in headers[:1]):
        return False
    return any(cell and not header for cell, header in zip_longest(row, headers))


def is_yes_no_header(rows: Sequence[Sequence[str]], index: int) -> bool:
    """Whether the row has "Yes" and "No" over marks: it is then their header, whatever its formatting."""
    names = [cell.lower() for cell in rows[index]]
    if "yes" not in names or "no" not in names or has_mark(rows[index]):
        return False
    columns = (names.index("yes"), names.index("no"))
    return any(
        has_mark([row[column] for column in columns if column < len(row)]) for row in rows[index + 1 : index + 4]
    )


def merge_header_rows(rows: Sequence[Sequence[str]]) -> list[str]:
    """Join the distinct texts of each column."""
    width = max(map(len, rows), default=0)
    return [
        " ".join(dict.fromkeys(row[column] for row in rows if column < len(row) and row[column]))
        for column in range(width)
    ]


def find_header_index(rows: Sequence[Sequence[str]]) -> int | None:
    """Find the first row that fills most of the table's width, if it is header-like. Title rows fill less."""
    top_rows = rows[:_MAX_TITLE_ROW_COUNT]
    max_cell_count = max((sum(map(bool, row)) for row in top_rows), default=0)
    for index, row in enumerate(top_rows):
        if sum(map(bool, row)) >= max(2, 0.7 * max_cell_count) and not _is_form_line(row):
            return index if is_header_like(row) and not _is_data_row(row, top_rows[index + 1 :]) else None
    return None


def is_two_column_header(row: Sequence[str], rows_below: Sequence[Sequence[str]]) -> bool:
    """Whether an unformatted pair of cells names its columns. Otherwise it is taken for a label and its value."""
    values = [other[-1] for other in rows_below if len(other) > 1 and other[-1]]
    # A column holds values of one type, whereas the values of a key-value table are mixed.
    is_typed = all(
        value[0].isdigit() or _QUANTITY.match(value) or value.lower() in ("n/a", "none") for value in values
    ) or all(value.lower() in _ANSWERS or value in _MARKS for value in values)
    return is_typed or row[0].endswith(("#", "No.")) or bool(_COLUMN_NAME.search(row[-1]))


def _is_data_row(row: Sequence[str], rows_below: Sequence[Sequence[str]]) -> bool:
    """Whether `row` has values of the same type as those below it, as in a key-value table without a header."""
    for index, cell in enumerate(row[1:], 1):
        below = [other[index] for other in rows_below if index < len(other) and other[index]]
        if cell.lower() in _ANSWERS:
            if any(value.lower() in _ANSWERS for value in below) and not {"yes", "no"} <= set(map(str.lower, row)):
                return True
        elif len(row) == 2 and _QUANTITY.match(cell):
            return True
    return False


def _is_form_line(row: Sequence[str]) -> bool:
    """Labels and their values, side by side above a table: "Vendor:", "Acme", "Date:", "May"."""
    labels = [cell.endswith(":") for cell in row if cell]
    return len(labels) > 2 and labels[:3] == [True, False, True]


def is_header_like(row: Sequence[str]) -> bool:
    values = [cell for cell in row if cell]
    if len(values) < 2 or (len(values) == 2 and values[0].endswith((":", "?"))):  # a label and its value
        return False
    if has_mark(values) or _is_form_line(values):
        return False
    return all(
        len(cell) <= _MAX_HEADER_LENGTH and (_YEAR.fullmatch(cell) or not _NUMERIC_VALUE.fullmatch(cell))
        for cell in values
    )
