"""Finds tables whose columns are marked by white space."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from pipeline.reading.layout.geometry import Box, PageLayout, Span, Uncertainty, ends_sentence, group_lines, join_spans
from pipeline.reading.layout.row_grouping import (
    Line,
    get_line_gap,
    group_rows,
    group_spanned_rows,
    has_rule_between,
    has_stacked_values,
    move_leading_lines,
)
from pipeline.reading.tables import has_mark

_Gutter = tuple[float, float]
_MAX_ROW_CHARACTERS = 2000  # past this a table is only laying out the page
_TOLERANCE = 4.0  # points


class Row(NamedTuple):
    cells: list[list[Span]]  # each cell's lines
    opens_table: bool
    edges: list[float]  # where each column but the first starts
    is_ruled: bool = False
    is_ambiguous: bool = False  # it may hold several records, or part of one


def extract_lines_and_rows(spans: list[Span], layout: PageLayout) -> Iterator[Span | Row]:
    lines = group_lines(spans)
    done = index = 0
    while index < len(lines):
        table = _find_table(lines, index, done, layout.rules) if len(lines[index]) > 1 else None
        if table is None:
            index += 1
            continue
        start, end, rows = table
        yield from _join_lines(lines[done:start], layout)
        if start and _continues_prose(lines[start - 1], rows[0]):
            layout.uncertainties.add(Uncertainty.READING_ORDER)
        yield from flatten_long_rows(rows, layout)
        done = index = end
    yield from _join_lines(lines[done:], layout)


def flatten_long_rows(rows: Iterable[Row], layout: PageLayout) -> Iterator[Span | Row]:
    """A row over `_MAX_ROW_CHARACTERS` only lays out prose, so it becomes the lines of its cells."""
    for row in rows:
        if sum(len(line.text) for cell in row.cells for line in cell) <= _MAX_ROW_CHARACTERS:
            yield row
            continue
        if row.is_ambiguous or sum(len(cell) > 3 for cell in row.cells) > 2:
            layout.uncertainties.add(Uncertainty.TABLE)
        yield from (line for cell in row.cells for line in cell)


def _join_lines(lines: list[Line], layout: PageLayout) -> Iterator[Span]:
    """Joins each line across its gaps, and reports a second block of text whose lines alternate with the prose."""
    spans = [span for line in lines for span in line]
    left_edges = [
        round(max(first.left, second.left))
        for first, second in pairwise(spans)
        if (first.right < second.left or second.right < first.left) and _are_separate_blocks(first, second)
    ]
    if len(set(left_edges)) < len(left_edges):
        layout.uncertainties.add(Uncertainty.READING_ORDER)
    if any(
        has_mark([line[-1].text]) and line[-1].left - line[-2].right > 3 * line[-1].height
        for line in lines
        if len(line) > 1
    ):
        layout.uncertainties.add(Uncertainty.TABLE)  # a row on its own, whose mark has no column heading
    return map(join_spans, lines)


def _continues_prose(above: Line, row: Row) -> bool:
    """Whether a cell finishes the sentence above it, in which case its neighbor is an unframed text box."""
    cells = [cell for cell in row.cells if len(cell) > 1]
    if len(above) > 1 or len(cells) != 2 or ends_sentence(above[0].text):
        return False
    return any(cell[0].text[0].islower() and get_line_gap(above, cell) < 0.6 for cell in cells)


def _are_separate_blocks(first: Span, second: Span) -> bool:
    """Justified prose has wide gaps too, but keeps its baseline and font size across them."""
    gap = max(second.left - first.right, first.left - second.right)
    if min(gap, first.width / 4, second.width / 4) < first.height or second.top > first.bottom - 0.25 * first.height:
        return False
    is_offset = abs(first.middle - second.middle) > 0.2 * first.height or abs(first.height - second.height) > 0.5
    is_restyled = (first.bold, first.italic) != (second.bold, second.italic) and gap > 2 * first.height
    return (first.text[0].islower() or second.text[0].islower()) and (is_offset or is_restyled)


def _find_table(
    lines: list[Line], position: int, floor: int, rules: Sequence[Box]
) -> tuple[int, int, list[Row]] | None:
    gutters = [(left.right, right.left) for left, right in pairwise(lines[position]) if right.left > left.right]
    end = position + 1
    while (
        end < len(lines)
        and get_line_gap(lines[end - 1], lines[end]) < 5
        and (kept := _narrow_gutters(gutters, lines[end]))
    ):
        gutters, end = kept, end + 1
    if not gutters:
        return None
    start = position
    while (
        start > floor
        and get_line_gap(lines[start - 1], lines[start]) < 1
        and _narrow_gutters(gutters, lines[start - 1])
    ):
        start -= 1
    start, end = _trim_table(lines, start, end, gutters[0][1], rules)
    if not start <= position < end:
        return None
    body = lines[start:end]
    gutters = _find_gutters(body) or gutters
    staggered = [line[0] for pair in pairwise(body) if get_line_gap(*pair) < -0.3 for line in pair]
    edges = [_get_column_edge(gutter, staggered, [line[0] for line in body]) for gutter in gutters]
    has_vertical_rule = any(_has_rule_in_gutter(gutter, lines[position][0], rules) for gutter in gutters)
    if has_vertical_rule:
        edges = _remove_false_edges(edges, gutters, body, rules)
    # Justified prose has wide gaps too, but they seldom line up and are never much wider than a line is high.
    split = sum(len({bisect(edges, span.left) for span in line}) > 1 for line in body)
    widest = max(right - left for left, right in gutters) / lines[position][0].height
    if not (
        has_vertical_rule
        or (split >= 2 and widest > 1.5)
        or (split >= 3 and widest > 0.8)
        or (len(body) > 1 and widest > 3)
    ):
        return None
    if not has_vertical_rule and (widest < 4 or len(body) <= 3) and _is_justified_prose(body):
        return None
    rows = group_spanned_rows(body, edges, rules)
    rows = rows or move_leading_lines(list(group_rows(body, edges, rules, has_vertical_rule=has_vertical_rule)), edges)
    cells = (_build_cells(row, edges) for row in rows)
    return (
        start,
        end,
        [Row(row, index == 0, edges, is_ambiguous=has_stacked_values(row)) for index, row in enumerate(cells)],
    )


def _get_column_edge(gutter: _Gutter, staggered: list[Span], line_starts: list[Span]) -> float:
    """Under a centred heading, a cell whose neighbours are at other heights may start well inside the gutter."""
    left, right = gutter
    nearly_aligned = [span for span in line_starts if span.left > right - _TOLERANCE]  # OCR boxes are imprecise
    starts = (span.left for span in staggered + nearly_aligned if left < span.left < right < span.right)
    return min(starts, default=right) - 0.1


def _remove_false_edges(
    edges: list[float], gutters: list[_Gutter], lines: list[Line], rules: Sequence[Box]
) -> list[float]:
    """Between two drawn lines, a centred heading and the marks at the side of its cells are one column."""
    filled = [{bisect(edges, span.left) for span in line} for line in lines]
    return [
        edge
        for index, (edge, gutter) in enumerate(zip(edges, gutters, strict=True))
        if any({index, index + 1} <= columns for columns in filled)
        or any(_has_rule_in_gutter(gutter, line[0], rules) for line in lines)
    ]


def align_to_columns(row: Row, edges: list[float]) -> Row | None:
    """The row in the columns of an earlier table, some of which may be empty here. None if it does not fit them."""
    positions = [bisect(edges, row.cells[0][0].left + _TOLERANCE) if row.cells[0] else 0]
    for edge in row.edges:
        (near, column), (far, _), *_ = sorted((abs(edge - old), index) for index, old in enumerate([0.0, *edges]))
        if near > min(0.3 * far, 8 * _TOLERANCE) or column <= positions[-1]:  # in doubt, Yes could be taken for No
            return None
        positions.append(column)
    cells = dict(zip(positions, row.cells, strict=True))
    return row._replace(cells=[cells.get(column, []) for column in range(len(edges) + 1)], edges=edges)


def _is_justified_prose(lines: list[Line]) -> bool:
    """Stored line by line, and most lines continue at the margin in lower case."""
    orders = [span.order for line in lines for span in line]
    wrapped = sum(line[0].text[0].islower() and line[0].left < lines[0][0].left + 1 for line in lines[1:])
    is_across = sum(len(line) > 1 for line in lines[1:]) >= wrapped / 2
    # A sentence with blanks to fill in has its gaps in one line.
    first, *rest = lines[0]
    is_across |= (
        first.width > 15 * first.height
        and first.text[-1].islower()
        and any(span.text[0].islower() for span in rest[:1])
    )
    return is_across and 2 * wrapped >= len(lines) - 1 > 0 and orders == sorted(orders)


def _narrow_gutters(gutters: list[_Gutter], line: Line) -> list[_Gutter]:
    """The gutters that the line leaves open; none if it closes half of them."""
    kept = []
    for gutter in gutters:
        free, (left, right) = [], gutter
        for span in line:
            if span.right > left and span.left < right:
                free.append((left, span.left))
                left = span.right
        widest = max([*free, (left, right)], key=lambda space: space[1] - space[0])
        if widest[1] - widest[0] > 0.3 * line[0].height:
            kept.append(widest)
    return kept if 2 * len(kept) > len(gutters) else []


def _find_gutters(lines: list[Line]) -> list[_Gutter]:
    """Strips that no span crosses. Lines of one span are left out, as they may be merged cells."""
    spans = [span for line in lines if len(line) > 1 for span in line]
    gutters = find_empty_strips(spans)
    # Wrapped text stands alone on its lines if the cells beside it are centred on its height.
    alone = [line[0] for line in lines if len(line) == 1]
    added: list[Span] = []
    for left, right in gutters:
        inside = [span for span in alone if left < span.left < right]
        if len(inside) > 1 and all(span.right < right for span in inside):
            added += inside
    return find_empty_strips(spans + added) if added else gutters


def find_empty_strips(spans: list[Span]) -> list[_Gutter]:
    spans = sorted(spans, key=lambda span: span.left)
    reach = accumulate((span.right for span in spans), max)
    return [(right, span.left) for right, span in zip(reach, spans[1:], strict=False) if span.left > right]


def _trim_table(lines: list[Line], start: int, end: int, second_column: float, rules: Sequence[Box]) -> tuple[int, int]:
    """Drops a caption above and short lines below: they fit the first column, but are not part of a row."""
    split = [index for index in range(start, end) if len(lines[index]) > 1]
    first, last = split[0], split[-1]
    opening = min(span.order for span in lines[first])
    while first > start and (lines[first - 1][0].order > opening or _is_wrapped(lines[first - 1], lines[first], rules)):
        first -= 1
    closing = max(span.order for span in lines[last])
    while last + 1 < end and get_line_gap(lines[last], lines[last + 1]) < 0.6:
        line = lines[last + 1]
        is_continuation = line[0].order < closing or line[0].left >= second_column - 1 or line[0].text[0].islower()
        if not is_continuation or has_rule_between(lines[last], line, rules):
            break
        last += 1
    return first, last + 1


def _is_wrapped(above: Line, below: Line, rules: Sequence[Box]) -> bool:
    return any(span.text[0].islower() for span in below) and not has_rule_between(above, below, rules)


def _has_rule_in_gutter(gutter: _Gutter, span: Span, rules: Sequence[Box]) -> bool:
    return any(gutter[0] - 1 < rule.left < gutter[1] and rule.top < span.middle < rule.bottom for rule in rules)


def _build_cells(row: list[Line], edges: list[float]) -> list[list[Span]]:
    cells: list[list[Span]] = [[] for _ in range(len(edges) + 1)]
    for line in row:
        parts: dict[int, list[Span]] = {}
        for span in line:
            parts.setdefault(bisect(edges, span.left), []).append(span)
        for column, spans in parts.items():
            cells[column].append(join_spans(spans))
    return cells
