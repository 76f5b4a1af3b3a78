"""XLSX: rows, form controls, comments, shapes and charts."""

from collections.abc import Iterator
from itertools import chain

from openpyxl.utils.cell import range_boundaries

from pipeline.domain.documents import Reading, ReadingGap
from pipeline.reading import gaps
from pipeline.reading.accounting import check_runs
from pipeline.reading.contents import Attachment, Contents
from pipeline.reading.inline import UNCERTAIN
from pipeline.reading.marking import mark_blocks_and_headers
from pipeline.reading.notes import HIDDEN_CELLS, VERY_HIDDEN_SHEET
from pipeline.reading.office.drawing import DrawingReader, rewrite_drawing
from pipeline.reading.office.package import Element, Package, get_link_ids
from pipeline.reading.office.sheets.cells import CellReader
from pipeline.reading.office.sheets.grid import Grid, Row
from pipeline.reading.office.sheets.rows import (
    HIDDEN_SUFFIX,
    build_row_blocks,
    create_comment_block,
    create_margin_blocks,
)
from pipeline.reading.splitting import Block, one_line, to_passages

_MAX_NAMED_CELL_COUNT = 10
_CELL_IMAGES = "xl/richData/richValueRel.xml"


def read_workbook(package: Package, main: str) -> Contents:
    book, links = package.parse_xml(main), package.get_links(main)
    cell_reader = CellReader(package, main, book)
    blocks: list[Block] = []
    notes: set[str] = set()
    sheet_gaps: list[ReadingGap] = []
    uncalculated: list[str] = []
    attachments: list[Iterator[Attachment]] = []
    entries = book.findall("{*}sheets/{*}sheet")
    for entry in entries:
        name = entry.get("name")
        if entry.get("state") == "veryHidden":
            notes.add(VERY_HIDDEN_SHEET.format(name))
            continue
        label = name + HIDDEN_SUFFIX * (entry.get("state") == "hidden")
        part = links[get_link_ids(entry)[0]].part
        grid, sheet = cell_reader.read_sheet(part)
        sheet_gaps += [*_add_controls(package, part, grid), *package.check_controls(part)]
        if grid.rows and len(entries) > 1:  # the name may be all that says which year or product the rows describe
            blocks.append(Block(f"Sheet: {label}", "heading", section=label))
        margins = create_margin_blocks((margin.text or "" for margin in sheet.iterfind("{*}headerFooter/*")), label)
        sheet_blocks = [*build_row_blocks(grid, label), *margins, *_extract_comments(package, part, grid, label)]
        uncalculated += [f"{name}!{address}" for address in grid.uncalculated]
        notes |= grid.notes
        attachments.append(package.extract_embedded(part, sheet, label))
        for drawing_part in package.get_linked_parts(part, "drawing"):
            drawing = package.parse_xml(drawing_part)
            notes |= rewrite_drawing(drawing)
            _flag_low_contrast_runs(drawing)
            shapes = list(DrawingReader(package, package.get_links(drawing_part)).extract_blocks(drawing))
            sheet_gaps += check_runs(package.collect_text_runs(drawing_part, drawing), (block.text for block in shapes))
            sheet_blocks += [block._replace(section=f"{label}: shapes and charts") for block in shapes]
            attachments.append(package.extract_embedded(drawing_part, drawing, label))
        blocks += sheet_blocks if label == name else mark_blocks_and_headers(sheet_blocks, "[hidden sheet]")
    if _CELL_IMAGES in package:
        attachments.append(package.extract_embedded(_CELL_IMAGES, package.parse_xml(_CELL_IMAGES)))
    if any(HIDDEN_SUFFIX in (block.section or "") for block in blocks):
        notes.add(HIDDEN_CELLS)
    all_gaps = tuple(dict.fromkeys([*_create_formula_gaps(uncalculated), *cell_reader.gaps, *sheet_gaps]))
    reading = Reading(passages=to_passages(blocks), notes=tuple(sorted(notes)), gaps=all_gaps)
    return Contents(reading, chain.from_iterable(attachments))


def _add_controls(package: Package, part: str, grid: Grid) -> Iterator[ReadingGap]:
    """Put each checkbox and option button in the cell under it, and yield a gap for a list with a selection."""
    for drawing in package.get_linked_parts(part, "vmlDrawing"):
        for control in package.parse_xml(drawing).iter("{*}ClientData"):
            if control.get("ObjectType") in ("Drop", "List") and control.findtext("{*}Sel", "0").strip() != "0":
                yield gaps.create_unsupported_gap(
                    "The selections of its list controls are not read.", "Print it to PDF."
                )
            if control.get("ObjectType") not in ("Checkbox", "Radio"):
                continue
            left, _, top, _, _, _, bottom, _ = map(int, control.findtext("{*}Anchor", "0,0,0,0,0,0,0,0").split(","))
            box = "[x]" if control.findtext("{*}Checked", "").strip() == "1" else "[ ]"
            label = "".join(text for frame in control.getparent().iter("{*}textbox") for text in frame.itertext())
            cells = grid.rows.setdefault((top + bottom) // 2 + 1, Row(is_bold=False)).cells
            cells[left + 1] = one_line(f"{cells.get(left + 1, '')} {box} {label}")


def _flag_low_contrast_runs(drawing: Element) -> None:
    """Flag text in the color of its shape, or white in an unfilled shape. The cells behind it may have any color."""

    def get_color_name(color: Element) -> str:
        name = " ".join(element.get("val", "") for element in color.iter()).upper()
        return "FFFFFF" if name in ("BG1", "LT1", "WHITE") else name

    for shape in drawing.iter("{*}sp"):
        fills = [get_color_name(color) for color in shape.iterfind("{*}spPr/{*}solidFill/*")]
        fills += ["FFFFFF" for _ in shape.iterfind("{*}spPr/{*}noFill")]
        for run in shape.iter("{*}r"):
            if any(get_color_name(color) in fills for color in run.iterfind("{*}rPr/{*}solidFill/*")):
                for text in run.iterfind("{*}t"):
                    text.text = (text.text or "") + UNCERTAIN


def _extract_comments(package: Package, part: str, grid: Grid, sheet_name: str) -> Iterator[Block]:
    comments = {}
    for comments_part in package.get_linked_parts(part, "comments"):
        for comment in package.parse_xml(comments_part).iter("{*}comment"):
            comments[comment.get("ref")] = "".join(text.text or "" for text in comment.iter("{*}t"))
    # Excel also stores each thread as a plain comment, behind a notice for older versions.
    threads: dict[str, str] = {}
    for threads_part in package.get_linked_parts(part, "threadedComment"):
        for reply in package.parse_xml(threads_part).iter("{*}threadedComment"):
            threads[reply.get("ref")] = f"{threads.get(reply.get('ref'), '')} {reply.findtext('{*}text', '')}"
    for address, text in (comments | threads).items():
        column, row_number, _, _ = range_boundaries(address)
        yield create_comment_block(grid, sheet_name, row_number, column, text)


def _create_formula_gaps(addresses: list[str]) -> Iterator[ReadingGap]:
    if addresses:
        unnamed_count = len(addresses) - _MAX_NAMED_CELL_COUNT
        suffix = f" and {unnamed_count:,} more" if unnamed_count > 0 else ""
        yield ReadingGap(
            kind="uncalculated",
            detail=f"Formulas have no stored result in {', '.join(addresses[:_MAX_NAMED_CELL_COUNT])}{suffix}.",
            action="Open the workbook in Excel or LibreOffice, and save it.",
        )
