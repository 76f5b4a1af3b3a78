"""Divides a page into text columns, ruled tables and text boxes, and each column into paragraphs and rows."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from pipeline.reading.layout.columns import split_columns
from pipeline.reading.layout.geometry import (
    Box,
    PageLayout,
    Span,
    attach_list_markers,
    ends_sentence,
    get_line_spacing,
    group_lines,
    join_spans,
)
from pipeline.reading.layout.grids import find_grids
from pipeline.reading.layout.ruled_tables import build_grid_rows
from pipeline.reading.layout.sidebars import find_sidebars
from pipeline.reading.layout.tables import Row, extract_lines_and_rows, flatten_long_rows
from pipeline.reading.splitting import LIST_MARKER

_MIN_PROSE_WIDTH = 8  # line heights


class Paragraph(NamedTuple):
    lines: list[Span]
    opens_column: bool
    ends_full: bool  # its last line reaches the right edge


class PageContent(NamedTuple):
    items: list[Paragraph | Row]  # in reading order
    text_boxes: list[list[Span]]  # the lines of each box that prose wraps around


def segment_page(layout: PageLayout) -> PageContent:
    """Adds to `layout.uncertainties` where the reading order or a row boundary is in doubt."""
    spans, frames = layout.spans, list(layout.frames)
    tables: dict[Span, list[Row]] = {}
    for grid in sorted(find_grids(layout.rules), key=lambda grid: grid.box.width * grid.box.height):
        inside, outside = _partition(spans, grid.box)
        if grid.column_count == 1:
            frames += [grid.box] * (grid.band_count == 1)
        elif inside and not any(placeholder in tables for placeholder in inside):
            # One line stands for the table while the columns of the page are found.
            first = min(inside, key=lambda span: span.top)
            placeholder = first._replace(text="Table.", left=grid.box.left, right=grid.box.right)
            tables[placeholder] = build_grid_rows(grid, _attach_markers_by_column(inside, grid.x_edges))
            spans = [*outside, placeholder]
    text_boxes = []
    for frame in frames:
        inside, outside = _partition(spans, frame)
        is_contained = all(frame.left - 1 < span.left and span.right < frame.right + 1 for span in inside)
        if inside and is_contained and tables.keys().isdisjoint(inside) and _is_text_box(frame, frames, outside):
            text_boxes.append(list(map(join_spans, group_lines(inside))))
            spans = outside
    for sidebar in list(find_sidebars([span for span in spans if span not in tables] if tables else spans)):
        text_boxes.append(sidebar)
        spans = [span for span in spans if span not in sidebar]
    placeholders = [span for span in spans if span in tables] if tables else []
    spans = attach_list_markers([span for span in spans if span not in tables] if tables else spans) + placeholders
    items = [item for column in split_columns(spans, layout.rules) for item in _segment_column(column, tables, layout)]
    return PageContent(items, text_boxes)


def _partition(spans: list[Span], box: Box) -> tuple[list[Span], list[Span]]:
    inside: list[Span] = []
    outside: list[Span] = []
    left, top, right, bottom = box
    for span in spans:
        is_inside = 2 * top < span.top + span.bottom < 2 * bottom and 2 * left < span.left + span.right < 2 * right
        (inside if is_inside else outside).append(span)
    return inside, outside


def _attach_markers_by_column(spans: list[Span], x_edges: list[float]) -> list[Span]:
    columns: dict[int, list[Span]] = {}
    for span in spans:
        columns.setdefault(sum(edge < span.left + 2 for edge in x_edges), []).append(span)
    return [span for column in columns.values() for span in attach_list_markers(column)]


def _is_text_box(frame: Box, frames: Sequence[Box], outside: list[Span]) -> bool:
    """Whether a sentence continues beside the frame. A shaded cell differs in that it is aligned with other cells."""
    beside = [span for span in outside if frame.top < span.middle < frame.bottom]
    if not any(span.text[0].islower() and span.width > _MIN_PROSE_WIDTH * span.height for span in beside):
        return False
    wraps_around = any(
        frame.top - 2 * span.height < span.middle < frame.bottom + 2 * span.height
        and min(span.right, frame.right) - max(span.left, frame.left) > 0.3 * frame.width
        and span.width > 1.5 * frame.width
        for span in outside
    )
    is_aligned = any(
        (abs(other.left - frame.left) < 1 and abs(other.right - frame.right) < 1) != (abs(other.top - frame.top) < 1)
        for other in frames
    )
    return wraps_around or not is_aligned


def _segment_column(column: list[Span], tables: dict[Span, list[Row]], layout: PageLayout) -> Iterator[Paragraph | Row]:
    items: list[Span | Row] = []
    remaining = [span for span in column if span not in tables] if tables else column
    for placeholder in sorted(tables.keys() & column if tables else (), key=lambda span: (span.top, span.left)):
        items += extract_lines_and_rows([span for span in remaining if span.middle < placeholder.bottom], layout)
        items += flatten_long_rows(tables[placeholder], layout)
        remaining = [span for span in remaining if span.middle >= placeholder.bottom]
    items += extract_lines_and_rows(remaining, layout)
    line_spacing = get_line_spacing([item for item in items if isinstance(item, Span)])
    left = min((span.left for span in column), default=0.0)
    full_width = left + 0.75 * (max((span.right for span in column), default=0.0) - left)
    for is_row, group in groupby(items, key=lambda item: isinstance(item, Row)):
        if is_row:
            yield from (row for row in group if isinstance(row, Row))
            continue
        lines = [line for line in group if isinstance(line, Span)]
        breaks = [i for i in range(1, len(lines)) if _opens_paragraph(lines[i - 1], lines[i], line_spacing, full_width)]
        for start, end in pairwise([0, *breaks, len(lines)]):
            last = lines[end - 1]
            is_wide = last.right - left > _MIN_PROSE_WIDTH * last.height
            yield Paragraph(lines[start:end], lines[start] is items[0], is_wide and last.right > full_width)


def _opens_paragraph(above: Span, line: Span, line_spacing: float, full_width: float) -> bool:
    height, above_height = line.bottom - line.top, above.bottom - above.top
    step = (line.top + line.bottom - above.top - above.bottom) / 2
    if above.ocr != line.ocr or step > 1.25 * line_spacing * max(above_height, height):
        return True
    if LIST_MARKER.match(line.text) and (ends_sentence(above.text) or above.text[-1] in ":;"):
        return True
    if line.text[0].islower():
        return False
    is_resized = not line.ocr and abs(above_height - height) > 0.15 * height
    return is_resized or above.right < full_width or (line.bold and not above.bold and ends_sentence(above.text))
