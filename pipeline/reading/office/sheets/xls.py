"""XLS: xlrd's cells and formatting, in the same grid as XLSX."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import xlrd
from python_calamine import CalamineWorkbook

from pipeline.domain.documents import Reading
from pipeline.reading import gaps
from pipeline.reading.accounting import check_runs
from pipeline.reading.colors import BLACK, WHITE
from pipeline.reading.contents import Contents
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.inline import Script
from pipeline.reading.marking import mark_blocks_and_headers
from pipeline.reading.notes import HIDDEN, HIDDEN_CELLS, STRUCK, VERY_HIDDEN_SHEET
from pipeline.reading.office.sheets.grid import Area, Grid, Row
from pipeline.reading.office.sheets.rows import (
    HIDDEN_SUFFIX,
    build_row_blocks,
    create_comment_block,
    create_margin_blocks,
)
from pipeline.reading.office.sheets.runs import Run, format_runs
from pipeline.reading.office.sheets.styles import CellStyle, Font
from pipeline.reading.splitting import Block, to_passages
from pipeline.storage.number_formats import format_cell_value, get_builtin_format

# Record types, from [MS-XLS].
_HEADER, _FOOTER, _PASSWORD, _OBJECT, _CONDITIONAL_FORMAT = 0x14, 0x15, 0x2F, 0x5D, 0x1B1
_SUBSTREAM_START, _CONDITIONAL_RANGE, _WORKSHEET_TYPE = 0x809, 0x1B0, b"\x10\0"
_HAS_NUMBER_FORMAT, _HAS_FONT, _HAS_FILL, _STRIKE_THROUGH = 1 << 25, 1 << 26, 1 << 29, 0x80
_WHITE_INDEXES = (1, 9)
_UNREAD_OBJECT_TYPES = {0x05, 0x06, 0x08, 0x0B, 0x0C, 0x12}  # chart, text box, picture, checkbox, option button, list
_SCRIPTS: dict[int, Script] = {1: "super", 2: "sub"}
_UNREAD_OBJECTS = gaps.create_unsupported_gap(
    "Its text boxes, pictures, charts and controls are not read in the XLS format.", "Save it as XLSX."
)


def read_xls(data: bytes, stream: bytes) -> Contents:
    records = list(_scan_records(stream))
    record_types = {record_type for record_type, _ in records}
    if _PASSWORD in record_types:
        raise UnreadableError(gaps.create_encrypted_gap("The file is encrypted in a way that is not read."))
    book = xlrd.open_workbook(file_contents=stream, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    reader = _SheetReader(book, has_conditional_formats=_CONDITIONAL_FORMAT in record_types)
    altered_rows = _find_altered_rows(records)
    blocks = [
        block for index, sheet in enumerate(book.sheets()) for block in reader.read_sheet(sheet, altered_rows[index])
    ]
    margins = [
        content[3:].decode("utf-16-le" if content[2] & 1 else "latin-1", "replace")
        for record_type, content in records
        if record_type in (_HEADER, _FOOTER) and len(content) > 3 and book.biff_version >= 80
    ]
    blocks += create_margin_blocks(margins, "Workbook")
    if any(HIDDEN_SUFFIX in (block.section or "") for block in blocks):
        reader.notes.add(HIDDEN_CELLS)
    has_objects = any(
        record_type == _OBJECT and content[4:5] and content[4] in _UNREAD_OBJECT_TYPES
        for record_type, content in records
    )
    unaccounted = check_runs(extract_strings(data), [*(block.text for block in blocks), *reader.excluded_texts])
    return Contents(
        Reading(
            passages=to_passages(blocks),
            gaps=unaccounted + (_UNREAD_OBJECTS,) * has_objects,
            notes=tuple(sorted(reader.notes)),
        )
    )


def extract_strings(data: bytes) -> Iterator[str]:
    """Yield the text cells of a binary workbook according to calamine, as the independent source."""
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        for name in book.sheet_names:
            yield from (
                cell
                for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for cell in row
                if isinstance(cell, str)
            )


class _SheetReader:
    def __init__(self, book: Any, *, has_conditional_formats: bool) -> None:
        self.notes: set[str] = set()
        self.excluded_texts: list[str] = []
        self._book = book
        self._has_conditional_formats = has_conditional_formats
        self._fonts = [
            Font(font.name, book.colour_map.get(font.colour_index) or BLACK, font.weight >= 700, bool(font.struck_out))
            for font in book.font_list
        ]
        self._styles = list(map(self._convert_style, book.xf_list))

    def read_sheet(self, sheet: Any, altered_rows: set[int]) -> Iterator[Block]:
        grid = Grid(
            uncertain_rows=altered_rows,
            hidden_rows={index + 1 for index, info in sheet.rowinfo_map.items() if info.hidden},
            hidden_columns={index + 1 for index, info in sheet.colinfo_map.items() if info.hidden},
        )
        if sheet.visibility == 2:
            self.notes.add(VERY_HIDDEN_SHEET.format(sheet.name))
            self.excluded_texts += (str(cell.value) for row in sheet.get_rows() for cell in row)
            return
        for row_index, cells in enumerate(sheet.get_rows()):
            for column_index, cell in enumerate(cells):
                if cell.value != "":
                    self._add_cell(
                        grid,
                        row_index + 1,
                        column_index + 1,
                        cell,
                        sheet.rich_text_runlist_map.get((row_index, column_index), []),
                    )
        grid.apply_merges(Area(left + 1, top + 1, right, bottom) for top, bottom, left, right in sheet.merged_cells)
        label = sheet.name + HIDDEN_SUFFIX * bool(sheet.visibility)
        if grid.rows and self._book.nsheets > 1:
            yield Block(label, "heading", section=label)
        comments = (
            create_comment_block(grid, label, row + 1, column + 1, note.text)
            for (row, column), note in sheet.cell_note_map.items()
        )
        blocks = [*build_row_blocks(grid, label), *comments]
        yield from mark_blocks_and_headers(blocks, "[hidden sheet]") if sheet.visibility else blocks

    def _add_cell(
        self, grid: Grid, row_number: int, column: int, cell: Any, font_changes: list[tuple[int, int]]
    ) -> None:
        style = self._styles[cell.xf_index]
        text, visible_text, has_struck_text = format_runs(self._convert_value(cell, style, font_changes), style)
        if visible_text != text and self._has_conditional_formats and style.fill == WHITE:
            grid.uncertain_rows.add(row_number)
            visible_text = text
        self.notes.update([STRUCK] * has_struck_text + [HIDDEN] * (visible_text != text))
        if cell.ctype == xlrd.XL_CELL_TEXT and visible_text != cell.value:
            self.excluded_texts.append(cell.value)
        if visible_text:
            row = grid.rows.setdefault(row_number, Row())
            row.cells[column] = visible_text
            row.is_bold &= style.font.is_bold

    def _convert_value(self, cell: Any, style: CellStyle, font_changes: list[tuple[int, int]]) -> list[Run]:
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return [Run("TRUE" if cell.value else "FALSE")]
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return [Run(xlrd.error_text_from_code.get(cell.value, "#N/A"))]
        if cell.ctype != xlrd.XL_CELL_TEXT:
            return [
                Run(format_cell_value(cell.value, style.number_format, bool(self._book.datemode)), number=cell.value)
            ]
        starts = [start for start, _ in font_changes]
        runs = [Run(cell.value[: starts[0] if starts else None])]
        for (start, index), end in zip(font_changes, [*starts[1:], None], strict=False):
            runs.append(
                Run(cell.value[start:end], self._fonts[index], _SCRIPTS.get(self._book.font_list[index].escapement))
            )
        return [run for run in runs if run.text]

    def _convert_style(self, style: Any) -> CellStyle:
        entry, background = self._book.format_map.get(style.format_key), style.background
        fill = {0: WHITE, 1: self._book.colour_map.get(background.pattern_colour_index)}.get(background.fill_pattern)
        number_format = (entry and entry.format_str) or get_builtin_format(style.format_key)
        return CellStyle(number_format, fill, next(iter(self._fonts[style.font_index :]), Font()))


def _find_altered_rows(records: list[tuple[int, bytes]]) -> dict[int, set[int]]:
    """Return the rows that a conditional format may strike out, reformat or hide, by worksheet index."""
    rows: dict[int, set[int]] = defaultdict(set)
    sheet_index, row_numbers = -1, range(0)
    for record_type, content in records:
        if record_type == _SUBSTREAM_START:
            sheet_index += content[2:4] == _WORKSHEET_TYPE
        elif record_type == _CONDITIONAL_RANGE:
            first, last = struct.unpack_from("<HH", content, 4)
            row_numbers = range(first + 1, last + 2)
        elif record_type == _CONDITIONAL_FORMAT and _alters_text(content):
            rows[sheet_index].update(row_numbers)
    return rows


def _alters_text(rule: bytes) -> bool:
    """`rule` is a CF record ([MS-XLS] 2.4.42)."""
    (flags,) = struct.unpack_from("<I", rule, 6)
    if flags & _HAS_NUMBER_FORMAT or not flags & _HAS_FONT:
        return bool(flags & _HAS_NUMBER_FORMAT)
    font_style, color_index, unset_styles = struct.unpack_from("<I8xI4xI", rule, 80)
    return bool(
        font_style & ~unset_styles & _STRIKE_THROUGH or (color_index in _WHITE_INDEXES and not flags & _HAS_FILL)
    )


def _scan_records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the records that xlrd does not expose."""
    offset = 0
    while offset + 4 <= len(stream):
        record_type, size = struct.unpack_from("<HH", stream, offset)
        if record_type in (
            _HEADER,
            _FOOTER,
            _PASSWORD,
            _OBJECT,
            _CONDITIONAL_FORMAT,
            _CONDITIONAL_RANGE,
            _SUBSTREAM_START,
        ):
            yield record_type, stream[offset + 4 : offset + 4 + size]
        offset += 4 + size
