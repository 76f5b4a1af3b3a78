"""Converts anydoc's document model to blocks. Only anydoc's local parser is called."""

import posixpath
from collections.abc import Iterable, Iterator

import anydoc

from pipeline.reading import gaps
from pipeline.reading.contents import Attachment
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.grids import Cell, build_grid_blocks
from pipeline.reading.inline import BlockKind, create_block, is_heading_text, promote_plain_headings
from pipeline.reading.numbering import format_list_number, prefix_label
from pipeline.reading.splitting import Block, has_words, one_line

_NUMBER_STYLES = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_CHECKBOXES = str.maketrans({"☒": "[x]", "☑": "[x]", "☐": "[ ]"})


def parse_document(data: bytes) -> anydoc.Document:
    try:
        return anydoc.to_document(data)
    except anydoc.EncryptedError as error:
        raise UnreadableError(gaps.create_encrypted_gap("The file is encrypted in a way that is not read.")) from error
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(gaps.too_large(f"It is too large or too deeply nested to parse ({error}).")) from error
    except anydoc.UnsupportedError as error:
        raise UnreadableError(gaps.create_unsupported_gap("The file is in a format that is not read.")) from error
    except anydoc.ConvertError as error:
        raise UnreadableError(gaps.create_damaged_gap(f"The file is damaged ({error}).")) from error


def extract_images(document: anydoc.Document) -> list[Attachment]:
    return [
        Attachment(posixpath.basename(asset.origin_part) or f"picture {asset.id + 1}", asset.data)
        for asset in document.assets
        if "TablePreview" not in asset.origin_part  # LibreOffice's image of a table that is stored as text too
    ]


def create_margin_blocks(kind: str, texts: Iterable[str]) -> Iterator[Block]:
    """`kind` is "header" or "footer". A page number alone is omitted."""
    for block in map(create_block, texts):
        words = block.text.lower().split()
        if not set(words) <= {"page", "of", "-", "/", *filter(str.isdigit, words)}:
            yield block._replace(text=one_line(block.text), section=f"Page {kind}")


def create_comment_block(author: str, text: str) -> Block:
    """The prefix keeps a reviewer's remark from being taken for a term of the document."""
    block = create_block(f"Comment by {author or 'a reviewer'}: {one_line(text)}" if text.strip() else "")
    return block._replace(kind="row", section="Comments")


class DocumentConverter:
    """`translation` is applied to all text. `struck_texts` collects the text that is omitted as struck out."""

    def __init__(self, document: anydoc.Document, translation: dict[int, str] | None = None) -> None:
        self.struck_texts: list[str] = []
        self._document = document
        self._translation = _CHECKBOXES | (translation or {})
        self._notes = {note.id: note for note in document.notes}
        self._note_numbers: dict[str, int] = {}
        self._pending_note_ids: list[str] = []

    def convert_blocks(self) -> list[Block]:
        return promote_plain_headings(list(self._convert_body()))

    def _convert_body(self) -> Iterator[Block]:
        """A footnote follows the text that refers to it, since it often holds the exception to that text."""
        previous_text = ""
        sources = self._document.blocks
        for index, source in enumerate(sources, 1):
            may_be_heading = source.kind == "paragraph" and index < len(sources) and _is_bold([source])
            for block in self._convert_all([source]):
                is_heading = may_be_heading and is_heading_text(block.text, previous_text)
                yield block._replace(kind="heading") if is_heading else block
                previous_text = block.text.strip() or previous_text
            while self._pending_note_ids:
                note_id = self._pending_note_ids.pop(0)
                note_blocks = self._convert_all(self._notes[note_id].blocks)
                yield from prefix_label(f"[Note {self._note_numbers[note_id]}]", note_blocks)

    def _convert_all(self, blocks: Iterable[anydoc.Block], kind: BlockKind = "paragraph") -> Iterator[Block]:
        for block in blocks:
            if block.list:
                yield from self._convert_list(block.list)
            elif block.table:
                yield from self._convert_table(block.table)
            elif block.blocks:
                yield from self._convert_all(block.blocks, kind)
            else:
                text = block.text or "".join(map(self._convert_inline, block.content or ()))
                yield create_block(text.translate(self._translation), "heading" if block.kind == "heading" else kind)

    def _convert_inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text" | "math" if inline.style and inline.style.strike:
                self.struck_texts.append((inline.text or "").translate(self._translation))
            case "text" | "math":
                return inline.text or ""
            case "link":
                return "".join(map(self._convert_inline, inline.content or ()))
            case "checkbox":
                return "[x] " if inline.checked else "[ ] "
            case "note_ref" if inline.note_id in self._notes:
                if inline.note_id not in self._note_numbers:
                    self._note_numbers[inline.note_id] = len(self._note_numbers) + 1
                    self._pending_note_ids.append(inline.note_id)
                return f"[{self._note_numbers[inline.note_id]}]"
            case "line_break":
                return "\n"
        return ""

    def _convert_list(self, items: anydoc.List) -> Iterator[Block]:
        for label, item in zip(_format_labels(items), items.items, strict=True):
            yield from prefix_label(label, self._convert_all(item.blocks, "item"))

    def _convert_cell(self, cell: anydoc.Cell) -> list[Block]:
        blocks = list(self._convert_all(cell.blocks))
        if any(block.text.strip() for block in blocks):
            return blocks
        # A numbering column consists of empty list items.
        return [
            Block(label)
            for block in cell.blocks
            if block.list
            for label in _format_labels(block.list)
            if has_words(label)
        ]

    def _convert_table(self, table: anydoc.Table) -> Iterator[Block]:
        grid: list[list[Cell]] = []
        for slots in table.grid:
            grid.append(row := [])
            for column, slot in enumerate(slots):
                if cell := slot.cell:
                    is_bold = len(slots) == 2 and _is_bold(cell.blocks)
                    row.append(Cell(self._convert_cell(cell), cell.col_span, is_bold=is_bold))
                elif slot.origin_col == column and slot.origin_row is not None:
                    row.append(grid[slot.origin_row][column]._replace(is_continuation=True))
                else:
                    row.append(Cell())
        if table.kind == "layout" or max(map(len, grid), default=0) < 2:
            return (block for row in grid for cell in row if not cell.is_continuation for block in cell.blocks)
        return build_grid_blocks(grid, table.header_rows if table.header_rows > 1 else None)


def _format_labels(items: anydoc.List) -> Iterator[str]:
    style = _NUMBER_STYLES.get(items.marker)
    for number, item in enumerate(items.items, items.start):
        yield item.marker_label or (f"{format_list_number(number, style)}." if style else "•")


def _is_bold(blocks: Iterable[anydoc.Block]) -> bool:
    inlines = [inline for block in blocks for inline in block.content or () if has_words(inline.text or "")]
    return bool(inlines) and all(inline.style and inline.style.bold for inline in inlines)
