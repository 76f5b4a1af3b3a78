"""Finds out which view of a finding a workbook row showed, and detects edits outside the review columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.reviews import UNKNOWN_EXPECT
from pipeline.domain.row_codes import RowCode, compute_expect_checksum, compute_finding_checksum
from pipeline.domain.values import parse_answer
from pipeline.domain.values.dates import date_readings
from pipeline.reviews.matching import is_same_statement
from pipeline.reviews.resolution import Resolution
from pipeline.reviews.subject_reviews import FindingView, SubjectReviews

# What a spreadsheet may have made of a character that its encoding or XML cannot hold.
_SUBSTITUTES = "?\ufffd"
_MAX_COMPARED_LENGTH = 8_000  # the workbook truncates long cells


@dataclass(frozen=True, slots=True, kw_only=True)
class SheetEntry:
    """A row of a workbook or CSV file in which a reviewer entered something."""

    location: str  # the sheet and row, or the line
    finding_id: str
    row_code: str
    decision: str = ""
    corrected_answer: str = ""
    review_note: str = ""
    expires_on: str = ""
    reviewer: str = ""
    item_id: str = ""  # set if the entry is about one row of a table answer
    # Published columns, which a spreadsheet may have reformatted and a reviewer may have deleted.
    question_id: str = ""
    answer: str | None = None  # for a table row, its line; None if the sheet has no such column
    model_answer: str = ""


def find_view(
    entry: SheetEntry, reviews: SubjectReviews, question_id: str, audited: FindingSnapshot | None
) -> FindingView | None:
    """`audited` is the finding as the last audit drew it, which is judged even if it has changed since."""
    if not (code := RowCode.parse(entry.row_code)):
        return None
    for view in _list_views(entry, code, reviews, question_id, audited):
        shown = view.shown
        prefix = f"{shown.content_key}{shown.table_text}" if code.content_prefix else shown.reading_key
        # The entry's own finding id is used, since the subject or the question may have been renamed.
        if compute_finding_checksum({**shown.finding, "finding_id": entry.finding_id}, prefix) == code.checksum:
            question = view.model.question
            if code.expect_checksum not in (None, compute_expect_checksum(question.expect)):
                view = replace(view, model=replace(view.model, question=replace(question, expect=UNKNOWN_EXPECT)))
            return view
    return None


def _list_views(
    entry: SheetEntry, code: RowCode, reviews: SubjectReviews, question_id: str, audited: FindingSnapshot | None
) -> Iterator[FindingView]:
    """Several views can have the same checksum, so the most likely one comes first."""
    log_length = len(reviews.logs.get(question_id, ()))
    for review_count in dict.fromkeys([min(code.review_count or 0, log_length), *range(log_length, -1, -1)]):
        yield reviews.get_view(question_id, review_count)
    if audited:
        audited = audited.update_finding(subject=reviews.subject, question_id=question_id)
        yield FindingView(model=audited, shown=audited, resolution=Resolution(), review_count=0)
    # Overruling a reply also overrules a stricter reading of it. Accepting it does not accept what was left out.
    if code.content_prefix is None and not entry.decision.casefold().startswith(("accept", "waive")):
        model = reviews.snapshots[question_id]
        for shown in _list_version_1_readings(entry, model):
            yield FindingView(model=model, shown=shown, resolution=Resolution(), review_count=0)


def _list_version_1_readings(entry: SheetEntry, model: FindingSnapshot) -> Iterator[FindingSnapshot]:
    """Yield what the more lenient parser of version 1 may have published for the model's current reply."""
    reply_text = model.finding["model_answer"] or ""
    for model_answer in {reply_text, entry.model_answer}:
        if model_answer and reply_text.startswith(model_answer):  # it ignored continuation lines
            for answer in {entry.answer or "", model_answer, "yes", "no", *model.question.choices}:
                yield model.update_finding(status="supported", answer=answer, model_answer=model_answer)
            for status in ("not_found", "unclear", "contested", "unsupported"):
                yield model.update_finding(status=status, answer=None, model_answer=model_answer)


def is_answer_overtyped(cell: str | None, shown: FindingSnapshot) -> bool:
    """Whether the `answer` cell differs from the published answer by more than a spreadsheet's reformatting."""
    answer, question = shown.finding["answer"] or "", shown.question
    if (
        cell is None
        or matches_cell_text(cell, answer)
        or (cell and answer and is_same_statement(question, cell, answer))
    ):
        return False
    if re.search(r"[^\W\d_]", cell) or not (cell and answer):
        return True
    # A spreadsheet that opens a CSV file rewrites "2030-03-31" as "3/31/2030", and "$5,000" as "5000".
    if shown.finding["answer_date"] in {str(day) for day in date_readings(cell)}:
        return False
    number_question = replace(question, type="number")
    cell_number, number = (parse_answer(number_question, text).number for text in (cell, answer))
    if cell_number is None or number is None or re.search(r"[^\W\d_]", answer):
        return True
    return cell_number != number and not ("%" in answer and round(cell_number * 100, 9) == number)


def matches_cell_text(cell: str, answer: str) -> bool:
    cell, answer = ("".join(text.split())[:_MAX_COMPARED_LENGTH] for text in (cell, answer))
    return len(cell) == len(answer) and all(a == b or a in _SUBSTITUTES for a, b in zip(cell, answer, strict=True))
