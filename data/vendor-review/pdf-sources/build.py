"""Typesets each `<vendor>/<name>.md` beside this script as `../documents/<vendor>/<name>.pdf`.

A source opens with `header`, `footer`, `font` and `colour` lines. Blocks follow, parted by empty lines:
`#` and `##` headings, `-` lists, `|` tables, and paragraphs, in which `**` marks bold.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Paragraph, SimpleDocTemplate, Table

SOURCES = Path(__file__).resolve().parent
MARGIN = 68
PAGE_WIDTH, PAGE_HEIGHT = A4
# PDF readers supply these fonts, so none is embedded and each file stays at a few kilobytes.
FONTS = {"sans": ("Helvetica", "Helvetica-Bold"), "serif": ("Times-Roman", "Times-Bold")}


def paragraph(text: str, style: ParagraphStyle, bullet: str | None = None) -> Paragraph:
    return Paragraph(re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", escape(text)), style, bulletText=bullet)


def table(block: str, look: dict[str, str]) -> Table:
    regular, bold = FONTS[look["font"]]
    header, _rule, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in block.splitlines())
    plain = ParagraphStyle("cell", fontName=regular, fontSize=10, leading=14)
    strong = ParagraphStyle("header cell", plain, fontName=bold, textColor=colors.white)
    cells = [[paragraph(text, strong if row is header else plain) for text in row] for row in [header, *rows]]
    style = [
        ("BACKGROUND", (0, 0), (-1, 0), colors.HexColor(look["colour"])),
        ("GRID", (0, 0), (-1, -1), 0.4, colors.lightgrey),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("NOSPLIT", (0, 0), (-1, -1)),
    ]
    return Table(cells, colWidths=f"{100 / len(header)}%", style=style, spaceAfter=12)


def flowables(blocks: list[str], look: dict[str, str]) -> Iterator[Flowable]:
    regular, bold = FONTS[look["font"]]
    body = ParagraphStyle("body", fontName=regular, fontSize=11, leading=16, spaceAfter=8)
    item = ParagraphStyle("item", body, leftIndent=16, bulletIndent=4, spaceAfter=3)
    heading = ParagraphStyle(
        "heading", body, fontName=bold, fontSize=13, spaceBefore=14, textColor=look["colour"], keepWithNext=True
    )
    title = ParagraphStyle("title", heading, fontSize=22, leading=28, spaceAfter=14)
    for block in blocks:
        marker, _, text = block.partition(" ")
        match marker:
            case "#":
                yield paragraph(text, title)
            case "##":
                yield paragraph(text, heading)
            case "-":
                yield from (paragraph(line.removeprefix("- "), item, "•") for line in block.splitlines())
            case "|":
                yield table(block, look)
            case _:
                yield paragraph(block, body)


def build(source: Path, target: Path) -> None:
    opening, *blocks = source.read_text(encoding="utf-8").strip().split("\n\n")
    look = dict(line.split(": ", 1) for line in opening.splitlines())

    def draw_header_and_footer(canvas: Canvas, document: SimpleDocTemplate) -> None:
        canvas.setFont(FONTS[look["font"]][0], 8.5)
        canvas.setFillColor(colors.dimgrey)
        canvas.setStrokeColor(colors.HexColor(look["colour"]))
        canvas.drawString(MARGIN, PAGE_HEIGHT - 44, look["header"])
        canvas.line(MARGIN, PAGE_HEIGHT - 50, PAGE_WIDTH - MARGIN, PAGE_HEIGHT - 50)
        canvas.drawString(MARGIN, 38, look["footer"])
        canvas.drawRightString(PAGE_WIDTH - MARGIN, 38, f"Page {document.page}")

    target.parent.mkdir(parents=True, exist_ok=True)
    side = MARGIN - 6  # the text frame adds 6 points of padding
    # `invariant` leaves out the time and the random id, so that an unchanged source gives the same bytes.
    document = SimpleDocTemplate(
        str(target), pagesize=A4, leftMargin=side, rightMargin=side, title=look["header"], invariant=True
    )
    document.build(
        list(flowables(blocks, look)), onFirstPage=draw_header_and_footer, onLaterPages=draw_header_and_footer
    )


if __name__ == "__main__":
    for path in sorted(SOURCES.glob("*/*.md")):
        build(path, SOURCES.parent / "documents" / path.relative_to(SOURCES).with_suffix(".pdf"))
