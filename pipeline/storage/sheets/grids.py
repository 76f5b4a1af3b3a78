"""A file's cells as text, once for each way to read it: each worksheet of a workbook, each separator of a CSV."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pipeline.errors import UsageError
from pipeline.storage.sheets.decoding import detect_file_encoding
from pipeline.storage.sheets.displayed_numbers import DisplayedNumbers

MAX_FILE_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 1024 * 2**20
_SEPARATORS = ",;\t|"
_PADDING = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

Line = tuple[int, list[str]]
_Position = tuple[int, int]


class Grid(NamedTuple):
    lines: Callable[[bool], Iterator[Line]]  # takes False to preview: no quoting errors and no number formats
    separator: str | None = None
    worksheet: str | None = None
    links: Callable[[], dict[_Position, str]] = dict  # by line and column


def read_grids(path: Path, sheet: str | None) -> Iterator[Grid]:
    try:
        with path.open("rb") as file:
            # By content, since exports are often named .xls or .csv whatever they hold.
            is_workbook = file.read(4) in (_ZIP, _OLE)
            file.seek(0)
            if is_workbook and path.stat().st_size > MAX_FILE_BYTES:
                raise UsageError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for a workbook. Split it.")
            data, encoding = (file.read(), "") if is_workbook else (b"", detect_file_encoding(file))
    except OSError as error:
        raise UsageError(f"Cannot open {path}: {error.strerror}. Give the path of a CSV or XLSX file.") from None
    if is_workbook:
        yield from _iterate_worksheets(path, data, sheet)
    else:
        yield from (
            Grid(partial(_iterate_csv_lines, path, encoding, separator), separator) for separator in _SEPARATORS
        )


def _iterate_csv_lines(path: Path, encoding: str, separator: str, strict: bool) -> Iterator[Line]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    line = 1
    try:
        with path.open(encoding=encoding) as file:
            text_lines = (text.removesuffix("\x1a") for text in file)  # DOS tools end a file with Ctrl-Z
            reader = csv.reader(text_lines, delimiter=separator, skipinitialspace=True, strict=strict)
            for cells in reader:
                yield line, [cell.strip(_PADDING) for cell in cells]
                line = reader.line_num + 1
    except UnicodeError:
        raise UsageError(f"{path} is neither text nor a workbook. Save it as CSV UTF-8 or XLSX.") from None
    except csv.Error:
        raise UsageError(
            f"{path}, line {line}: a quotation mark is not closed at the end of its cell. "
            'Put the whole cell in quotation marks and double those inside it: "Is ""Data"" defined?".'
        ) from None


def _iterate_worksheets(path: Path, data: bytes, requested_name: str | None) -> Iterator[Grid]:
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(_ZIP) else []
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise UsageError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB, the limit. Split it.")
        # Asked for the merges or links of another format, calamine raises.
        is_xlsx = any(member.filename == "xl/workbook.xml" for member in members)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        selected_names = [name for name in names if not requested_name or name.casefold() == requested_name.casefold()]
        if requested_name and not selected_names:
            raise UsageError(f'{path} has no visible worksheet "{requested_name}". It has: {", ".join(names)}.')
        for name in selected_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=is_xlsx)
            merges = sheet.merged_cell_ranges if is_xlsx else []
            lines = partial(_iterate_worksheet_lines, sheet, merges, partial(DisplayedNumbers, path, data, name))
            yield Grid(lines, worksheet=name, links=partial(_read_links, workbook, name) if is_xlsx else dict)
    except PasswordError:
        raise UsageError(f"{path} is protected by a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} cannot be read as a workbook ({error}). Save it again as XLSX or CSV.") from None


def _iterate_worksheet_lines(
    sheet: CalamineSheet,
    merges: list[tuple[_Position, _Position]],
    open_numbers: Callable[[], DisplayedNumbers],
    strict: bool,
) -> Iterator[Line]:
    if sheet.start is None:
        return
    numbers = open_numbers()
    # A cell merged downwards belongs to each of its rows.
    merged_until: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in merges:
        if bottom > top:
            merged_until.setdefault(top, []).append((left - sheet.start[1], bottom))
    carried: list[tuple[int, int, str]] = []
    # iter_rows starts at the sheet's first row, but at the first column that holds something.
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for index, row in enumerate(rows):
        cells = [
            cell.strip(_PADDING).replace("\r\n", "\n") if type(cell) is str else _format_cell(cell) for cell in row
        ]
        if strict:  # the search for the header needs no numbers
            for column, cell in enumerate(row):
                if type(cell) in (float, int):
                    cells[column] = numbers.get_text(index, column + sheet.start[1], cells[column])
        carried = [merge for merge in carried if merge[1] >= index]
        if any(cells):
            for column, _, text in carried:
                cells[column] = text
        carried += [(c, bottom, cells[c]) for c, bottom in merged_until.get(index, ()) if 0 <= c < len(cells)]
        yield index + 1, cells


def _read_links(workbook: CalamineWorkbook, name: str) -> dict[_Position, str]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False, load_hyperlinks=True)
    left = sheet.start[1] if sheet.start else 0
    return {(link.range[0][0] + 1, link.range[0][1] - left): link.target for link in sheet.hyperlinks if link.target}


def _format_cell(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            return f"{cell:.15g}"  # the digits that Excel keeps
        case datetime() if cell.time() == time():
            return cell.date().isoformat()
        case CellError():
            return cell.value
    return str(cell)
