"""Interprets the property modifiers of a DOC file ([MS-DOC] 2.6)."""

import struct
from collections import defaultdict
from itertools import batched

from pipeline.reading.colors import BLACK, MIXED, WHITE, Color, is_same_color
from pipeline.reading.inline import Script
from pipeline.reading.notes import HIDDEN, STRUCK, TRACKED_CHANGES
from pipeline.reading.office.doc.structures import LIST_INSTANCES, LISTS, DocFile, Properties, Run

FONT, SYMBOL, LIST_INSTANCE = 0x4A4F, 0x6A09, 0x460B
_EXCLUSION_NOTES = {0x0800: TRACKED_CHANGES, 0x083C: HIDDEN, 0x0837: STRUCK, 0x2A53: STRUCK}
_SCRIPT, _COLOR, _INDEXED_COLOR, _HIGHLIGHT = 0x2A48, 0x6870, 0x2A42, 0x2A0C
_VERTICAL_OFFSET = 0x4845
_MIN_SCRIPT_OFFSET = 4  # half-points
_MAX_SCRIPT_LENGTH = 4  # a longer run is a shifted line
_SHADINGS = ((0xCA71, 0x4866), (0xC64D, 0x442D))  # of the run and of the paragraph: current, then Word 97
_IN_TABLE, _ROW_END, _EXTERNAL_PROPERTIES, _CELL_SHADINGS, _LIST_LEVEL = 0x2416, 0x2417, 0x6646, 0xD612, 0x260A
_LEGACY_CELL_SHADINGS = 0xD609
_INDEXED_COLORS = "000000 0000FF 00FFFF 00FF00 FF00FF FF0000 FFFF00 FFFFFF 000080 008080 008000 800080 800000 808000"
_PALETTE = dict(enumerate((tuple(bytes.fromhex(code)) for code in f"{_INDEXED_COLORS} 808080 C0C0C0".split()), 1))
_SUPPORTED_NUMBER_FORMATS = {0, 1, 2, 3, 4, 23, 255}  # decimal, roman, letters, bullet and none
_SCRIPTS: dict[int, Script] = {1: "super", 2: "sub"}


def get_operand(properties: Properties, sprm: int) -> int:
    return int.from_bytes(properties.get(sprm, b""), "little")


def get_script(run: Run) -> Script | None:
    offset = int.from_bytes(run.properties.get(_VERTICAL_OFFSET, b""), "little", signed=True)
    if abs(offset) >= _MIN_SCRIPT_OFFSET and len(run.text) <= _MAX_SCRIPT_LENGTH:
        return "super" if offset > 0 else "sub"
    return _SCRIPTS.get(get_operand(run.properties, _SCRIPT))


def classify_run(run: Run, file: DocFile) -> tuple[str | None, bool]:
    """Return the note that says why the run is omitted, if it is, and whether its visibility is uncertain."""
    properties = run.properties
    if note := next((note for sprm, note in _EXCLUSION_NOTES.items() if get_operand(properties, sprm) & 1), None):
        return note, False
    highlight = _PALETTE.get(get_operand(properties, _HIGHLIGHT))
    color = (
        _parse_color(properties[_COLOR])
        if _COLOR in properties
        else _PALETTE.get(get_operand(properties, _INDEXED_COLOR))
    )
    if not (color := color or (highlight and BLACK)):
        return None, False
    fill = highlight or _get_shading(properties)
    fills = [fill] if fill else _get_row_fills(run, file)
    matches = [is_same_color(color, candidate or WHITE) for candidate in fills]
    is_certain = all(matches) and (all(fills) or not file.has_graphics)
    return (HIDDEN, False) if is_certain else (None, any(matches))


def has_unreliable_numbering(file: DocFile, runs: list[Run]) -> bool:
    """Whether it uses numbering that anydoc computes differently from Word (2.9.147 to 2.9.150)."""
    used_levels: dict[int, set[int]] = defaultdict(set)
    for run in runs:
        if instance := get_operand(run.properties, LIST_INSTANCE):
            used_levels[instance - 1].add(get_operand(run.properties, _LIST_LEVEL))
    if not used_levels or not file.get_structure(LISTS):
        return False
    instances, number_formats = file.get_structure(LIST_INSTANCES), _parse_number_formats(file)
    used_list_ids = set()
    for index, levels in sorted(used_levels.items()):
        if index >= int.from_bytes(instances[:4], "little"):
            continue
        list_id, override_count = struct.unpack_from("<I8xB", instances, 4 + 16 * index)
        formats = {code for level, code in enumerate(number_formats.get(list_id, ())) if level in levels}
        is_shared_counter = list_id in used_list_ids and (not override_count or 0 not in levels)
        if not formats <= _SUPPORTED_NUMBER_FORMATS or (is_shared_counter and formats - {23, 255}):
            return True
        used_list_ids.add(list_id)
    return False


def _parse_number_formats(file: DocFile) -> dict[int, list[int]]:
    """Return the number format of each level, by list id. The levels follow the list table."""
    start, _ = file.locate_structure(LISTS)
    (count,) = struct.unpack_from("<H", file.table, start)
    offset = start + 2 + 28 * count
    formats: dict[int, list[int]] = {}
    for index in range(count):
        list_id, flags = struct.unpack_from("<I22xB", file.table, start + 2 + 28 * index)
        for _ in range(1 if flags & 1 else 9):
            number_format, character_size, paragraph_size = struct.unpack_from("<4xB19xBB", file.table, offset)
            offset += 28 + character_size + paragraph_size
            offset += 2 + 2 * struct.unpack_from("<H", file.table, offset)[0]
            formats.setdefault(list_id, []).append(number_format)
    return formats


def _get_shading(properties: Properties) -> Color | None:
    for current, legacy in _SHADINGS:
        if current in properties:
            fill = _parse_shading(properties[current])
        else:
            code = get_operand(properties, legacy)
            fill = {0: _PALETTE.get(code >> 5 & 31), 1: _PALETTE.get(code & 31, BLACK), 63: None}.get(code >> 10, MIXED)
        if fill:
            return fill
    return None


def _get_row_fills(run: Run, file: DocFile) -> list[Color | None]:
    """Return the fills of the cells in the run's row, which the mark that ends the row stores."""
    if not get_operand(run.properties, _IN_TABLE):
        return [None]
    for index in range(run.paragraph_index, len(file.paragraphs)):
        row = file.paragraphs[index]
        if _EXTERNAL_PROPERTIES in row:
            break
        if get_operand(row, _ROW_END):
            entries = batched(row.get(_CELL_SHADINGS, b""), 10, strict=False)
            fills = [_parse_shading(bytes(entry)) for entry in entries]
            return fills or ([MIXED, None] if _LEGACY_CELL_SHADINGS in row else [None])
    return [MIXED]


def _parse_shading(data: bytes) -> Color | None:
    pattern = int.from_bytes(data[8:10], "little")
    return {0: _parse_color(data[4:8]), 1: _parse_color(data[:4]) or BLACK, 0xFFFF: None}.get(pattern, MIXED)


def _parse_color(data: bytes) -> Color | None:
    return tuple(data[:3]) if data[3:] == b"\0" else None  # otherwise it is automatic
