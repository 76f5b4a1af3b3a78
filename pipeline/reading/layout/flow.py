"""Joins the paragraphs and rows of all pages into blocks, and identifies headings and footnotes."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pipeline.reading.layout.geometry import PageLayout, Span, ends_sentence
from pipeline.reading.layout.headers_and_footers import remove_headers_and_footers, remove_repeated_legends
from pipeline.reading.layout.hyphens import LineJoiner
from pipeline.reading.layout.overlay_text import remove_overlay_text
from pipeline.reading.layout.regions import Paragraph, segment_page
from pipeline.reading.layout.row_blocks import RowFormatter
from pipeline.reading.layout.tables import Row
from pipeline.reading.splitting import HEADING, LIST_MARKER, MAX_PLAIN_HEADING_WORD_COUNT, PLAIN_HEADING, Block

_MAX_HEADING_CHARACTERS = 120
_ANSWER = re.compile(r"(?:yes|no|not|none|n/a|partly|partially)\b", re.IGNORECASE)
_CONTENTS = re.compile(r"(?:table of )?contents\b.{0,15}", re.IGNORECASE)
_PAGE_REFERENCE = re.compile(r"\d{1,4}|[ivx]{1,5}|[A-Z]-\d{1,3}|Page")
_NOT_A_HEADING = re.compile(r"[•·●○▪◦■✓✗\[<]|.*=|(?:OR|AND|Or|And)$")


def to_blocks(layouts: Sequence[PageLayout]) -> list[Block]:
    """Updates each layout's `uncertainties` and `excluded_text`."""
    remove_overlay_text(layouts)
    remove_headers_and_footers(layouts)
    builder = _BlockBuilder(layouts)
    for layout in layouts:
        builder.add_page(layout)
    blocks = remove_repeated_legends(builder.finish(), layouts)
    uncertain_pages = {layout.number for layout in layouts if layout.uncertainties}
    return [
        block._replace(layout_uncertain=True) if {block.page, block.page_end} & uncertain_pages else block
        for block in blocks
    ]


