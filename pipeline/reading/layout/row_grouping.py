"""Groups the lines of a table whose columns are marked by white space into rows."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby, pairwise, takewhile

from pipeline.reading.layout.geometry import Box, Span, ends_sentence, group_lines

Line = list[Span]
_MAX_CELL_LINE_GAP = 1.5  # line heights
_VALUE = re.compile(r"(?:[A-Z]{3} ?)?[\W\d]*\d[\W\d]*(?: ?[A-Za-z]{1,6})?|[A-Z]{1,4}-?\d+|Yes|No|N/A|[Xx✓✗]")


def group_rows(
    lines: list[Line], edges: list[float], rules: Sequence[Box], *, has_vertical_rule: bool
) -> Iterator[list[Line]]:
    ruled = [has_rule_between(above, below, rules) for above, below in pairwise(lines)]
    is_grid = sum(ruled) >= 2 or (has_vertical_rule and any(ruled[1:]))
    # Most programs write a table cell by cell, so a row ends where all that is above precedes all that is below.
    latest = list(accumulate((max(span.order for span in line) for line in lines), max))
    earliest = list(accumulate((min(span.order for span in line) for line in reversed(lines)), min))[::-1]
    by_cell = any(latest[index] < earliest[index + 1] for index in range(len(lines) - 1))
    row = [lines[0]]
    for index, (above, line) in enumerate(pairwise(lines)):
        filled = {bisect(edges, span.left) for span in line}
        is_full = len(filled) > len(edges) and not any(span.text[0].islower() for span in line)
        first, current = ({bisect(edges, span.left): span for span in spans} for spans in (row[0], line))
        if ruled[index] or (0 in current and repeats_value_column(first, current)):
            opens = True
        elif latest[index] < earliest[index + 1]:
            wrapped = get_line_gap(above, line) < 0.6 and (is_grid or _looks_wrapped(line, filled, len(edges) + 1))
            interleaved = index + 2 < len(lines) and latest[index + 1] > earliest[index + 2]
            is_beside = get_line_gap(above, line) < -0.3  # a cell that is centered on the lines of its neighbor
            opens = not is_beside and (is_full or interleaved or not wrapped)
        else:
            opens = (
                (is_full and (not by_cell or get_line_gap(above, line) > _MAX_CELL_LINE_GAP))
                or _returns_to_first_column(row, line, edges)
                or _is_row_boundary(row, lines[index + 1 :], edges)
            )
        if opens:
            yield row
            row = []
        row.append(line)
    yield row


def move_leading_lines(rows: list[list[Line]], edges: list[float]) -> list[list[Line]]:
    """Where cells are aligned at the bottom, move the start of a wrapped cell to the row in which it continues."""
    for above, row in pairwise(rows):
        continued_columns = {bisect(edges, span.left) for span in row[0] if span.text[0].islower()}
        continued_columns -= {bisect(edges, span.left) for span in above[0] if span.text[0].islower()} | {0}
        for index in reversed(range(1, len(above))):
            if not {bisect(edges, span.left) for span in above[index]} <= continued_columns:
                break
            if above[index][0].text[0].isupper() and not ends_sentence(above[-1][0].text):
                row[:0], above[index:] = above[index:], []
                break
    return rows


def group_spanned_rows(lines: list[Line], edges: list[float], rules: Sequence[Box]) -> list[list[Line]] | None:
    """Return the rows of a table with horizontal rules that stop short of a first cell that is merged downwards.

    That cell is repeated in each of its rows. Returns None for any other table.
    """
    if not edges:
        return None
    left, top, bottom = min(line[0].left for line in lines), lines[0][0].middle, lines[-1][0].middle
    inner = [rule for rule in rules if top < rule.top < bottom and rule.height < 3]
    full_levels = sorted({round(rule.top) for rule in inner if rule.left < left + 1 < rule.right})
    levels = sorted({*full_levels, *(round(rule.top) for rule in inner if rule.left < edges[0] - 1 < rule.right)})
    if not 0 < len(full_levels) < len(levels):
        return None
    rows: list[list[Line]] = []
    for _, group in groupby(lines, lambda line: bisect(full_levels, line[0].middle)):
        spans = [span for line in group for span in line]
        keys = group_lines(span for span in spans if span.left < edges[0])
        values = group_lines(span for span in spans if span.left >= edges[0])
        bands = [list(band) for _, band in groupby(values, lambda line: bisect(levels, line[0].middle))]
        if len(bands) > 1 and any(not line[0].text[0].islower() for line in keys[1:]):
            return None  # each row has its own label, and the rules mark subtotals
        rows += [keys + band for band in bands] or [keys]
    return rows


def repeats_value_column(first: Mapping[int, Span], line: Mapping[int, Span]) -> bool:
    """Whether `line` starts a new record: it has a value in a column where `first` has one. Both are by column."""
    key_column = min(line)
    if (
        len(line) < 2
        or key_column not in first
        or line[key_column].text[0].islower() > first[key_column].text[0].islower()
    ):
        return False
    return any(_VALUE.fullmatch(line[i].text) and _VALUE.fullmatch(first[i].text) for i in line.keys() & first.keys())


def has_stacked_values(cells: list[list[Span]]) -> bool:
    """Whether the row may be several records: a cell lists values, or three cells have a capitalized line for each."""
    for cell in cells:
        value_count = sum(bool(_VALUE.fullmatch(line.text)) for line in cell)
        if value_count > max(1, len(cell) / 2):
            return True
    line_counts = Counter(len(cell) for cell in cells if not any(line.text[0].islower() for line in cell))
    return any(line_count > 2 and cell_count > 2 for line_count, cell_count in line_counts.items())


def get_line_gap(above: Line, below: Line) -> float:
    return (below[0].top - above[0].bottom) / above[0].height


def has_rule_between(above: Line, below: Line, rules: Sequence[Box]) -> bool:
    top, bottom, span = above[0].middle, below[0].middle, below[0]
    return any(
        top < rule.top < bottom
        and rule.height < 3
        and rule.left <= span.left + 1
        and rule.right >= span.right - 1
        and not any(abs(rule.left - it.left) < 1 and rule.right < it.right + 1 for it in above)  # an underline
        for rule in rules
    )


def _returns_to_first_column(row: list[Line], line: Line, edges: list[float]) -> bool:
    """Whether another cell of `row` is stored between its first cell and `line`, which thus starts a new row."""
    if not edges or len(line) < 2 or line[0].left >= edges[0] or line[0].text[0].islower():
        return False
    spans = [span for other in row for span in other]
    first_cell_end = max((span.order for span in spans if span.left < edges[0]), default=line[0].order)
    return any(first_cell_end < span.order < line[0].order for span in spans)


def _is_row_boundary(row: list[Line], rest: list[Line], edges: list[float]) -> bool:
    """Whether a whole row lies on each side of a paragraph break. A spreadsheet paints its wrapped cells last."""
    if len(edges) < 2 or not _has_paragraph_break(row[-1], rest[0]):
        return False
    following = [
        rest[0],
        *(line for _, line in takewhile(lambda pair: not _has_paragraph_break(*pair), pairwise(rest))),
    ]
    filled = ({bisect(edges, span.left) for line in lines for span in line} for lines in (row, following))
    return all(0 in columns and len(columns) > 2 for columns in filled)


def _has_paragraph_break(above: Line, below: Line) -> bool:
    if any(span.text[0].islower() for span in below):
        return False
    gap = get_line_gap(above, below)
    return gap > 0.3 or (gap > -0.2 and any(ends_sentence(span.text) for span in above))


def _looks_wrapped(line: Line, filled: set[int], columns: int) -> bool:
    return 0 not in filled or (line[0].text[0].islower() and len(filled) < columns)
