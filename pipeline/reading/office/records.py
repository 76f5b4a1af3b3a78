"""The record tree in which PowerPoint 97-2003 stores slides, and all binary Office formats shapes ([MS-ODRAW])."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

HEADER_SIZE = 8
_PROPERTY_TABLE, _TERTIARY_PROPERTY_TABLE = 0xF00B, 0xF122
_PROPERTY_ID_MASK, _IS_COMPLEX, _WORD_ART_TEXT = 0x3FFF, 0x8000, 0xC0


class Record(NamedTuple):
    type: int
    instance: int
    is_container: bool
    data: memoryview

    def iterate_children(self) -> Iterator[Record]:
        offset = 0
        while offset + HEADER_SIZE <= len(self.data):
            yield (child := parse_record(self.data, offset))
            offset += HEADER_SIZE + len(child.data)

    def find_child(self, record_type: int) -> Record | None:
        return next((child for child in self.iterate_children() if child.type == record_type), None)

    def find_descendants(self, record_type: int) -> Iterator[Record]:
        for child in self.iterate_children():
            if child.type == record_type:
                yield child
            elif child.is_container:
                yield from child.find_descendants(record_type)


def parse_record(data: memoryview, offset: int) -> Record:
    version_and_instance, record_type, size = struct.unpack_from("<HHI", data, offset)
    content = data[offset + HEADER_SIZE : offset + HEADER_SIZE + size]
    return Record(record_type, version_and_instance >> 4, version_and_instance & 0xF == 0xF, content)


def parse_shape_properties(shape: Record) -> dict[int, int]:
    tables = (child for child in shape.iterate_children() if child.type in (_PROPERTY_TABLE, _TERTIARY_PROPERTY_TABLE))
    return {
        key & _PROPERTY_ID_MASK: value
        for table in tables
        for key, value in struct.iter_unpack("<HI", table.data[: 6 * table.instance])
    }


def extract_word_art(container: Record) -> Iterator[str]:
    """WordArt, which includes watermarks, stores its text as a shape property."""
    for table in container.find_descendants(_PROPERTY_TABLE):
        offset = 6 * table.instance  # the values of complex properties follow the table
        for key, size in struct.iter_unpack("<HI", table.data[:offset]):
            if key & _IS_COMPLEX:
                if key & _PROPERTY_ID_MASK == _WORD_ART_TEXT:
                    yield bytes(table.data[offset : offset + size]).decode("utf-16-le", "replace").rstrip("\0")
                offset += size
