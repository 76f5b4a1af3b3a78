"""The text that a workbook displays for a number cell: 99.9% or 3.10, where calamine returns 0.999 or 3.1."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from pipeline.errors import UsageError

# A cell style whose number format is not General (0), a built-in date or time (14 to 22) or text (49).
_NUMBER_STYLE = re.compile(rb"""\bnumFmtId=["'](?!(?:0|1[4-9]|2[0-2]|49)["'])""")
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_TABLE, _OFFICE, _TEXT = (_ODF % name for name in ("table", "office", "text"))

type _Row = dict[int, str]  # the displayed numbers, by zero-based column


class DisplayedNumbers:
    """Reads one worksheet forwards, and only as far as the last requested row."""

    def __init__(self, path: Path, data: bytes, sheet_name: str) -> None:
        self._path = path
        self._is_supported = True
        self._iterate_rows = self._read_rows(data, sheet_name)
        self._row_index = -1
        self._row: _Row = {}

    def get_text(self, row_index: int, column_index: int, stored_text: str) -> str:
        while self._row_index < row_index:
            self._row_index += 1
            self._row = next(self._iterate_rows, {})
        if not self._is_supported and "." in stored_text:
            raise UsageError(
                f"{self._path}, line {row_index + 1}: this file format does not tell how the number {stored_text} is "
                "displayed, as a percentage for example. Save the file as XLSX."
            )
        return self._row.get(column_index, stored_text)

    def _read_rows(self, data: bytes, sheet_name: str) -> Iterator[_Row]:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        member_names = archive.namelist() if archive else []
        if archive is None:
            yield from _read_xls_rows(self._path, data, sheet_name)
        elif "content.xml" in member_names:
            yield from _read_ods_rows(archive.read("content.xml"), sheet_name)
        elif "xl/workbook.xml" not in member_names:
            self._is_supported = False
        elif "xl/styles.xml" in member_names and _NUMBER_STYLE.search(archive.read("xl/styles.xml")):
            try:
                yield from _read_xlsx_rows(data, sheet_name)
            except (KeyError, TypeError, ValueError, IndexError, SyntaxError) as error:
                raise UsageError(f"{self._path} has invalid cell formats ({error}). Save it again as XLSX.") from None


def _read_xlsx_rows(data: bytes, sheet_name: str) -> Iterator[_Row]:
    import openpyxl

    from pipeline.storage.number_formats import format_cell_value

    # openpyxl warns of each feature that it would lose on saving.
    with warnings.catch_warnings(action="ignore"):
        sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)[sheet_name]
    sheet.reset_dimensions()  # some exporters record a wrong size
    for row in sheet.iter_rows():
        yield {
            index: format_cell_value(cell.value, cell.number_format).strip()
            for index, cell in enumerate(row)
            if type(cell.value) in (float, int)
        }


def _read_xls_rows(path: Path, data: bytes, sheet_name: str) -> Iterator[_Row]:
    import xlrd

    from pipeline.storage.number_formats import format_cell_value

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO())
        sheet = book.sheet_by_name(sheet_name)
    except Exception as error:  # xlrd raises assertion, struct and index errors for a damaged file
        raise UsageError(f"{path} has invalid cell formats ({error}). Save it again as XLSX.") from None
    format_codes = {key: entry.format_str for key, entry in book.format_map.items()}
    for row in sheet.get_rows():
        yield {
            index: format_cell_value(
                cell.value, format_codes.get(book.xf_list[cell.xf_index].format_key) or "General"
            ).strip()
            for index, cell in enumerate(row)
            if cell.ctype == xlrd.XL_CELL_NUMBER
        }


def _read_ods_rows(content: bytes, sheet_name: str) -> Iterator[_Row]:
    """OpenDocument stores the displayed text beside each value."""
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == sheet_name)
    for row in table.iter(f"{_TABLE}table-row"):
        texts: _Row = {}
        column_index = 0
        for cell in row:
            end_index = column_index + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if cell.get(f"{_OFFICE}value") and (paragraph := cell.find(f"{_TEXT}p")) is not None:
                texts |= dict.fromkeys(range(column_index, end_index), "".join(paragraph.itertext()).strip())
            column_index = end_index
        for _ in range(int(row.get(f"{_TABLE}number-rows-repeated", 1))):
            yield texts
