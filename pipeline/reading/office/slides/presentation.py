"""PPTX: each slide is a page, with its speaker notes and comments."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cache, partial
from itertools import chain

from pipeline.domain.documents import Reading, ReadingGap
from pipeline.reading import gaps, limits
from pipeline.reading.accounting import check_runs
from pipeline.reading.contents import Attachment, Contents
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.marking import mark_blocks_and_headers
from pipeline.reading.notes import HIDDEN_SLIDES
from pipeline.reading.office.drawing import DrawingReader, rewrite_drawing
from pipeline.reading.office.package import Element, Package, get_link_ids, get_tag, remove_element
from pipeline.reading.office.slides.inheritance import SlideTemplate, find_placeholder
from pipeline.reading.office.slides.order import Box, order_blocks
from pipeline.reading.office.slides.visibility import remove_invisible_text
from pipeline.reading.splitting import Block, one_line, section_name, to_passages

_FALSE = ("0", "false")


def read_slides(package: Package, main: str) -> Contents:
    presentation, links = package.parse_xml(main), package.get_links(main)
    parts = [links[get_link_ids(entry)[0]].part for entry in presentation.iterfind("{*}sldIdLst/{*}sldId")]
    if len(parts) > limits.PAGES:
        raise UnreadableError(gaps.too_many_pages(len(parts), "slides"))
    size = presentation.find("{*}sldSz")
    width, height = (float("inf") if size is None else float(size.get(name)) for name in ("cx", "cy"))
    reader = _SlideReader(package, Box(0, 0, width, height))
    blocks = [block for number, part in enumerate(parts, 1) for block in reader.read_slide(part, number)]
    reading = Reading(
        passages=to_passages(blocks),
        notes=tuple(sorted(reader.notes)),
        gaps=tuple(dict.fromkeys(reader.gaps)),
        pages_total=len(parts),
        pages_read=len(parts) - len({page for gap in reader.gaps for page in gap.pages}),
    )
    return Contents(reading, chain.from_iterable(reader.attachments))


class _SlideReader:
    def __init__(self, package: Package, slide_box: Box) -> None:
        self.notes: set[str] = set()
        self.gaps: list[ReadingGap] = []
        self.attachments: list[Iterator[Attachment]] = []
        self._package = package
        self._slide_box = slide_box
        self._load_template = cache(partial(SlideTemplate, package))
        self._master_texts: set[str] = set()

    def read_slide(self, part: str, number: int) -> Iterator[Block]:
        package = self._package
        slide = package.parse_xml(part)
        template = self._load_template(next(iter(package.get_linked_parts(part, "slideLayout")), None))
        is_hidden = slide.get("show") in _FALSE
        name = f"Slide {number}{' (hidden)' * is_hidden}"
        templates = _copy_displayed_templates(slide, template)
        for root in (*templates, slide):
            self.notes |= rewrite_drawing(root)
        self.notes |= remove_invisible_text(slide, templates, template, self._slide_box)
        source_runs = list(package.collect_text_runs(part, slide))
        self.attachments.append(package.extract_embedded(part, slide, name.lower()))
        drawing_reader = DrawingReader(package, package.get_links(part), template.get_list_styles)
        title = _extract_title(slide, drawing_reader)
        section = section_name(f"{name}: {title.text}" if title.text else name)
        blocks = [title, *_extract_ordered_blocks(slide.find("{*}cSld/{*}spTree"), drawing_reader, template)]
        for root in templates:
            blocks += self._extract_template_blocks(root, template, is_hidden=is_hidden)
        blocks = [*(block._replace(section=section) for block in blocks), *self._extract_annotations(part, name)]
        self.gaps += [
            *check_runs(source_runs, (block.text for block in blocks), (number,)),
            *package.check_controls(part),
        ]
        numbered_blocks = (block._replace(page=number) for block in blocks)
        if is_hidden:
            self.notes.add(HIDDEN_SLIDES)
        return mark_blocks_and_headers(numbered_blocks, "[hidden slide]") if is_hidden else numbered_blocks

    def _extract_template_blocks(self, root: Element, template: SlideTemplate, *, is_hidden: bool) -> list[Block]:
        """A layout's text qualifies each slide that uses it. A master's applies to the deck, and is read once."""
        tree = root.find("{*}cSld/{*}spTree")
        blocks = list(_extract_ordered_blocks(tree, DrawingReader(self._package, {}), template))
        if get_tag(root) == "sldMaster":
            blocks = [block for block in blocks if block.text not in self._master_texts]
            self._master_texts.update(block.text for block in blocks if not is_hidden)
        return blocks

    def _extract_annotations(self, part: str, name: str) -> Iterator[Block]:
        for notes_part in self._package.get_linked_parts(part, "notesSlide"):
            root = self._package.parse_xml(notes_part)
            self.notes |= rewrite_drawing(root)
            for block in DrawingReader(self._package, {}).extract_blocks(root):
                yield block._replace(section=f"{name}: speaker notes")
        for comments_part in self._package.get_linked_parts(part, "comments"):
            for comment in self._package.parse_xml(comments_part):
                text = " ".join(piece.text or "" for piece in comment.iter("{*}text", "{*}t"))
                yield Block(f"Comment: {text}", "row", section=f"{name}: comments")


def _copy_displayed_templates(slide: Element, template: SlideTemplate) -> list[Element]:
    """Return copies of the master and layout with only the shapes that appear on the slide, from back to front."""
    copies: list[Element] = []
    for root, child in ((template.layout, slide), (template.master, template.layout)):
        if root is None or child is None or child.get("showMasterSp") in _FALSE:
            break
        copies.insert(0, deepcopy(root))
        for placeholder in list(copies[0].iter("{*}ph")):
            remove_element(placeholder.getparent().getparent().getparent())
        for field in copies[0].findall(".//{*}fld"):
            remove_element(field)
    return copies


def _extract_title(slide: Element, reader: DrawingReader) -> Block:
    """Remove the title from `slide` and return it, since it comes first wherever it is positioned."""
    for shape in list(slide.iter("{*}sp")):
        if (placeholder := find_placeholder(shape)) is not None and placeholder.get("type") in ("title", "ctrTitle"):
            blocks = list(reader.extract_blocks([shape]))
            if text := one_line(" ".join(block.text for block in blocks)):
                remove_element(shape)
                return Block(text, "heading", layout_uncertain=any(block.layout_uncertain for block in blocks))
    return Block("", "heading")


def _extract_ordered_blocks(group: Element | None, reader: DrawingReader, template: SlideTemplate) -> Iterator[Block]:
    shapes = [] if group is None else list(group)
    blocks = [
        list(
            _extract_ordered_blocks(shape, reader, template)
            if get_tag(shape) == "grpSp"
            else reader.extract_blocks([shape])
        )
        for shape in shapes
    ]
    boxes = [template.get_box(next(iter(shape.iterfind("{*}Choice/*")), shape)) for shape in shapes]
    return order_blocks(boxes, blocks)
