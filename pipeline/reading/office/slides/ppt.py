"""PPT: each slide is a page, with its speaker notes and comments. anydoc supplies images and the independent text."""

import struct
from collections.abc import Iterator

from olefile import OleFileIO

from pipeline.domain.documents import Reading
from pipeline.reading import gaps, limits
from pipeline.reading.accounting import find_unaccounted_text
from pipeline.reading.colors import TRANSPARENT, Color
from pipeline.reading.contents import Contents
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.marking import mark_blocks_and_headers
from pipeline.reading.notes import HIDDEN_SLIDES
from pipeline.reading.office.converted import DocumentConverter, create_comment_block, extract_images, parse_document
from pipeline.reading.office.records import Record
from pipeline.reading.office.slides.order import Box
from pipeline.reading.office.slides.ppt_records import load_live_records
from pipeline.reading.office.slides.ppt_shapes import (
    GROUP,
    SHAPE,
    TEXT_HEADER,
    ShapeReader,
    SlideContext,
    get_box,
    get_fill,
)
from pipeline.reading.splitting import Block, section_name, to_passages

_DOCUMENT_ATOM, _SLIDE_ATOM, _SLIDE_PERSIST, _SLIDE_SHOW_INFO, _SLIDE_LIST = 1001, 1007, 1011, 1017, 4080
_COLOR_SCHEME, _FONT, _STRING, _DRAWING, _BINARY_TAG, _COMMENT = 2032, 4023, 4026, 0xF002, 5003, 12000
_SLIDES, _MASTERS, _NOTES = range(3)
_FOLLOWS_MASTER_OBJECTS, _FOLLOWS_MASTER_SCHEME, _FOLLOWS_MASTER_BACKGROUND, _IS_HIDDEN = 1, 2, 4, 4

type _Page = tuple[Record, list[list[Record]]]  # its container, and the text records of its placeholders


def read_ppt(data: bytes, ole: OleFileIO) -> Contents:
    converted = parse_document(data)
    reader = _PresentationReader(*(ole.openstream(name).read() for name in ("PowerPoint Document", "Current User")))
    slides = list(reader.pages[_SLIDES].values())
    if len(slides) > limits.PAGES:
        raise UnreadableError(gaps.too_many_pages(len(slides), "slides"))
    blocks = [block for number, slide in enumerate(slides, 1) for block in reader.read_slide(slide, number)]
    source_runs = [block.text for block in DocumentConverter(converted).convert_blocks() if not block.columns]
    gap = find_unaccounted_text(source_runs, [*(block.text for block in blocks), *reader.excluded_texts])
    reading = Reading(
        passages=to_passages(blocks),
        gaps=(gap,) if gap else (),
        notes=tuple(sorted(reader.notes)),
        pages_total=len(slides),
        pages_read=len(slides),
    )
    return Contents(reading, extract_images(converted))


class _PresentationReader:
    def __init__(self, stream: bytes, current_user: bytes) -> None:
        self.notes: set[str] = set()
        self.excluded_texts: list[str] = []
        document, records = load_live_records(stream, current_user)
        self.pages: dict[int, dict[int, _Page]] = {_SLIDES: {}, _MASTERS: {}, _NOTES: {}}  # by list, then by id
        for slide_list in document.find_descendants(_SLIDE_LIST):
            texts: list[list[Record]] = []
            for record in slide_list.iterate_children():
                if record.type == _SLIDE_PERSIST:
                    persist_id, page_id = struct.unpack_from("<I8xI", record.data)
                    self.pages[slide_list.instance][page_id] = (records[persist_id], texts := [])
                elif record.type == TEXT_HEADER:
                    texts.append([record])
                elif texts:
                    texts[-1].append(record)
        self._box = Box(0, 0, *struct.unpack_from("<ii", next(document.find_descendants(_DOCUMENT_ATOM)).data))
        self._fonts = [_decode_string(font.data[:64]) for font in document.find_descendants(_FONT)]
        self._master_texts: set[tuple[int, str]] = set()

    def read_slide(self, page: _Page, number: int) -> Iterator[Block]:
        slide, outline_texts = page
        master_id, notes_id, flags = struct.unpack_from("<IIH", next(slide.find_descendants(_SLIDE_ATOM)).data, 12)
        master, _ = self.pages[_MASTERS].get(master_id, page)
        show_info = slide.find_child(_SLIDE_SHOW_INFO)
        is_hidden = bool(show_info and show_info.data[10] & _IS_HIDDEN)
        scheme = _parse_scheme(master if flags & _FOLLOWS_MASTER_SCHEME else slide)
        drawings = (master if flags & _FOLLOWS_MASTER_BACKGROUND else slide).find_descendants(_DRAWING)
        background = next(
            (get_fill(shape, scheme) for drawing in drawings if (shape := drawing.find_child(SHAPE))), None
        )
        shapes = [
            shape
            for root in (master, slide)
            for group in root.find_descendants(GROUP)
            for shape in group.iterate_children()
        ]
        painted_boxes = [box for shape in shapes if get_fill(shape, scheme) != TRANSPARENT and (box := get_box(shape))]
        context = SlideContext(self._box, self._fonts, scheme, background, outline_texts, painted_boxes)
        blocks = sorted(self._extract_shapes(slide, context), key=lambda block: block.kind != "heading")
        if flags & _FOLLOWS_MASTER_OBJECTS and master is not slide:
            for block in self._extract_shapes(master, context._replace(is_master=True)):
                blocks += [block] * ((master_id, block.text) not in self._master_texts)
                self._master_texts.add((master_id, block.text))
        name = f"Slide {number}{' (hidden)' * is_hidden}"
        title = " ".join(block.text for block in blocks if block.kind == "heading")
        blocks = [block._replace(section=section_name(f"{name}: {title}" if title else name)) for block in blocks]
        if notes_page := self.pages[_NOTES].get(notes_id):
            notes_context = SlideContext(Box(-1e9, -1e9, 1e9, 1e9), self._fonts, (), None, notes_page[1], ())
            notes = self._extract_shapes(notes_page[0], notes_context)
            blocks += [block._replace(section=f"{name}: speaker notes") for block in notes]
        blocks += [block._replace(section=f"{name}: comments") for block in _extract_comments(slide)]
        numbered_blocks = (block._replace(page=number) for block in blocks)
        self.notes.update([HIDDEN_SLIDES] * is_hidden)
        return mark_blocks_and_headers(numbered_blocks, "[hidden slide]") if is_hidden else numbered_blocks

    def _extract_shapes(self, page: Record, context: SlideContext) -> list[Block]:
        reader = ShapeReader(context)
        blocks = [
            block for group in page.find_descendants(GROUP) for block in reader.extract_group(group, is_root=True)
        ]
        self.notes |= reader.notes
        self.excluded_texts += reader.excluded_texts
        return blocks


def _parse_scheme(page: Record) -> list[Color]:
    schemes = (record for record in page.find_descendants(_COLOR_SCHEME) if record.instance == 1)
    return [color for scheme in schemes for color in struct.iter_unpack("<3Bx", scheme.data)]


def _extract_comments(slide: Record) -> Iterator[Block]:
    for tag in slide.find_descendants(_BINARY_TAG):
        for comment in (record for record in tag.iterate_children() if record.type == _COMMENT):
            strings = {record.instance: _decode_string(record.data) for record in comment.find_descendants(_STRING)}
            yield create_comment_block(strings.get(0, ""), strings.get(1, ""))


def _decode_string(data: memoryview) -> str:
    return bytes(data).decode("utf-16-le", "replace").partition("\0")[0]