class _BlockBuilder:
    def __init__(self, layouts: Sequence[PageLayout]) -> None:
        self._joiner = LineJoiner(span.text for layout in layouts for span in layout.spans)
        characters_by_height: dict[int, int] = defaultdict(int)
        for layout in layouts:
            for span in layout.spans:
                characters_by_height[round(10 * (span.bottom - span.top))] += len(span.text)
        self._body_height = max(characters_by_height, key=characters_by_height.__getitem__, default=10) / 10
        self._blocks: list[Block] = []
        self._deferred: list[Block] = []  # margin text and footnotes, which must not interrupt a sentence
        self._open_paragraph: Paragraph | None = None  # the last block, if it is a paragraph
        self._rows = RowFormatter(self._joiner)
        self._in_contents = False

    def add_page(self, layout: PageLayout) -> None:
        items, text_boxes = segment_page(layout)
        footnotes: list[Paragraph] = []
        while len(items) > 1 and isinstance(items[-1], Paragraph) and self._is_footnote(items[-1], layout):
            footnotes.insert(0, items[-1])
            items.pop()
        if layout.has_gap:  # a sentence must not be completed with the end of another
            self._open_paragraph = None
        elif self._blocks and self._blocks[-1].kind == "row" and (text := self._rows.complete_last_row(items, layout)):
            self._blocks[-1] = self._blocks[-1]._replace(text=text, page_end=layout.number)
        # The remainder of a divided row can precede the first whole row.
        first = int(bool(items) and isinstance(items[0], Paragraph) and items[0].lines[0].text[0].islower())
        for index, item in enumerate(items):
            if isinstance(item, Row):
                self._add_row(item, layout, opens_page=index == first)
            else:
                self._add_paragraph(item, items[index + 1] if index + 1 < len(items) else None, layout)
        if layout.has_gap:
            self._open_paragraph = None
        self._deferred += [self._build_block(note.lines, layout) for note in footnotes]
        self._deferred += [
            self._build_block([span], layout)._replace(section="Page margin") for span in layout.margin_spans
        ]
        stamps = [[span._replace(text=f"Stamp: {span.text}")] for span in layout.stamps]
        for section, groups in (
            ("Text box", text_boxes),
            ("Stamp", stamps),
            ("Comments", [[c] for c in layout.comments]),
        ):
            self._deferred += [
                self._build_block(lines, layout)._replace(section=section, kind="row") for lines in groups
            ]

    def finish(self) -> list[Block]:
        return self._blocks + self._deferred

    def _build_block(self, lines: list[Span], layout: PageLayout) -> Block:
        text = self._joiner.join(line.text for line in lines)
        return Block(text, page=layout.number, ocr=lines[0].ocr, page_label=layout.label)

    def _append(self, block: Block) -> None:
        self._blocks += [*self._deferred, block]
        self._deferred = []

    def _is_footnote(self, paragraph: Paragraph, layout: PageLayout) -> bool:
        line = paragraph.lines[0]
        is_marked = line.text[0].isdigit() or line.text[0] in "*†"
        is_low = line.top > (0.6 if is_marked else 0.85) * layout.height
        return is_low and line.height < 0.9 * self._body_height and not line.ocr

    def _add_paragraph(self, paragraph: Paragraph, following: Paragraph | Row | None, layout: PageLayout) -> None:
        block = self._build_block(paragraph.lines, layout)
        previous, self._open_paragraph = self._open_paragraph, paragraph
        self._rows.record_prose(block.text)
        is_continuation = previous is not None and _continues_paragraph(previous, paragraph)
        # A clause in capitals that continues on a new page has the form of a heading.
        continues_capitals = previous is not None and is_continuation and previous.lines[-1].text.isupper()
        is_heading = not continues_capitals and self._is_heading(paragraph, block.text, following, layout)
        if is_heading or len(block.text) > _MAX_HEADING_CHARACTERS:
            self._in_contents = bool(_CONTENTS.fullmatch(block.text))
        if is_heading:
            self._append(block._replace(kind="heading"))
            self._open_paragraph = None
        elif is_continuation and (layout.number or 0) - (self._blocks[-1].page or 0) <= 1:
            self._append_continuation(block)
        elif title := HEADING.match(block.text):
            self._append(block._replace(text=block.text[: title.end() + 1], kind="heading"))
            self._append(block._replace(text=block.text[title.end() + 1 :]))
            self._open_paragraph = paragraph if self._blocks[-1].text else None
        else:
            self._append(block)

    def _append_continuation(self, block: Block) -> None:
        previous, text = self._blocks[-1], block.text
        ended = self._joiner.add_separator(previous.text, text)
        if not ended.endswith(" ") and text[0].isascii():  # a word hyphenated across pages stays with its first half
            half, _, text = text.partition(" ")
            self._blocks[-1] = previous._replace(text=ended + half)
        if text:
            self._blocks.append(block._replace(text=text, continues=True))

    def _is_heading(
        self, paragraph: Paragraph, text: str, following: Paragraph | Row | None, layout: PageLayout
    ) -> bool:
        if len(text) > _MAX_HEADING_CHARACTERS or text[0].islower() or text[-1] in ",;":
            return False
        if ends_sentence(text) or _NOT_A_HEADING.match(text) or not any(map(str.isalpha, text)):
            return False
        previous = self._blocks[-1] if self._blocks else Block("", "heading")
        if previous.text.endswith("?") and _ANSWER.match(text):
            return False
        line = paragraph.lines[0]
        is_large = line.height > 1.15 * self._body_height and not line.ocr
        is_capitals = text.isupper() and len(text) > 4 and not paragraph.ends_full
        if is_large or is_capitals or all(line.bold for line in paragraph.lines):
            return True
        # In the body font: a short phrase on its own line, between a finished sentence and a new paragraph.
        if len(paragraph.lines) > 1 or paragraph.ends_full or text.count(" ") >= MAX_PLAIN_HEADING_WORD_COUNT:
            return False
        if not PLAIN_HEADING.fullmatch(text) or (
            previous.kind == "paragraph" and not previous.text.endswith((".", '."', ".”"))
        ):
            return False
        if line.italic or _is_underlined(line, layout):
            return True
        if not isinstance(following, Paragraph) or (body := following.lines[0]).text[0].islower():
            return False
        return abs(body.left - line.left) < 4 * line.height and body.width > max(1.5 * line.width, 20 * body.height)

    def _add_row(self, row: Row, layout: PageLayout, *, opens_page: bool) -> None:
        self._open_paragraph = None
        ocr = any(line.ocr for cell in row.cells for line in cell)
        if self._in_contents:
            text = " | ".join(self._rows.join_cells(row)).strip(" |")
            self._in_contents = bool(_PAGE_REFERENCE.fullmatch(text.rpartition(" | ")[2])) or " | " not in text
            if self._in_contents:  # a single entry is never cited, so the entries share passages
                self._append(Block(text, "item", layout.number, None, ocr, layout.label))
                return
        text, columns = self._rows.format_row(row, layout, opens_page=opens_page)
        self._append(Block(text, "row", layout.number, None, ocr, layout.label, columns))


def _is_underlined(line: Span, layout: PageLayout) -> bool:
    return any(
        line.middle < rule.top < line.bottom + 2 and abs(rule.right - line.right) < line.height < rule.width
        for rule in layout.rules
    )


def _continues_paragraph(previous: Paragraph, paragraph: Paragraph) -> bool:
    last, first = previous.lines[-1], paragraph.lines[0]
    if ends_sentence(last.text) or last.ocr != first.ocr or LIST_MARKER.match(first.text):
        return False
    return first.text[0].islower() or (paragraph.opens_column and previous.ends_full)
