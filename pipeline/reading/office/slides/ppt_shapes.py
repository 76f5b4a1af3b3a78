"""The text of the shapes and tables on a PowerPoint 97-2003 slide."""

import re
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.reading.colors import TRANSPARENT, Color, is_same_color
from pipeline.reading.grids import Cell, build_grid_blocks
from pipeline.reading.inline import UNCERTAIN, create_block, mark_script
from pipeline.reading.notes import HIDDEN
from pipeline.reading.office.records import Record, extract_word_art, parse_shape_properties
from pipeline.reading.office.slides import ppt_records
from pipeline.reading.office.slides.order import Box, order_blocks
from pipeline.reading.office.slides.ppt_records import FormatRun, parse_format_runs
from pipeline.reading.splitting import Block
from pipeline.reading.symbols import decode_symbols

TEXT_HEADER, _UTF16_TEXT, _LATIN1_TEXT, _TEXT_FORMAT, _OUTLINE_REFERENCE, _PLACEHOLDER = (
    3999,
    4000,
    4008,
    4001,
    3998,
    3011,
)
GROUP, SHAPE, _TEXT_BOX, _CHILD_ANCHOR, _ANCHOR = 0xF003, 0xF004, 0xF00D, 0xF00F, 0xF010
_FILL_TYPE, _FILL_COLOR, _FILL_FLAGS, _PICTURE, _TABLE_FLAGS, _GROUP_FLAGS = 0x180, 0x181, 0x1BF, 0x104, 0x39F, 0x3BF
_FIELDS = (4056, 4087, 4088, 4089, 4090, 4117)  # slide number, dates, header and footer
_TITLE_TYPES, _BULLETED_TYPES = (0, 6), (1, 7, 8)
_NUMBERING_ATOM = struct.pack("<HH", 0, 4012)
_HAS_AUTOMATIC_NUMBER = re.compile(
    rb"(?:\x80[\x02\x03]..|\x00[\x02\x03])\x01\x00", re.DOTALL
)  # its mask bit, then true


class SlideContext(NamedTuple):
    box: Box
    fonts: Sequence[str]
    scheme: Sequence[Color]
    background: Color | None
    outline_texts: Sequence[list[Record]]  # the text records of each placeholder, stored outside the slide
    painted_boxes: Sequence[Box]
    is_master: bool = False


class ShapeReader:
    """`excluded_texts` collects the text that is omitted, and `notes` the reasons."""

    def __init__(self, context: SlideContext) -> None:
        self.notes: set[str] = set()
        self.excluded_texts: list[str] = []
        self._context = context

    def extract_group(self, group: Record, *, is_root: bool = False) -> list[Block]:
        header, *children = group.iterate_children()
        boxes = [get_box(child) for child in children]
        blocks = [
            self.extract_group(child) if child.type == GROUP else self._extract_shape(child) for child in children
        ]
        for index, (child, box) in enumerate(zip(children, boxes, strict=True)):
            is_hidden = parse_shape_properties(_get_header(child)).get(_GROUP_FLAGS, 0) & 0x20002 == 0x20002
            if is_hidden or (is_root and box and not box.intersects(self._context.box)):
                self._exclude(" ".join(block.text for block in blocks[index]))
                blocks[index] = []
        if parse_shape_properties(header).get(_TABLE_FLAGS, 0) & 1:
            return list(_build_table(boxes, blocks))
        return list(order_blocks(boxes, blocks))

    def _extract_shape(self, shape: Record) -> list[Block]:
        text_box = shape.find_child(_TEXT_BOX)
        if word_art := [Block(text) for text in extract_word_art(shape) if text.strip()]:
            return word_art
        if text_box is None or (self._context.is_master and any(shape.find_descendants(_PLACEHOLDER))):
            return []
        records = list(text_box.iterate_children())
        if reference := text_box.find_child(_OUTLINE_REFERENCE):
            records = next(iter(self._context.outline_texts[int.from_bytes(reference.data, "little") :]), [])
        by_type = {record.type: record.data for record in records}
        text = bytes(by_type.get(_LATIN1_TEXT, b"")).decode("latin-1") or bytes(by_type.get(_UTF16_TEXT, b"")).decode(
            "utf-16-le", "replace"
        )
        text_type = int.from_bytes(by_type.get(TEXT_HEADER, b""), "little")
        if self._context.is_master and text_type != 4:  # anything but a text box is a prompt
            return []
        paragraph_runs, runs = parse_format_runs(by_type.get(_TEXT_FORMAT, memoryview(b"")), len(text))
        characters = list(text)
        for run in runs:
            characters[run.start : run.end] = self._format_run(text[run.start : run.end], run, shape)
        for position in (int.from_bytes(record.data[:4], "little") for record in records if record.type in _FIELDS):
            characters[position : position + 1] = [""] * (position < len(characters))
        blocks, start = [], 0
        for paragraph in text.split("\r"):
            flags = (
                run.fields[ppt_records.BULLET_FLAGS]
                for run in paragraph_runs
                if run.start <= start < run.end and run.mask & 1
            )
            is_bulleted = next(flags, text_type in _BULLETED_TYPES) & 1
            content = "".join(characters[start : start + len(paragraph)])
            if content.strip():
                bullet = ("•" + UNCERTAIN * _has_automatic_numbers(shape) + " ") * bool(is_bulleted)
                blocks.append(create_block(bullet + content, "heading" if text_type in _TITLE_TYPES else "paragraph"))
            start += len(paragraph) + 1
        return blocks

    def _format_run(self, text: str, run: FormatRun, shape: Record) -> list[str]:
        """Return the displayed text of each character."""
        context, fields = self._context, run.fields
        fill = get_fill(shape, context.scheme)
        box = get_box(shape) if shape.find_child(_ANCHOR) else None
        if fill == TRANSPARENT and box and not any(box.intersects(other) for other in context.painted_boxes):
            fill = context.background
        code = fields.get(ppt_records.COLOR, 0xFF << 24)
        color = _unpack_color(code) if code >> 24 == 0xFE else next(iter(context.scheme[code >> 24 :]), None)
        if is_same_color(color, fill or None):
            self._exclude(text)
            return [""] * len(text)
        font, symbol_font = (
            next(iter(context.fonts[fields.get(key, 0xFFFF) :]), "")
            for key in (ppt_records.FONT, ppt_records.SYMBOL_FONT)
        )
        characters = [
            decode_symbols(character, symbol_font or font if "\uf000" <= character <= "\uf0ff" else font)
            for character in text
        ]
        if "".join(characters) != text:
            self.excluded_texts.append(text)
        baseline = fields.get(ppt_records.BASELINE, 0)
        return (
            [mark_script(character, "sub" if baseline & 0x8000 else "super") for character in characters]
            if baseline
            else characters
        )

    def _exclude(self, text: str) -> None:
        self.excluded_texts.append(text)
        self.notes.update([HIDDEN] * any(map(str.isalnum, text)))


