"""Parses the text and formatting structures of a DOC file. Section numbers refer to [MS-DOC]."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from pipeline.reading.office.records import HEADER_SIZE, Record, extract_word_art, parse_record

type Properties = dict[int, bytes]  # the operand of each property modifier (sprm)

# Offsets of the FIB fields (2.5) that hold the position and size of a structure in the table stream.
STYLES, HEADER_RANGES, FONTS, LISTS, LIST_INSTANCES = 0xA2, 0xF2, 0x112, 0x2E2, 0x2EA
_CHARACTER_PAGES, _PARAGRAPH_PAGES, _PIECES, _DRAWINGS = 0xFA, 0x102, 0x1A2, 0x22A
_SHAPE_ANCHORS = (0x1DA, 0x1E2)  # of the body and of the page headers
_SHAPE_ANCHOR_SIZE = 30
_STORY_LENGTHS = 0x4C
_STORIES = ("main", "footnotes", "headers", "macros", "comments", "endnotes", "text_boxes", "header_text_boxes")
_PAGE_SIZE = 512
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)
_TABLE_DEFINITION, _CHARACTER_STYLE = 0xD608, 0x4A30
_NO_STYLE = 0xFFF


class Run(NamedTuple):
    position: int  # in characters
    offset: int  # in the WordDocument stream
    encoding: str
    text: str  # one character for each code unit
    properties: Properties  # of the characters and of their paragraph
    paragraph_index: int


class DocFile:
    def __init__(self, stream: bytes, table: bytes) -> None:
        self.stream, self.table = stream, table
        self.story_ranges: dict[str, range] = {}
        start = 0
        for name, length in zip(_STORIES, struct.unpack_from("<8I", stream, _STORY_LENGTHS), strict=True):
            self.story_ranges[name] = range(start, start := start + length)
        self._styles = list(self._parse_styles())
        self._paragraph_ends, self.paragraphs = self._parse_pages(_PARAGRAPH_PAGES)

    @cached_property
    def has_graphics(self) -> bool:
        """Whether it has a floating shape other than WordArt, which may be the background of text."""
        shape_count = sum(len(self.get_structure(offset)) // _SHAPE_ANCHOR_SIZE for offset in _SHAPE_ANCHORS)
        return shape_count > sum(1 for _, drawing in self.iterate_drawings() for _ in extract_word_art(drawing))

    def locate_structure(self, fib_offset: int) -> tuple[int, int]:
        start, size = struct.unpack_from("<II", self.stream, fib_offset)
        return start, start + size

    def get_structure(self, fib_offset: int) -> bytes:
        return self.table[slice(*self.locate_structure(fib_offset))]

    def list_fonts(self) -> list[str]:
        data, offset, names = self.get_structure(FONTS), 4, []
        while offset < len(data):
            end = offset + 1 + data[offset]
            names.append(data[offset + 40 : end].decode("utf-16-le", "ignore").partition("\0")[0])
            offset = end
        return names

    def iterate_drawings(self) -> Iterator[tuple[bool, Record]]:
        """Yield each drawing, and whether it belongs to the page headers (2.9.171)."""
        data = memoryview(self.get_structure(_DRAWINGS))
        offset = HEADER_SIZE + len(parse_record(data, 0).data) if data else 0
        while offset + 1 + HEADER_SIZE <= len(data):
            yield bool(data[offset]), (drawing := parse_record(data, offset + 1))
            offset += 1 + HEADER_SIZE + len(drawing.data)

    def iterate_runs(self) -> Iterator[Run]:
        """Yield the text in character order, split wherever its formatting changes."""
        run_ends, run_properties = self._parse_pages(_CHARACTER_PAGES)
        for position, offset, end, width in self._parse_pieces():
            while offset < end:
                run_index, paragraph_index = bisect_right(run_ends, offset), bisect_right(self._paragraph_ends, offset)
                stop = min(
                    *run_ends[run_index : run_index + 1],
                    *self._paragraph_ends[paragraph_index : paragraph_index + 1],
                    end,
                    len(self.stream),
                )
                direct = run_properties[run_index] if run_index < len(run_ends) else {}
                inherited = self.paragraphs[paragraph_index] if paragraph_index < len(self.paragraphs) else {}
                if _CHARACTER_STYLE in direct:
                    inherited = inherited | self._resolve_style(int.from_bytes(direct[_CHARACTER_STYLE], "little"))
                encoding = "cp1252" if width == 1 else "utf-16-le"
                data = self.stream[offset:stop]
                text = (
                    data.decode(encoding, "replace")
                    if width == 1
                    else "".join(chr(unit) for (unit,) in struct.iter_unpack("<H", data))
                )
                yield Run(position, offset, encoding, text, _merge_properties(inherited, direct), paragraph_index)
                position, offset = position + len(text), stop

    def _parse_pieces(self) -> Iterator[tuple[int, int, int, int]]:
        """Yield each piece's character position, start and end offset, and bytes per character (2.9.38)."""
        data, offset = self.get_structure(_PIECES), 0
        while data[offset] == 1:
            offset += 3 + struct.unpack_from("<H", data, offset + 1)[0]
        count = (struct.unpack_from("<I", data, offset + 1)[0] - 4) // 12
        positions = struct.unpack_from(f"<{count + 1}I", data, offset + 5)
        for index in range(count):
            (location,) = struct.unpack_from("<I", data, offset + 5 + 4 * (count + 1) + 8 * index + 2)
            width, start = (1, (location & 0x3FFFFFFF) // 2) if location & 0x40000000 else (2, location)
            end = min(start + width * (positions[index + 1] - positions[index]), len(self.stream))
            yield positions[index], start, end, width

    def _parse_pages(self, fib_offset: int) -> tuple[list[int], list[Properties]]:
        """Return the end offset and properties of each run (2.9.33) or paragraph (2.9.174)."""
        data = self.get_structure(fib_offset)
        page_count = len(data) // 8
        ends: list[int] = []
        all_properties = []
        for page_number in struct.unpack_from(f"<{page_count}I", data, len(data) - 4 * page_count):
            page = self._get_page(page_number)
            count = page[-1]
            ends += struct.unpack_from(f"<{count}I", page, 4)
            for index in range(count):
                is_paragraph = fib_offset == _PARAGRAPH_PAGES
                start = 2 * page[4 * (count + 1) + index * (13 if is_paragraph else 1)]
                if not is_paragraph:
                    all_properties.append(_parse_properties(page[start + 1 : start + 1 + page[start]]) if start else {})
                    continue
                start, size = (start + 1, 2 * page[start] - 1) if page[start] else (start + 2, 2 * page[start + 1])
                record = page[start : start + size] if start > 2 else b""
                all_properties.append(
                    self._resolve_style(int.from_bytes(record[:2], "little")) | _parse_properties(record[2:])
                )
        return ends, all_properties

    def _get_page(self, page_number: int) -> bytes:
        start = (page_number & 0x3FFFFF) * _PAGE_SIZE
        return self.stream[start : start + _PAGE_SIZE]

    def _parse_styles(self) -> Iterator[tuple[int, Properties]]:
        """Yield each style's parent index and own properties (2.9.271)."""
        data = self.get_structure(STYLES)
        header_size, count, base_size = struct.unpack_from("<3H", data)
        offset = 2 + header_size
        for _ in range(count):
            size = int.from_bytes(data[offset : offset + 2], "little")
            style, offset = data[offset + 2 : offset + 2 + size], offset + 2 + size + size % 2
            kind_and_parent = int.from_bytes(style[2:4], "little")
            kind = kind_and_parent & 0xF
            properties: Properties = {}
            start = base_size + 4 + 2 * int.from_bytes(style[base_size : base_size + 2], "little")
            for prefix_size in {1: (2, 0), 2: (0,)}.get(kind, ()):  # a paragraph group starts with a style index
                length = int.from_bytes(style[start : start + 2], "little")
                properties |= _parse_properties(style[start + 2 + prefix_size : start + 2 + length])
                start += 2 + length + length % 2
            yield kind_and_parent >> 4 if style else _NO_STYLE, properties

    def _resolve_style(self, index: int) -> Properties:
        properties: Properties = {}
        visited = set()
        while index < len(self._styles) and index not in visited:
            visited.add(index)
            index, own = self._styles[index]
            properties = own | properties
        return properties


def _merge_properties(inherited: Properties, direct: Properties) -> Properties:
    """For a toggle property, 0x80 keeps the style's value and 0x81 inverts it (2.9.327)."""
    merged = inherited | direct
    for sprm, operand in direct.items():
        if sprm >> 13 == 0 and operand in (b"\x80", b"\x81"):
            merged[sprm] = bytes([(inherited.get(sprm, b"\0")[0] ^ operand[0]) & 1])
    return merged


def _parse_properties(data: bytes) -> Properties:
    properties, offset = {}, 0
    while offset + 2 < len(data):
        (sprm,) = struct.unpack_from("<H", data, offset)
        offset += 2
        if not (size := _OPERAND_SIZES[sprm >> 13]):
            prefix_size = 2 if sprm == _TABLE_DEFINITION else 1
            size = int.from_bytes(data[offset : offset + prefix_size], "little") - (prefix_size - 1)
            offset += prefix_size
        properties[sprm] = data[offset : offset + size]
        offset += max(size, 0)
    return properties
