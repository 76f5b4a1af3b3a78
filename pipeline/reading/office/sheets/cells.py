"""The cells of an XLSX worksheet, as they are displayed.

They are read from the XML, because no library gives a cell's address, its struck-out words and whether its formula has
a stored result in one pass.
"""

import re
from typing import NamedTuple

from openpyxl.utils.cell import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from pipeline.domain.documents import ReadingGap
from pipeline.reading.accounting import create_unread_text_gap
from pipeline.reading.colors import WHITE
from pipeline.reading.inline import Script
from pipeline.reading.notes import HIDDEN, STRUCK
from pipeline.reading.office.package import Element, Package, get_attribute, get_tag
from pipeline.reading.office.sheets.grid import LAST_COLUMN, Area, Grid, Row
from pipeline.reading.office.sheets.runs import Run, format_runs
from pipeline.reading.office.sheets.styles import CellStyle, StyleSheet, find_recolored_areas
from pipeline.storage.number_formats import format_cell_value
from pipeline.workers import heartbeat

_TRUE = ("1", "true")
_SCRIPTS: dict[str, Script] = {"superscript": "super", "subscript": "sub"}
_STORED_VALUE = re.compile(rb"<(?:\w+:)?(?:v|is)[\s/>]")


class _InvisibleCell(NamedTuple):
    row_number: int
    column: int
    left: int  # the first and last column that its text could overflow into
    right: int
    visible_text: str
    is_filled: bool


