"""The columns of each sheet. They have the names that they have in the tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.publish.workbook.xlsx import Column, StyledText, XlsxWriter
from pipeline.publish.workbook.xml_parts import Style

_DECISION = Column("decision", 11, Style.INPUT, choices=("accept", "reject", "correct", "waive"))
_CORRECTED_ANSWER = Column("corrected_answer", 20, Style.INPUT)
_SIGNATURE = [Column("review_note", 20, Style.INPUT), Column("reviewer", 14, Style.INPUT)]
_REVIEW_INPUTS = [_DECISION, _CORRECTED_ANSWER, *_SIGNATURE, Column("expires_on", 13, Style.INPUT)]
# `findings.reviewer` and `findings.review_note` have other names here, since theirs are input columns.
_EARLIER_REVIEWS = [Column("review", 11), Column("reviewed_by", 16), Column("earlier_notes", 24)]
_OUTCOME = [Column("outcome", 12), Column("severity", 11)]
_SUBJECT, _QUESTION_ID, _STATUS = Column("subject", 28), Column("question_id", 20), Column("status", 13)
_IDS = [Column("finding_id", 29), Column("row_code", 28)]

QUEUE = [
    Column("subject", 18, Style.WRAPPED),
    Column("question", 24, Style.WRAPPED),
    Column("answer", 14, Style.WRAPPED),
    Column("quotes", 58, Style.WRAPPED),
    Column("why", 30, Style.WRAPPED),
    Column("what_to_do", 24, Style.WRAPPED),
    *_REVIEW_INPUTS,
    *_OUTCOME,
    _STATUS,
    Column("confidence", 13),
    Column("model_answer", 18),
    *_EARLIER_REVIEWS,
    Column("documents", 28),
    _QUESTION_ID,
    *_IDS,
]

FINDINGS = [
    _SUBJECT,
    _QUESTION_ID,
    Column("question", 40),
    _STATUS,
    Column("answer", 30),
    Column("answer_number", 17),
    Column("answer_unit", 14),
    Column("answer_date", 15, Style.DATE),
    Column("basis", 11),
    Column("meets", 9),
    *_OUTCOME,
    Column("missing", 30),
    Column("model_answer", 20),
    Column("change", 10),
    *_EARLIER_REVIEWS,
    *_REVIEW_INPUTS,
    *_IDS,
]

ITEMS = [
    _SUBJECT,
    _QUESTION_ID,
    Column("columns", 24, Style.WRAPPED),
    Column("row", 44, Style.WRAPPED),
    Column("quotes", 58, Style.WRAPPED),
    Column("decision", 11, Style.INPUT, choices=("accept", "reject", "correct")),
    Column("corrected_answer", 44, Style.INPUT),
    *_SIGNATURE,
    Column("item_id", 29),
    *_IDS,
]

EVIDENCE = [
    _SUBJECT,
    _QUESTION_ID,
    Column("quote", 100),
    Column("document", 28),
    Column("attachment", 14),
    Column("page", 8),
    Column("section", 22),
    Column("document_date", 17, Style.DATE),
    Column("verdict", 12),
    Column("ocr", 8),
    Column("url", 30),
    Column("document_type", 17),
]

GAPS = [
    _SUBJECT,
    _QUESTION_ID,
    Column("kind", 16),
    Column("detail", 60),
    Column("action", 60),
    Column("document", 28),
    Column("pages", 12),
]

HOW_TO_REVIEW = {
    "How to review": "Fill in the yellow columns, save, and run: citebatch review JOB FILE. Or put the file in the "
    "folder 'reviews' of the job's output, for the next run. Sort, filter, delete rows or save as CSV as you like, "
    "but keep the columns finding_id and row_code, and do not type into the other columns.",
    "accept": "The documents were read correctly: the answer column is right as shown. Where it is empty: the "
    "documents do not settle the question. It does not mean that the answer is acceptable.",
    "reject": "It is wrong, and you do not give the right answer. The answer is withheld.",
    "correct": "It is wrong, and corrected_answer holds the right answer, or 'not stated'. Write dates as 2030-12-31.",
    "waive": "You accept the risk of a failing or undecided finding. Give the reason under review_note and, if the "
    "waiver ends, its last day under expires_on.",
    "review_note": "Anything that you want kept. Beside a correction, paste the document's own words that show it, "
    "and the local engine learns from them.",
}

_OUTCOME_STYLES = {"pass": Style.PASS, "fail": Style.FAIL, "undecided": Style.UNDECIDED, "waived": Style.WAIVED}


def colour_by_outcome(text: str | None, outcome: str | None) -> StyledText | str | None:
    return StyledText(text, _OUTCOME_STYLES[outcome]) if outcome else text


def collect_columns(columns: Sequence[Column], rows: Sequence[Mapping[str, Any]]) -> dict[str, Sequence[Any]]:
    """Transpose `rows`. Input columns stay empty, even if a row has a key of that name."""
    names = [column.name for column in columns if column.style is not Style.INPUT]
    return {name: [row.get(name) for row in rows] for name in names}


def add_about_sheet(book: XlsxWriter, notes: Mapping[str, object]) -> None:
    columns = [Column("topic", 22, Style.WRAPPED), Column("note", 110, Style.WRAPPED)]
    book.add_sheet("About", columns, [{"topic": list(notes), "note": list(notes.values())}], is_table=False)
