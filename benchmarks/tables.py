"""Compares table extraction with maintained libraries: python -m benchmarks.tables

Install pdfplumber, camelot-py and img2table first; a library that is missing is skipped. Each layout is generated
here with known rows, and a row is right if its non-empty cells come out in order, alone and as separate cells.
"""

import io
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from pipeline.reading.pdf import read_pdf

type Rows = list[list[str]]

_DETAILS = ("Courier", "Spare parts sent to the depot and returned by the last service of the day", "Rail fare")
ROWS = [["Region", "Detail", "Amount"], *([f"Zone {n // 3}", _DETAILS[n % 3], f"{n + 1}7.50"] for n in range(9))]
_ALL = ((0, 0), (-1, -1), 0.5, "black")
STYLES: dict[str, list[Any]] = {
    "grid": [("GRID", *_ALL)],
    "horizontal rules": [("LINEBELOW", *_ALL)],
    "no rules": [],
    "merged cells": [("GRID", *_ALL), *(("SPAN", (0, row), (0, row + 2)) for row in (1, 4, 7))],
    "rules between groups": [
        ("BOX", *_ALL),
        ("LINEAFTER", *_ALL),
        *(("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in (0, 3, 6)),
    ],
    "ruled header only": [("BOX", *_ALL), ("GRID", (0, 0), (-1, 0), 0.5, "black")],
}


def build_pdf(style: list[Any]) -> bytes:
    buffer, body = io.BytesIO(), ParagraphStyle("body")
    cells = [[Paragraph(cell, body) for cell in row] for row in ROWS]
    table = Table(cells, colWidths=[90, 200, 70], style=[("VALIGN", (0, 0), (-1, -1), "TOP"), *style])
    SimpleDocTemplate(buffer).build([Paragraph("The carrier reports its expenses in each quarter. " * 6, body), table])
    return buffer.getvalue()


def extract_with_citebatch(path: Path) -> Iterator[Rows]:
    yield [passage.text.split("|") for passage in read_pdf(path.read_bytes()).passages]


def extract_with_pdfplumber(path: Path) -> Iterator[Rows]:
    import pdfplumber

    with pdfplumber.open(path) as document:
        for strategy in ("lines", "text"):
            tables = document.pages[0].extract_tables({"vertical_strategy": strategy, "horizontal_strategy": "lines"})
            yield [[cell or "" for cell in row] for table in tables for row in table]
        tables = document.pages[0].extract_tables({"vertical_strategy": "text", "horizontal_strategy": "text"})
        yield [[cell or "" for cell in row] for table in tables for row in table]


def extract_with_camelot(path: Path) -> Iterator[Rows]:
    import camelot

    for options in ({"flavor": "lattice", "copy_text": ["v"]}, {"flavor": "stream"}, {"flavor": "network"}):
        yield [row for table in camelot.read_pdf(str(path), **options) for row in table.data]


def extract_with_img2table(path: Path) -> Iterator[Rows]:
    from img2table.document import PDF

    for implicit_rows in (False, True):
        tables = PDF(str(path)).extract_tables(borderless_tables=True, implicit_rows=implicit_rows)[0]
        yield [[cell.value or "" for cell in row] for table in tables for row in table.content.values()]


EXTRACTORS: dict[str, Callable[[Path], Iterator[Rows]]] = {
    "pipeline": extract_with_citebatch,
    "pdfplumber": extract_with_pdfplumber,
    "camelot": extract_with_camelot,
    "img2table": extract_with_img2table,
}


def count_right_rows(rows: Rows) -> int:
    normalized = [[" ".join(cell.split()) for cell in row if cell.strip()] for row in rows]
    return sum(row in normalized for row in ROWS[1:])


def main() -> None:
    """Each library is scored by its best mode for each layout, which favors it."""
    with tempfile.TemporaryDirectory() as directory:
        paths = {name: Path(directory) / f"{name}.pdf" for name in STYLES}
        for name, path in paths.items():
            path.write_bytes(build_pdf(STYLES[name]))
        for module, extract in EXTRACTORS.items():
            if find_spec(module):
                mode_count = len(list(extract(paths["grid"])))  # also imports the library
                started = time.process_time()
                scores = {name: max(map(count_right_rows, extract(path))) for name, path in paths.items()}
                milliseconds = 1000 * (time.process_time() - started) / len(paths) / mode_count
                total = f"{sum(scores.values())} of {len(paths) * (len(ROWS) - 1)} rows"
                print(f"{module}: {total}, {milliseconds:.0f} CPU ms a page; {scores}")


if __name__ == "__main__":
    main()
