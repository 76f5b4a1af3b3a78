"""Assigns text to the cells of a grid, and divides bands that hold several records into rows."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from pipeline.reading.layout.geometry import Span, group_lines, join_spans
from pipeline.reading.layout.grids import Grid
from pipeline.reading.layout.row_grouping import repeats_value_column
from pipeline.reading.layout.tables import Row, find_empty_strips

type _Line = dict[int, Span]  # by column

_MAX_REPEATED_CHARACTERS = 200  # a longer merged cell is read once
_CELL_PADDING = 6.0  # points


def build_grid_rows(grid: Grid, spans: list[Span]) -> list[Row]:
    """The rows of a ruled table. A merged cell is repeated in each row, and each value column, that it covers."""
    cells: dict[tuple[range, range], list[Span]] = defaultdict(list)
    for span in spans:
        column = grid.get_column(span.left + min(span.width, span.height) / 2)
        cells[grid.get_cell_extent(grid.get_band(span.middle), column)].append(span)
    edges = sorted([*grid.x_edges[1:-1], *_find_unruled_edges(cells)])
    own: dict[int, list[tuple[int, Span]]] = defaultdict(list)
    inherited: dict[int, dict[int, list[Span]]] = defaultdict(dict)
    spanning_bands = set()
    for (bands, columns), content in cells.items():
        lines = group_lines(content)
        first, last = (
            bisect(edges, grid.x_edges[index] + offset) for index, offset in ((columns[0], 1), (columns.stop, -1))
        )
        is_short = sum(len(span.text) for span in content) <= _MAX_REPEATED_CHARACTERS
        if first < last and (len(columns) == 1 or any(len(line) > 1 for line in lines)):
            # The columns continue although their rules do not.
            for span in content:
                own[grid.get_band(span.middle)].append((bisect(edges, span.left + 1), span))
        elif is_short and (len(bands) > 1 or 0 < first < last):
            for band in bands:
                for column in range(first, last + 1) if first else [0]:
                    inherited[band][column] = list(map(join_spans, lines))
        else:
            own[bands[0]] += [(first, span) for span in content]
        if first < last:
            spanning_bands.add(bands[0])
    bounds = [grid.box.left, *edges, grid.box.right]
    rows: list[Row] = []
    is_header = True
    for band in sorted(own.keys() | inherited.keys()):
        for record, is_ambiguous in _split_band(_group_by_line(own[band]), bounds, is_first=not rows):
            row = [
                [line[column] for line in record if column in line] or inherited[band].get(column, [])
                for column in range(len(edges) + 1)
            ]
            rows.append(Row(row, is_header, edges, is_ruled=True, is_ambiguous=is_ambiguous))
            # A title or a group heading that spans columns has the column headings under it.
            is_header = is_header and band in spanning_bands and len(rows) < 3
    return rows


def _find_unruled_edges(cells: dict[tuple[range, range], list[Span]]) -> Iterator[float]:
    """Column boundaries that only white space marks, inside a ruled column."""
    lines_by_column: dict[int, list[list[Span]]] = defaultdict(list)
    for (_, columns), spans in cells.items():
        if len(columns) == 1:
            lines_by_column[columns[0]] += group_lines(spans)
    for lines in lines_by_column.values():
        if sum(len(line) > 1 for line in lines) >= max(2, len(lines) / 3):
            yield from (right - 0.1 for _, right in find_empty_strips([span for line in lines for span in line]))


def _group_by_line(placed: list[tuple[int, Span]]) -> list[_Line]:
    columns = {span: column for column, span in placed}
    lines = []
    for spans in group_lines(columns):
        line: _Line = {}
        for span in spans:
            column = columns[span]
            line[column] = join_spans([line[column], span]) if column in line else span
        lines.append(line)
    return lines


def _split_band(lines: list[_Line], bounds: list[float], *, is_first: bool) -> Iterator[tuple[list[_Line], bool]]:
    """Each record of a band, and whether its boundaries are in doubt."""
    if len(lines) < 2:
        yield lines, False
        return
    key_column = min(column for line in lines for column in line)
    keyed = [index for index, line in enumerate(lines) if key_column in line]
    starts = [index for index in keyed[1:] if repeats_value_column(lines[keyed[0]], lines[index])]
    # Without numbers, the evidence is that every cell breaks its line although the next word would have fitted.
    breaks = [index for index in keyed[1:] if _breaks_every_cell(lines[:index], lines[index], bounds)]
    is_wrapped_header = is_first and len(lines) < 3
    if breaks == keyed[1:] and not is_wrapped_header and len(lines[0]) > 1:
        starts = breaks
    # In tight columns no word would fit, and the evidence is that each line fills every cell with a new phrase.
    is_uniform = not is_wrapped_header and all(
        line.keys() == lines[0].keys() and not any(span.text[0].islower() for span in line.values()) for line in lines
    )
    spans = [span for line in lines for span in line.values()]
    is_stored_by_line = all(first.order < second.order and not first.ocr for first, second in pairwise(spans))
    if not starts and is_uniform and len(lines[0]) > 1 and is_stored_by_line:
        starts = keyed[1:]
    if not starts:
        yield lines, len(breaks) > 1 or (is_uniform and len(lines[0]) > 2)
        return
    # A label that is centered or merged cannot be assigned to its records by position.
    is_ambiguous = keyed[0] > 0 or any(len(lines[index]) > 1 and index not in starts for index in breaks)
    for start, end in pairwise([0, *starts, len(lines)]):
        yield lines[start:end], is_ambiguous


def _breaks_every_cell(earlier: list[_Line], line: _Line, bounds: list[float]) -> bool:
    if len(line) < 2 or line.keys() != earlier[0].keys():
        return False
    for column, span in line.items():
        above = next(other[column] for other in reversed(earlier) if column in other)
        word_width = span.width * (len(span.text.partition(" ")[0]) + 1) / len(span.text)
        would_fit = above.width + word_width < bounds[column + 1] - bounds[column] - 2 * _CELL_PADDING
        if not would_fit or span.text[0].islower() != earlier[0][column].text[0].islower():
            return False
    return True
