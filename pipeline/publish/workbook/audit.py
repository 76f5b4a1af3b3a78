"""The workbook of an audit sample."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.ids import make_finding_id
from pipeline.domain.review_queue import describe_queue_entry, extract_queue_features
from pipeline.domain.row_codes import format_row_code
from pipeline.errors import CitebatchError
from pipeline.publish.workbook import layout
from pipeline.publish.workbook.queue_rows import add_queue_sheet, build_queue_row
from pipeline.publish.workbook.xlsx import XlsxWriter

_ADVICE = (
    "Review every row: one that is left out counts against both ends of the interval. For a gap, look in the "
    "documents themselves. Judge the model's answer as it is shown, even if it has been corrected since."
)


def write_audit_workbook(
    path: Path, sample: Sequence[tuple[FindingSnapshot, Sequence[str]]], notes: Mapping[str, object]
) -> None:
    """Each finding of `sample` comes with the names of its subject's documents."""
    with XlsxWriter(path) as book:
        add_queue_sheet(book, "Audit", [_build_audit_row(*entry) for entry in sample])
        layout.add_about_sheet(book, {**notes, "Audit": _ADVICE, **layout.HOW_TO_REVIEW})


def erase_from_audit_workbook(path: Path, subject: str) -> None:
    """Blank the rows of `subject`, and keep what reviewers have entered in the others."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(path)
        rows = [row for sheet in book for row in _find_subject_rows(sheet, subject)]
        for cell in chain.from_iterable(rows):
            cell.value = cell.hyperlink = cell.comment = None
        if rows:
            book.save(temporary_path := path.with_name(f".{path.name}"))
            temporary_path.replace(path)
    except (OSError, BadZipFile, KeyError) as error:
        raise CitebatchError(f"Cannot erase from {path}: {error}. Close or delete it, and try again.") from error


def _find_subject_rows(sheet: Any, subject: str) -> Iterator[Sequence[Any]]:
    """The id is compared, since a spreadsheet may have converted the subject to a number or a date."""
    header = [cell.value for cell in sheet[1]]
    for row in sheet.iter_rows(min_row=2):
        values = {name: cell.value for name, cell in zip(header, row, strict=True)}
        finding_id = make_finding_id(subject, str(values.get("question_id")))
        if values.get("subject") == subject or values.get("finding_id") == finding_id:
            yield row


def _build_audit_row(snapshot: FindingSnapshot, document_names: Sequence[str]) -> dict[str, Any]:
    finding, table_text = snapshot.finding, snapshot.table_text
    # The queue's reasons are left out, so that they do not bias the reviewer.
    detail = snapshot.gaps[0]["detail"] if snapshot.gaps else None
    features = extract_queue_features(finding, snapshot.evidence)
    row = build_queue_row(finding, snapshot.evidence, document_names)
    return row | {
        "why": " ".join(filter(None, ("Drawn at random.", detail))),
        "what_to_do": describe_queue_entry(finding, features, expect="", gap_detail=None).advice,
        "quotes": "\n\n".join(filter(None, (table_text, row["quotes"]))),
        "row_code": format_row_code(
            finding, content_key=snapshot.content_key or "", expect=snapshot.question.expect, table_text=table_text
        ),
    }
