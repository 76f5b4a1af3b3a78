"""The edit history and text formatting of a PowerPoint 97-2003 file ([MS-PPT])."""

import struct
from typing import NamedTuple

from pipeline.reading.office.records import HEADER_SIZE, Record, parse_record

# The mask bits that make a field present, and its size, in stored order (2.9.18 and 2.9.14). Size 0 is the tab list.
_PARAGRAPH_FIELDS = (
    *((0xF, 2), (0x80, 2), (0x10, 2), (0x40, 2), (0x20, 4), (0x800, 2), (0x1000, 2), (0x2000, 2), (0x4000, 2)),
    *((0x100, 2), (0x400, 2), (0x8000, 2), (0x100000, 0), (0x10000, 2), (0xE0000, 2), (0x200000, 2)),
)
FONT, SYMBOL_FONT, COLOR, BASELINE, BULLET_FLAGS = 0x10000, 0x800000, 0x40000, 0x80000, 0xF
_CHARACTER_FIELDS = (
    (0xFFFF, 2),
    (FONT, 2),
    (0x200000, 2),
    (0x400000, 2),
    (SYMBOL_FONT, 2),
    (0x20000, 2),
    (COLOR, 4),
    (BASELINE, 2),
)


class FormatRun(NamedTuple):
    start: int
    end: int
    mask: int
    fields: dict[int, int]  # by mask bits


def load_live_records(stream: bytes, current_user: bytes) -> tuple[Record, dict[int, Record]]:
    """Return the document record, and all current records by persist id. The stream also holds superseded ones."""
    data = memoryview(stream)
    (edit_offset,) = struct.unpack_from("<I", current_user, 16)
    (document_id,) = struct.unpack_from("<I", parse_record(data, edit_offset).data, 16)
    offsets: dict[int, int] = {}
    while edit_offset:
        previous_offset, directory_offset = struct.unpack_from("<II", parse_record(data, edit_offset).data, 8)
        entries = (value for (value,) in struct.iter_unpack("<I", parse_record(data, directory_offset).data))
        for header in entries:
            for index in range(header >> 20):
                offsets.setdefault((header & 0xFFFFF) + index, next(entries, 0))
        edit_offset = previous_offset if previous_offset < edit_offset else 0
    records = {
        persist_id: parse_record(data, offset)
        for persist_id, offset in offsets.items()
        if offset + HEADER_SIZE <= len(data)
    }
    return records[document_id], records


def parse_format_runs(data: memoryview, text_length: int) -> tuple[list[FormatRun], list[FormatRun]]:
    """Return the paragraph runs and the character runs of a StyleTextPropAtom."""
    offset = 0
    results: list[list[FormatRun]] = []
    for header, layout in (("<I2xI", _PARAGRAPH_FIELDS), ("<II", _CHARACTER_FIELDS)):
        results.append(runs := [])
        position = 0
        while position <= text_length and offset + struct.calcsize(header) <= len(data):
            count, mask = struct.unpack_from(header, data, offset)
            offset += struct.calcsize(header)
            fields = {}
            for bits, size in (field for field in layout if mask & field[0]):
                fields[bits] = int.from_bytes(data[offset : offset + (size or 2)], "little")
                offset += size or 2 + 4 * fields[bits]
            runs.append(FormatRun(position, position := position + count, mask, fields))
    return results[0], results[1]