class CellReader:
    """`gaps` has an entry for each worksheet that stores more values than were read."""

    def __init__(self, package: Package, main: str, book: Element) -> None:
        self.gaps: list[ReadingGap] = []
        self._package = package
        self._uses_1904_epoch = any(entry.get("date1904") in _TRUE for entry in book.iterfind("{*}workbookPr"))
        # Libraries that write formulas without evaluating them store 0, and ask Excel to calculate on load.
        self._is_zero_a_placeholder = any(entry.get("fullCalcOnLoad") in _TRUE for entry in book.iterfind("{*}calcPr"))
        self._styles = StyleSheet(package, main)
        self._shared_strings = [
            self._parse_runs(entry)
            for part in package.get_linked_parts(main, "sharedStrings")
            for entry in package.parse_xml(part).iter("{*}si")
        ]
        self._value_count = 0

    def read_sheet(self, part: str) -> tuple[Grid, Element]:
        """Return the cells, and the rest of the worksheet's XML."""
        grid = Grid()
        invisible_cells: list[_InvisibleCell] = []
        row_number = self._value_count = 0

        def add_row(element: Element) -> None:
            nonlocal row_number
            if get_tag(element.getparent()) != "sheetData":  # the anchor of a control has a `row` too
                return
            row_number = int(element.get("r") or row_number + 1)
            self._read_row(element, row_number, grid, invisible_cells)
            if row_number % 10_000 == 0:
                heartbeat()

        sheet = self._package.stream_elements(part, "{*}row", add_row)
        if self._value_count < sum(1 for _ in _STORED_VALUE.finditer(self._package.read(part))):
            self.gaps.append(create_unread_text_gap(None))
        filled_columns = set() if self._styles.get_style(None).fill == WHITE else {Area()}
        for column in sheet.iterfind("{*}cols/{*}col"):
            area = Area(left=int(column.get("min")), right=min(int(column.get("max")), LAST_COLUMN))
            if _is_hidden(column, "width"):
                grid.hidden_columns.update(range(area.left, area.right + 1))
            if self._styles.get_style(column.get("style")).fill != WHITE:
                filled_columns.add(area)
        if invisible_cells:
            _remove_invisible_text(
                invisible_cells, find_recolored_areas(self._package, part, sheet), filled_columns, grid
            )
        for area in self._styles.find_altered_areas(sheet):
            grid.uncertain_rows.update(number for number in grid.rows if area.top <= number <= area.bottom)
        grid.apply_merges(
            Area(*range_boundaries(merge.get("ref"))) for merge in sheet.iterfind("{*}mergeCells/{*}mergeCell")
        )
        return grid, sheet

    def _read_row(self, element: Element, row_number: int, grid: Grid, invisible_cells: list[_InvisibleCell]) -> None:
        row = grid.rows.get(row_number) or Row()
        if _is_hidden(element, "ht"):
            grid.hidden_rows.add(row_number)
        visible_texts: dict[int, str] = {}
        styles: dict[int, CellStyle] = {}
        column = 0
        for cell in element.iterchildren("{*}c"):
            address = cell.get("r")
            column = column_index_from_string(address.rstrip("0123456789")) if address else column + 1
            style = styles[column] = self._styles.get_style(cell.get("s"))
            if not len(cell):
                continue
            if (runs := self._read_value(cell, style)) is None:
                grid.uncalculated.append(f"{get_column_letter(column)}{row_number}")
                continue
            text, visible_text, has_struck_text = format_runs(runs, style)
            if has_struck_text:
                grid.notes.add(STRUCK)
            if text:
                row.cells[column] = text
                row.is_bold &= style.font.is_bold
                if visible_text != text:
                    visible_texts[column] = visible_text
        if row.cells:
            grid.rows[row_number] = row
        used_columns = [0, *sorted(row.cells), LAST_COLUMN + 1] if visible_texts else []
        for previous, column, following in zip(used_columns, used_columns[1:], used_columns[2:], strict=False):
            if column not in visible_texts:
                continue
            if styles[column].fill != WHITE or styles[column].number_format == ";;;":
                invisible_cells.append(_InvisibleCell(row_number, column, column, column, visible_texts[column], True))
                continue
            # White text overflows into the empty cells beside it, and shows on their fills.
            neighbors = [style for index, style in styles.items() if previous < index < following]
            if all(style.fill == WHITE for style in (*neighbors, self._styles.get_style(element.get("s")))):
                invisible_cells.append(
                    _InvisibleCell(row_number, column, previous + 1, following - 1, visible_texts[column], False)
                )
            else:
                grid.uncertain_rows.add(row_number)

    def _read_value(self, cell: Element, style: CellStyle) -> tuple[Run, ...] | None:
        """Return None for a formula with no stored result."""
        cell_type, stored = cell.get("t", "n"), cell.findtext("{*}v")
        self._value_count += stored is not None
        if (cell_type != "n" or stored is None) and (inline := cell.find("{*}is")) is not None:
            self._value_count += 1
            return self._parse_runs(inline)
        if not stored:
            is_empty_result = cell_type == "str" and stored is not None
            return None if cell.find("{*}f") is not None and not is_empty_result else ()
        if stored == "0" and cell_type == "n" and self._is_zero_a_placeholder and cell.find("{*}f") is not None:
            return None
        if cell_type == "s":
            return self._shared_strings[int(stored)]
        if cell_type == "n":
            return (Run(format_cell_value(stored, style.number_format, self._uses_1904_epoch), number=stored),)
        if cell_type == "b":
            stored = "TRUE" if stored in _TRUE else "FALSE"
        elif cell_type == "d":
            stored = re.sub(r"T00:00:00(\.0+)?Z?$", "", stored)
        return (Run(unescape(stored)),)

    def _parse_runs(self, entry: Element) -> tuple[Run, ...]:
        runs = []
        for text in entry.iter("{*}t"):
            if get_tag(text.getparent()) == "rPh":  # a pronunciation guide
                continue
            properties = text.getparent().find("{*}rPr")
            font = None if properties is None else self._styles.parse_font(properties)
            script = None if properties is None else _SCRIPTS.get(get_attribute(properties.find("{*}vertAlign"), "val"))
            runs.append(Run(unescape(text.text or ""), font, script))
        return tuple(runs)


def _is_hidden(row_or_column: Element, size_attribute: str) -> bool:
    is_custom = row_or_column.get("customHeight", row_or_column.get("customWidth")) in _TRUE
    return row_or_column.get("hidden") in _TRUE or (is_custom and row_or_column.get(size_attribute) in ("0", "0.0"))


def _remove_invisible_text(
    cells: list[_InvisibleCell], recolored: set[Area], filled_columns: set[Area], grid: Grid
) -> None:
    for row_number, column, left, right, visible_text, is_filled in cells:
        row = grid.rows[row_number]
        if any(
            area.intersects(row_number, left, right)
            for area in (recolored if is_filled else recolored | filled_columns)
        ):
            if not row.is_bold:  # a table style's header row is bold and white
                grid.uncertain_rows.add(row_number)
            continue
        grid.notes.add(HIDDEN)
        if visible_text:
            row.cells[column] = visible_text
        elif len(row.cells) > 1:
            del row.cells[column]
        else:
            del grid.rows[row_number]
