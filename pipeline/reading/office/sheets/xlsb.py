"""XLSB through anydoc. Records ([MS-XLSB]) are scanned for the formatting that anydoc does not report."""

import struct
from collections.abc import Iterator

from pipeline.domain.documents import Reading
from pipeline.reading import gaps
from pipeline.reading.accounting import check_runs
from pipeline.reading.colors import BLACK, WHITE, Color, is_same_color
from pipeline.reading.contents import Contents
from pipeline.reading.notes import HIDDEN, STRUCK
from pipeline.reading.office.converted import DocumentConverter, parse_document
from pipeline.reading.office.package import Package
from pipeline.reading.office.sheets.xls import extract_strings
from pipeline.reading.splitting import to_passages

_ROW, _BLANK_CELL, _SHARED_STRING, _FONT, _FILL, _STYLE, _COLUMN, _SHEET, _CELL_STYLES = (
    0,
    1,
    19,
    43,
    45,
    47,
    60,
    156,
    617,
)
_VALUE_CELLS = {*range(2, 12), 62}
_HIDDEN_FLAGS = {_ROW: (11, 0x10), _COLUMN: (16, 0x01), _SHEET: (0, 0x03)}  # the byte offset and mask of each flag
_STRUCK_FLAG = 0x08


def read_xlsb(package: Package, main: str) -> Contents:
    exclusion_notes, has_special_fonts = _parse_styles(
        b"".join(map(package.read, package.get_linked_parts(main, "styles")))
    )
    notes, unread_features = set(), set()
    rewritten = {}
    for part in (main, *package.get_linked_parts(main, "worksheet", "sharedStrings")):
        data = bytearray(package.read(part))
        for offset, record_type, content in _scan_records(bytes(data)):
            if (
                record_type in _HIDDEN_FLAGS
                and len(content) > (flag := _HIDDEN_FLAGS[record_type])[0]
                and content[flag[0]] & flag[1]
            ):
                unread_features.add("hidden cells")
            elif record_type in _VALUE_CELLS and (note := exclusion_notes.get(int.from_bytes(content[4:7], "little"))):
                data[offset] = _BLANK_CELL
                notes.add(note)
            elif record_type == _SHARED_STRING and content[0] & 1 and has_special_fonts:
                unread_features.add("struck-out or raised words inside a cell")
        if package.get_linked_parts(part, "comments", "drawing", "vmlDrawing"):
            unread_features.add("comments, shapes and controls")
        rewritten[part] = bytes(data)
    workbook = package.repack(rewritten, package.list_parts())
    blocks = list(DocumentConverter(parse_document(workbook)).convert_blocks())
    unread = tuple(
        gaps.create_unsupported_gap(f"The XLSB reader does not handle its {feature}.", "Save it as XLSX.")
        for feature in sorted(unread_features)
    )
    all_gaps = unread or check_runs(extract_strings(workbook), (block.text for block in blocks))
    return Contents(Reading(passages=to_passages(blocks), gaps=all_gaps, notes=tuple(sorted(notes))))


def _parse_styles(data: bytes) -> tuple[dict[int, str], bool]:
    """Return the note for each cell style that hides its text, and whether a font is struck out or raised."""
    fonts: list[bytes] = []
    fills: list[Color | None] = []
    notes: list[str | None] = []
    for _, record_type, content in _scan_records(data):
        if record_type == _FONT:
            fonts.append(content)
        elif record_type == _FILL:
            fills.append({0: WHITE, 1: _parse_color(content[4:12])}.get(content[0]))
        elif record_type == _CELL_STYLES:
            notes.clear()  # the styles before it are named styles
        elif record_type == _STYLE:
            font_index, fill_index = struct.unpack_from("<HH", content, 4)
            font, fill = next(iter(fonts[font_index:]), bytes(20)), next(iter(fills[fill_index:]), WHITE)
            notes.append(
                STRUCK if font[2] & _STRUCK_FLAG else HIDDEN if is_same_color(_parse_color(font[12:20]), fill) else None
            )
    return {index: note for index, note in enumerate(notes) if note}, any(
        font[2] & _STRUCK_FLAG or font[6] for font in fonts
    )


def _parse_color(data: bytes) -> Color | None:
    color_type, has_rgb = data[0] >> 1, data[0] & 1
    if color_type == 0:
        return BLACK
    return tuple(data[4:7]) if has_rgb and data[2:4] == b"\0\0" else None  # None with a tint


def _scan_records(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yield each record's offset, type and content."""
    offset = 0
    while offset < len(data):
        record_type, size_offset = _parse_varint(data, offset)
        size, start = _parse_varint(data, size_offset)
        yield offset, record_type, data[start : start + size]
        offset = start + size


def _parse_varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for index in range(4):
        value |= (data[offset + index] & 0x7F) << 7 * index
        if data[offset + index] < 0x80:
            break
    return value, offset + index + 1
