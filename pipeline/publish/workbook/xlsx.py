"""Writes an XLSX file from chunks of rows. A chunk has no row numbers or shared strings, so it is valid anywhere."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from pipeline.publish.workbook import xml_parts
from pipeline.publish.workbook.archive import CHUNK_HEADER, ChunkArchive, compress_chunk
from pipeline.publish.workbook.xml_parts import Style

MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767  # UTF-16 code units
TRUNCATION_SUFFIX = " [cut: the Parquet table has the rest]"
# Excel counts a 29 February 1900 that never was, so earlier dates have no number on which all programs agree.
_FIRST_DATE, _EPOCH = date(1900, 3, 1), date(1899, 12, 30)
_MAX_ROW_HEIGHT = 409  # points

_INVALID_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ESCAPE_SEQUENCE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")  # Excel would read _x0041_ as A

type Block = Mapping[str, Sequence[Any]]  # columns of equal length, by name; an absent column is empty


class StyledText(NamedTuple):
    text: str | None
    style: Style


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    width: int = 14
    style: Style = Style.TEXT  # with `DATE`, ISO strings are written as dates
    choices: tuple[str, ...] = ()  # a drop-down
    heading: str = ""  # if not its name


def encode_cells(columns: Sequence[Column], block: Block) -> dict[str, Sequence[str]]:
    """Return the XML of each row's start tag, and of each column's cells."""
    row_count = len(next(iter(block.values())))
    starts = ["<row>"] * row_count
    if wrapped := [(column.width, block[column.name]) for column in columns if column.style is Style.WRAPPED]:
        starts = [f'<row ht="{height}">' for height in _compute_heights(wrapped)]
    cells: dict[str, Sequence[str]] = {"<row>": starts}
    for column in columns[:MAX_COLUMNS]:
        encode = lru_cache(maxsize=None, typed=True)(partial(_encode_cell, column.style))
        cells[column.name] = (
            list(map(encode, block[column.name])) if column.name in block else [encode(None)] * row_count
        )
    return cells


def compress_cells(cells: Mapping[str, Sequence[str]]) -> bytes:
    rows = list(map("".join, zip(*cells.values(), strict=True)))
    return compress_chunk("</row>".join([*rows, ""]).encode(), len(rows))


class XlsxWriter:
    """Text is always written as text, so nothing in it can become a formula, a link or markup."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._archive = ChunkArchive(self._file)
        self._filter_areas: dict[str, str | None] = {}  # by sheet

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._file:
            if error_type is None:
                for name, content in xml_parts.render_package(self._filter_areas).items():
                    self._archive.add_member(name, [compress_chunk(content.encode())])
                self._archive.finish()

    def add_sheet(self, name: str, columns: Sequence[Column], blocks: Iterable[Block], *, is_table: bool = True) -> int:
        """Return the number of rows below the header. A table has a filter and a frozen first column."""
        chunks = (compress_cells(encode_cells(columns, block)) for block in blocks)
        return self.add_compressed_sheet(name, columns, chunks, is_table=is_table)

    def add_compressed_sheet(
        self, name: str, columns: Sequence[Column], chunks: Iterable[bytes], *, is_table: bool = True
    ) -> int:
        """`chunks` are results of `compress_cells`."""
        columns, row_count = columns[:MAX_COLUMNS], 1

        def iterate_chunks() -> Iterator[bytes]:
            nonlocal row_count
            widths = [column.width for column in columns]
            start = xml_parts.render_sheet_start(widths, int(is_table), is_selected=not self._filter_areas)
            header = "".join(_encode_cell(Style.HEADER, column.heading or column.name) for column in columns)
            yield compress_chunk(f"{start}<row>{header}</row>".encode())
            for chunk in chunks:
                row_count += CHUNK_HEADER.unpack_from(chunk)[0]
                yield chunk
            area = f"$A$1:${xml_parts.get_column_letters(len(columns))}${row_count}"
            self._filter_areas[name] = area if is_table else None
            choices = {number: column.choices for number, column in enumerate(columns, 1) if column.choices}
            yield compress_chunk(xml_parts.render_sheet_end(area, row_count, is_table, choices).encode())

        self._archive.add_member(f"xl/worksheets/sheet{len(self._filter_areas) + 1}.xml", iterate_chunks())
        return row_count - 1


def _compute_heights(wrapped: Sequence[tuple[int, Sequence[Any]]]) -> Iterator[int]:
    """Take each column's width and values. LibreOffice would show only one line of a row without a height."""

    def count_lines(width: int, value: object) -> int:
        return sum(len(line) // (width - 2) + 1 for line in str(value).split("\n"))

    line_counts = [map(lru_cache(maxsize=None)(partial(count_lines, width)), values) for width, values in wrapped]
    return (min(15 * max(row) + 4, _MAX_ROW_HEIGHT) for row in zip(*line_counts, strict=True))


def _encode_cell(style: Style, value: object) -> str:
    if isinstance(value, StyledText):
        value, style = value
    if value is None or value == "":
        return f"<c{style.attribute}/>" if style is Style.INPUT else "<c/>"
    if style is Style.DATE:
        value, style = date.fromisoformat(value) if isinstance(value, str) else value, Style.TEXT
    if not isinstance(value, str):
        if isinstance(value, bool):
            return f'<c t="b"><v>{value:d}</v></c>'
        if isinstance(value, date) and value >= _FIRST_DATE:
            return f"<c{Style.DATE.attribute}><v>{(value - _EPOCH).days}</v></c>"
        if isinstance(value, int | float) and math.isfinite(value):
            return f"<c><v>{value}</v></c>"
    return f'<c{style.attribute} t="inlineStr"><is><t xml:space="preserve">{_escape_text(str(value))}</t></is></c>'


def _escape_text(text: str) -> str:
    if len(text) > MAX_CELL_LENGTH // 2 and len(units := text.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH:
        text = units[: 2 * (MAX_CELL_LENGTH - len(TRUNCATION_SUFFIX))].decode("utf-16-le", "ignore") + TRUNCATION_SUFFIX
    if "_x" in text:
        text = _ESCAPE_SEQUENCE.sub("_x005F_", text)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text if text.isprintable() else _INVALID_IN_XML.sub("\ufffd", text).replace("\r", "&#13;")
