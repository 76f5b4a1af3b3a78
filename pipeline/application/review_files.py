"""Reads what reviewers entered in a workbook or a CSV file."""

import hashlib
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from pipeline.errors import UsageError
from pipeline.reviews.importing import ReviewFile
from pipeline.reviews.row_matching import SheetEntry
from pipeline.storage.sheets import iterate_sheet_rows

_REQUIRED_COLUMNS = ("finding_id", "row_code", "decision")
_OPTIONAL_COLUMNS = ("corrected_answer", "review_note", "reviewer", "expires_on", "item_id")
_SHEETS_WITHOUT_REVIEWS = {"Grid", "Evidence", "Gaps", "About"}
_SAVE_TIME = re.compile(rb"<dcterms:modified[^>]*>([^<]+Z)<")


def read_review_file(path: Path) -> tuple[ReviewFile, list[str]]:
    """Return the file, and a note for each sheet that could not be read while others could."""
    try:
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. If it is open in Excel, close it.") from None
    entries: list[SheetEntry] = []
    errors: dict[str | None, UsageError] = {}
    sheets = _list_sheets(path)
    for sheet in sheets:
        try:
            entries += list(_read_entries(path, sheet))
        except UsageError as error:
            errors[sheet] = error
    if len(errors) == len(sheets):
        raise errors[sheets[0]]
    file = ReviewFile(name=path.name, sha256=sha256, saved_at=_get_save_time(path), entries=entries)
    return file, [f"The sheet {sheet!r} was left out: {error}" for sheet, error in errors.items()]


def _list_sheets(path: Path) -> list[str | None]:
    try:
        with path.open("rb") as file:
            names = CalamineWorkbook.from_filelike(file).sheet_names
    except CalamineError, OSError:
        return [None]  # a CSV file, or one for which `each_sheet_row` reports the error
    return [name for name in names if name not in _SHEETS_WITHOUT_REVIEWS] or [None]


def _read_entries(path: Path, sheet: str | None) -> Iterator[SheetEntry]:
    for row in iterate_sheet_rows(path, required=_REQUIRED_COLUMNS, optional=_OPTIONAL_COLUMNS, sheet=sheet):
        values = row.values | {name: row.values[name].lower() for name in ("finding_id", "row_code")}
        if values["row_code"].startswith("r"):  # in version 1, columns with these names are the user's own
            values |= {"item_id": "", "expires_on": ""}
        if values["decision"] or values["corrected_answer"] or values["review_note"]:
            yield SheetEntry(
                location=f"{sheet}, row {row.line}" if sheet else f"line {row.line}",
                question_id=row.extra.get("question_id", ""),
                answer=row.extra.get("row" if values["item_id"] else "answer"),
                model_answer=row.extra.get("model_answer", ""),
                **values,
            )


def _get_save_time(path: Path) -> float:
    """Copying or mailing a file resets its modification time, but not the one that an XLSX file stores."""
    modified_at = path.stat().st_mtime
    with suppress(zipfile.BadZipFile, KeyError, ValueError), zipfile.ZipFile(path) as archive:
        if match := _SAVE_TIME.search(archive.read("docProps/core.xml")):
            return min(modified_at, datetime.fromisoformat(match[1].decode()).timestamp() + 1)  # it is truncated
    return modified_at