def get_box(record: Record) -> Box | None:
    header = _get_header(record)
    anchor = header.find_child(_CHILD_ANCHOR) or header.find_child(_ANCHOR)
    if anchor is None or len(anchor.data) not in (8, 16):
        return None
    first, second, right, bottom = struct.unpack("<4h" if len(anchor.data) == 8 else "<4i", anchor.data)
    return Box(first, second, right, bottom) if anchor.type == _CHILD_ANCHOR else Box(second, first, right, bottom)


def get_fill(record: Record, scheme: Sequence[Color]) -> Color | None:
    """Return `TRANSPARENT` for no fill, and None for a fill that is not one known color."""
    properties = parse_shape_properties(record)
    if record.type == GROUP or _PICTURE in properties:
        return None
    if properties.get(_FILL_FLAGS, 0x100000) & 0x100010 == 0x100000 and (
        _FILL_FLAGS in properties or _FILL_COLOR not in properties
    ):
        return TRANSPARENT
    code = properties.get(_FILL_COLOR, 0xFFFFFF)
    if properties.get(_FILL_TYPE, 0) or code >> 24 & 0x10:
        return None
    return next(iter(scheme[code & 0xFF :]), None) if code >> 24 & 0x08 else _unpack_color(code)


def _get_header(record: Record) -> Record:
    return (record.find_child(SHAPE) or record) if record.type == GROUP else record


def _unpack_color(code: int) -> Color:
    return tuple(code.to_bytes(4, "little")[:3])


def _has_automatic_numbers(shape: Record) -> bool:
    """Automatic numbers are stored in an extension record (StyleTextProp9Atom), and are not read."""
    _, _, atom = bytes(shape.data).partition(_NUMBERING_ATOM)
    content = atom[4 : 4 + int.from_bytes(atom[:4], "little")]
    return _HAS_AUTOMATIC_NUMBER.search(content) is not None


def _build_table(boxes: list[Box | None], blocks: list[list[Block]]) -> Iterator[Block]:
    """A table is a group of rectangles, and of lines for its borders."""
    cells = [
        (box, own)
        for box, own in zip(boxes, blocks, strict=True)
        if box and (own or min(box.right - box.left, box.bottom - box.top) > 1)
    ]
    tops, lefts = sorted({box.top for box, _ in cells}), sorted({box.left for box, _ in cells})
    grid = [[Cell()] * len(lefts) for _ in tops]
    for box, own in cells:
        span = sum(box.left <= left < box.right - 2 for left in lefts)
        for row, top in zip(grid, tops, strict=True):
            if top == box.top or box.top < top < box.bottom - 2:
                row[lefts.index(box.left)] = Cell(own, span, is_continuation=top > box.top)
    return build_grid_blocks(grid)
