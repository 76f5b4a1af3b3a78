"""Formats table rows as text: tracks column headings across pages, and rejoins rows that a page break divides."""

import re
from bisect import bisect
from typing import NamedTuple

from pipeline.reading.layout.geometry import PageLayout, Uncertainty, ends_sentence
from pipeline.reading.layout.hyphens import LineJoiner
from pipeline.reading.layout.regions import Paragraph
from pipeline.reading.layout.tables import Row, align_to_columns
from pipeline.reading.tables import has_mark, with_marks_named

_MAX_INTERRUPTION_CHARACTERS = 300  # of prose between two rows that share column headings
_MAX_HEADING_CHARACTERS = 80
_NUMBER = re.compile(r"[\W\d]*\d[\W\d]*")


class _TableHeader(NamedTuple):
    cells: list[str]
    edges: list[float]


class RowFormatter:
    def __init__(self, joiner: LineJoiner) -> None:
        self._joiner = joiner
        self._header: _TableHeader | None = None
        self._last_row: Row | None = None
        self._last_page: int | None = None
        self._characters_since_row = 0

    def record_prose(self, text: str) -> None:
        self._last_row = None
        self._characters_since_row += len(text)
        if self._characters_since_row > _MAX_INTERRUPTION_CHARACTERS:
            self._header = None

    def join_cells(self, row: Row) -> list[str]:
        return [self._joiner.join(line.text for line in cell) for cell in row.cells]

    def format_row(self, row: Row, layout: PageLayout, *, opens_page: bool) -> tuple[str, str | None]:
        """The row's text and its column headings."""
        cells, header = self.join_cells(row), self._header
        aligned = (header and len(cells) != len(header.cells) and align_to_columns(row, header.edges)) or row
        is_bold = all(line.bold for cell in row.cells for line in cell)
        continues_table = header and len(aligned.cells) == len(header.cells) and (opens_page or has_mark(cells))
        if row.opens_table and not (continues_table and (has_mark(cells) or not is_bold)):
            self._header = _TableHeader(cells, row.edges) if _is_header_row(cells, is_bold) else None
            aligned = row
        self._last_row, self._last_page, self._characters_since_row = aligned, layout.number, 0
        is_mark_unnamed = has_mark(cells[1:]) and len(cells) > 2 and not self._header
        if (
            row.is_ambiguous
            or is_mark_unnamed
            or (has_mark(cells) and self._header and len(aligned.cells) != len(self._header.cells))
        ):
            layout.uncertainties.add(Uncertainty.TABLE)
        return self._get_text(aligned), self._header and " | ".join(self._header.cells).strip(" |")

    def complete_last_row(self, items: list[Paragraph | Row], layout: PageLayout) -> str | None:
        """If the page opens with the remainder of the last row, remove that from `items` and return the whole row."""
        last = self._last_row
        if not last or not items or self._last_page != (layout.number or 0) - 1:
            return None
        has_header = isinstance(items[0], Row) and self._header and self.join_cells(items[0]) == self._header.cells
        index = int(bool(has_header) and len(items) > 1)
        remainder = _align_remainder(items[index], last)
        if not remainder or not self._is_remainder(remainder, last, layout):
            return None
        del items[index]
        if index < len(items) and isinstance(following := items[index], Row):
            items[index] = following._replace(opens_table=False)
        self._last_row = last._replace(cells=[a + b for a, b in zip(last.cells, remainder.cells, strict=True)])
        self._last_page = layout.number
        return self._get_text(self._last_row)

    def _is_remainder(self, row: Row, last: Row, layout: PageLayout) -> bool:
        pairs = [pair for pair in zip(self.join_cells(last), self.join_cells(row), strict=True) if pair[1]]
        if not all(above for above, _ in pairs) or has_mark([below for _, below in pairs]):
            return False
        continuing = [
            not ends_sentence(above) and below[0].islower() and " " in above and not above[0].islower()
            for above, below in pairs
        ]
        is_sparse = len(pairs) < sum(map(bool, last.cells))
        if all(continuing) or (is_sparse and any(continuing)):
            return True
        if row.is_ruled and not row.cells[0] and last.cells[0]:
            if len(pairs) == 1 and not _NUMBER.fullmatch(pairs[0][1]):
                return True
            layout.uncertainties.add(Uncertainty.TABLE)  # a remainder, or a new row under a merged cell
        return False

    def _get_text(self, row: Row) -> str:
        cells = self.join_cells(row)
        return " | ".join(with_marks_named(cells, self._header.cells) if self._header else cells).strip(" |")


def _align_remainder(item: Paragraph | Row, last: Row) -> Row | None:
    """`item` in the columns of `last`, or None if it does not fit them."""
    if isinstance(item, Row):
        return item if len(item.cells) == len(last.cells) else align_to_columns(item, last.edges)
    columns = {bisect(last.edges, x) for line in item.lines for x in (line.left + 2, line.right - 2)}
    if len(columns) > 1:
        return None
    return Row([item.lines if index in columns else [] for index in range(len(last.cells))], False, last.edges)


def _is_header_row(cells: list[str], is_bold: bool) -> bool:
    """Two cells in the body font are more often a label and its value."""
    named = [cell for cell in cells if cell]
    if len(named) < 2 or has_mark(named) or any(len(cell) > _MAX_HEADING_CHARACTERS for cell in named):
        return False
    return is_bold or (len(named) > 2 and not any(map(_NUMBER.fullmatch, named)))
