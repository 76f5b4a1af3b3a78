"""Extracts paragraphs, list items and table rows from a styled tree."""

from collections.abc import Iterator
from itertools import batched, groupby

from pipeline.reading.grids import Cell, build_grid_blocks
from pipeline.reading.inline import BlockKind, create_block, is_heading_text, resolve_markers
from pipeline.reading.marking import mark_blocks
from pipeline.reading.numbering import prefix_label
from pipeline.reading.quoting import HISTORY_START, mark_quoted
from pipeline.reading.splitting import Block, has_words
from pipeline.reading.tables import MAX_ROW_LENGTH
from pipeline.reading.webpage.cascade import Element
from pipeline.reading.webpage.quotations import IS_QUOTED, STARTS_HISTORY
from pipeline.reading.webpage.styling import DISPLAY, GRID_COLUMN_COUNT, IS_BOLD, IS_HIDDEN, LABEL

HIDDEN_MARK = "[hidden section]"

_HEADING_TAGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCK_TAGS = _HEADING_TAGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "ol", "p", "pre"),
    *("section", "summary", "table", "tbody", "td", "text", "textarea", "th", "tr", "ul"),
}
_CONTAINER_DISPLAYS = ("flex", "inline-flex", "grid", "inline-grid", "table-row")
_BLOCK_DISPLAYS = ("block", "flex", "grid", "list-item", "table", "table-row", "table-cell", "flow-root")
_MAX_SPAN = 1000  # as in browsers
_MAX_CSS_CELL_LENGTH = 120


def extract_blocks(element: Element, kind: BlockKind = "paragraph") -> Iterator[Block]:
    pieces: list[str] = []
    for piece in (*_walk_content(element, kind), None):
        if isinstance(piece, str):
            pieces.append(piece)
            continue
        if (block := create_block("".join(pieces), kind)).text.strip():
            yield block
        pieces.clear()
        if piece is not None:
            yield piece


def _walk_content(element: Element, kind: BlockKind) -> Iterator[str | Block]:
    column_count = int(element.get(GRID_COLUMN_COUNT, 0))
    if 1 < column_count < len(element) and not len(element) % column_count and _has_only_cells(element):
        yield from _build_css_table(list(batched(element, column_count, strict=True)))
        return
    yield element.text or ""
    for cell_count, group in groupby(element, _count_css_cells):
        children = list(group)
        if cell_count and len(children) > 1:
            yield from _build_css_table(children)
            yield children[-1].tail or ""
            continue
        for child in children:
            yield from _walk_child(child, kind)
            yield child.tail or ""


def _walk_child(child: Element, kind: BlockKind) -> Iterator[str | Block]:
    if child.get(STARTS_HISTORY) is not None:
        yield HISTORY_START
    if child.get(IS_HIDDEN) is not None and not child.xpath(f"ancestor::*[@{IS_HIDDEN}]"):
        yield from mark_blocks(extract_blocks(child), HIDDEN_MARK)
    elif child.tag == "table" and (grid := _build_grid(child)):
        yield from (block for caption in child.findall("caption") for block in extract_blocks(caption))
        yield from build_grid_blocks(grid, len(child.findall("thead/tr")) or None)
    elif label := child.get(LABEL):
        yield from prefix_label(label, extract_blocks(child, "item"))
    elif child.get(IS_QUOTED) is not None:
        yield from mark_quoted(extract_blocks(child))
    elif (
        child.tag in _BLOCK_TAGS
        or child.get(DISPLAY) in _BLOCK_DISPLAYS
        or child.getparent().get(DISPLAY) in _CONTAINER_DISPLAYS
    ):
        yield " "  # an empty block also separates the words around it
        yield from extract_blocks(child, "heading" if child.tag in _HEADING_TAGS or _is_bold_heading(child) else kind)
    else:
        yield from _walk_content(child, kind)


def _is_bold(element: Element) -> bool:
    nodes = [node for node in element.xpath(".//text()") if has_words(node)]
    owners = (node.getparent().getparent() if node.is_tail else node.getparent() for node in nodes)
    return bool(nodes) and all(owner.get(IS_BOLD) is not None for owner in owners)


def _is_bold_heading(element: Element) -> bool:
    if element.tag not in ("p", "div") or element.getparent().tag in ("td", "th", "li") or element.getnext() is None:
        return False
    if element.tag == "div" and (element.getparent().get(DISPLAY) or element.xpath(".//div | .//p | .//br")):
        return False
    previous = element.getprevious()
    previous_text = "" if previous is None else resolve_markers(previous.text_content())
    return is_heading_text(resolve_markers(element.text_content()), previous_text) and _is_bold(element)


def _count_css_cells(element: Element) -> int:
    """Return the cell count of a flex, grid or CSS table row, or else 0."""
    is_row = element.get(DISPLAY) in _CONTAINER_DISPLAYS and element.tag != "tr" and element.get(IS_HIDDEN) is None
    min_count = 2 if element.get(DISPLAY) == "table-row" else 3  # two flex items are usually an icon and its text
    if not is_row or len(element) < min_count or int(element.get(GRID_COLUMN_COUNT, 0)) not in (0, len(element)):
        return 0
    return len(element) if _has_only_cells(element) and not has_words(element.tail or "") else 0


def _has_only_cells(element: Element) -> bool:
    return not has_words("".join(element.xpath("text()"))) and all(
        len(child.text_content()) <= _MAX_CSS_CELL_LENGTH
        and child.get(IS_HIDDEN) is None
        and sum(descendant.tag in _BLOCK_TAGS for descendant in child.iterdescendants()) < 2
        for child in element
    )


def _build_css_table(rows: list[Element]) -> Iterator[Block]:
    return build_grid_blocks([[Cell(list(extract_blocks(cell))) for cell in row] for row in rows])


def _build_grid(table: Element) -> list[list[Cell]] | None:
    """Return None for a layout table, and for one with text outside its cells."""
    rows = [row.xpath("td | th") for row in table.xpath("tr | thead/tr | tbody/tr | tfoot/tr")]
    if table.get("role") == "presentation" or max(map(len, rows), default=0) < 2:
        return None
    parts = [*table.findall("caption"), *(cell for row in rows for cell in row)]
    if _count_characters(table) != sum(map(_count_characters, parts)):
        return None
    if any(_count_characters(part) > MAX_ROW_LENGTH for part in parts):
        return None
    if table.find(".//table") is not None and (len(rows) < 2 or len(rows[0]) < 2):
        return None
    grid = []
    merged: dict[int, tuple[Cell, int]] = {}  # by column: a cell, and the last row that it covers
    for row_index, row in enumerate(rows):
        cells = {column: cell for column, (cell, last_row) in merged.items() if last_row >= row_index}
        start = 0
        for element in row:
            while start in cells:
                start += 1
            is_bold = len(row) == 2 and _is_bold(element)
            cell = Cell(list(extract_blocks(element)), _get_span(element, "colspan"), is_bold=is_bold)
            for column in range(start, start + cell.column_span):
                cells[column] = cell if column == start else Cell()
                last_row = row_index + _get_span(element, "rowspan") - 1
                merged[column] = (cells[column]._replace(is_continuation=True), last_row)
        grid.append([cells.get(column, Cell()) for column in range(max(cells, default=-1) + 1)])
    return grid


def _count_characters(element: Element) -> int:
    return len("".join(resolve_markers(element.text_content()).replace("^", "").replace("_", "").split()))


def _get_span(cell: Element, name: str) -> int:
    value = cell.get(name, "").strip()
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1
