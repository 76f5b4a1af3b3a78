"""A publication of real files, whose answers a test supplies."""

import csv
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import openpyxl
import pyarrow.parquet as pq

from pipeline.application.review_import import import_review_file
from pipeline.application.review_sync import import_pending_reviews, synchronize_reviews
from pipeline.application.reviewing import ReviewRequest, load_reviewed_subject, submit_review
from pipeline.domain import ids
from pipeline.domain.documents import Document, Passages, Subject
from pipeline.domain.questions import Question
from pipeline.domain.rows import ANSWERED, FindingRow
from pipeline.domain.values import parse_answer, parse_table_row
from pipeline.ledger.subjects import State
from pipeline.reading.collection import list_files
from pipeline.reading.files import read_file
from pipeline.storage.parquet import ParquetTable
from tests.publish.builders import PublicationFixture, document_row, empty_subject

QUESTIONS = (
    Question(id="encrypted", question="Is data encrypted?", type="yes_no", expect="yes"),
    Question(id="retention", question="How long are cases kept?", type="number", expect="<= 30 days"),
    Question(id="expiry", question="When does it expire?", type="date"),
)
ENCRYPTED = "SECURITY All customer data is encrypted at rest, in every region where the service is offered, always."
RETENTION = "CASES Closed cases are deleted after 30 days, together with every attachment and every note added to them."
OFFICE = "HOURS The office is closed on public holidays, when messages are answered by the staff of another region."
# The first word of each is a heading, which makes it a passage of its own.
POLICY = "".join(clause.replace(" ", "\n\n", 1) + "\n\n" for clause in (ENCRYPTED, RETENTION, OFFICE))


@dataclass(frozen=True)
class ModelAnswer:
    answer: str | None = None
    cites: tuple[str, ...] = ()  # words of the passages to cite
    status: str = "supported"
    ocr: bool = False
    layout_uncertain: bool = False
    rows: tuple[str, ...] = ()  # of a table; each is supported by the passage at its index in `cites`
    columns: tuple[tuple[str, object], ...] = ()  # other values of the finding


NOT_FOUND = ModelAnswer("not stated", status="not_found")
DEFAULT_ANSWERS = {
    "encrypted": ModelAnswer("yes", ("encrypted",)),
    "retention": ModelAnswer("30 days", ("deleted after",)),
}


class ReviewFixture(PublicationFixture):
    def __init__(self, directory, questions=QUESTIONS, **settings):
        self.documents = directory / "documents"
        self.documents.mkdir(parents=True)
        super().__init__(directory, questions, **settings)
        self.answers = {}  # by subject and question id
        self.model = "claude-sonnet-5-6"
        self._saved_count = 0

    def write(self, name, content=POLICY):
        path = self.documents / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def run(self):
        """Perform the steps of a run, with `answers` in location of an engine."""
        import_pending_reviews(self.job, self.ledger)
        subjects = {}
        for file in list_files(self.job.documents, []):
            sha256, reading = read_file(file)
            self.ledger.readings.keep(sha256, reading, "test")
            document = Document(name=file.name, location=file.location, sha256=sha256, reading=reading.summary)
            subjects.setdefault(file.name.split("/")[0], []).append((document, Passages(reading.passages)))
        current = [Subject(name=name, documents=tuple(d for d, _ in files)) for name, files in subjects.items()]
        self.ledger.subjects.put([subject for subject in current if subject != self.ledger.subjects.get(subject.name)])
        self.ledger.subjects.remove(set(self.ledger.subjects.names()) - set(subjects))
        synchronize_reviews(self.job, self.ledger)
        for name, files in subjects.items():
            self.ledger.subjects.save(name, State.DONE, Counter())
            self.ledger.subjects.save_rows(name, self._build_rows(name, files))
        return self.publish()

    def publish(self):
        return super().publish(now=datetime.now(UTC))

    def edit_question(self, question_id, **changes):
        questions = [replace(q, **changes) if q.id == question_id else q for q in self.job.questions]
        self.job = replace(self.job, questions=tuple(questions))

    def select_rows(self, table, **values):
        return [row for row in self.table(table) if values.items() <= row.items()]

    def get_finding(self, subject, question_id, *columns):
        (row,) = self.select_rows("findings", subject=subject, question_id=question_id)
        return tuple(row[column] for column in columns) if columns else row

    def open_table(self, name):
        return ParquetTable(self.path(f"{name}.parquet"))

    def open_arrow_table(self, name):
        return pq.read_table(self.path(f"{name}.parquet"))

    def load_workbook(self):
        return openpyxl.load_workbook(self.path("findings.xlsx"))

    def fill_workbook(self, decisions, reviewer="first", *, book=None, sheet="Review queue"):
        self._saved_count += 1
        path = self.directory / f"review-{self._saved_count}.xlsx"
        return fill_sheet(book or self.load_workbook(), path, decisions, reviewer, sheet)

    def import_file(self, path, reviewer=None):
        receipt = import_review_file(self.job, self.ledger, path, reviewer)
        self.publish()
        return receipt

    def review(self, decisions, reviewer="first", **options):
        return self.import_file(self.fill_workbook(decisions, reviewer, **options))

    def submit(self, subject, question_id, action, reviewer="first", now=None, **fields):
        """Decide as the browser does, and return the finding's row without publishing it."""
        state = load_reviewed_subject(self.job, self.ledger, subject).findings[question_id]
        names = {"subject": subject, "question_id": question_id, "fingerprint": state.fingerprint}
        request = ReviewRequest(**names | fields, action=action, reviewer=reviewer)
        findings = submit_review(self.job, self.ledger, request, now).rows["findings"]
        return next(finding for finding in findings if finding["question_id"] == question_id)

    def _build_rows(self, subject, files):
        documents = [
            document_row(subject, document.name, location=document.location, sha256=document.sha256)
            | {"document_id": ids.make_document_id(document.name, document.sha256), "document_date": None}
            | {name: getattr(document.reading, name) for name in ("status", "pages_total", "pages_read")}
            for document, _ in files
        ]
        rows = empty_subject(subject, documents)
        for question in self.job.questions:
            model_answer = self.answers.get((subject, question.id)) or DEFAULT_ANSWERS.get(question.id, NOT_FOUND)
            owner = {"finding_id": ids.make_finding_id(subject, question.id), "question_id": question.id}
            rows["findings"].append(
                {**_build_finding(question, model_answer), **owner, "subject": subject, "model": self.model}
            )
            for index, words in enumerate(model_answer.cites):
                claim = {**owner, "claim_id": ids.make_claim_id(owner["finding_id"], words), "verdict": "supported"}
                text = {"text": f"It says {words}.", "reason": None, "retracted": False, "derived_from": []}
                rows["claims"].append(claim | text)
                rows["evidence"].append({**claim, "subject": subject, **_build_evidence(files, words, model_answer)})
                cells = parse_table_row(question, model_answer.rows[index]) if model_answer.rows else {}
                item = {**owner, "subject": subject, "item_id": f"i_{index}", "claim_id": claim["claim_id"]}
                rows["items"] += [
                    item | {"column": column, "value": value.text, "value_number": value.number}
                    for column, value in cells.items()
                ]
            if model_answer.status not in ANSWERED:
                gap = {
                    "kind": model_answer.status,
                    "detail": "Nothing settles it.",
                    "attempts": 1,
                    "action": "Ask the vendor.",
                }
                rows["gaps"].append(
                    {"subject": subject, "question_id": question.id, "document": None, "pages": None} | gap
                )
        return rows


def _build_finding(question, model_answer):
    row = dict.fromkeys(FindingRow.__annotations__)
    row |= {
        "question": question.question,
        "status": model_answer.status,
        "model_answer": model_answer.answer,
        "reason_codes": [],
    }
    row["complete"] = model_answer.status not in ("unreadable", "failed", "pending", "unchecked")
    if model_answer.status in ANSWERED:
        value = parse_answer(question, model_answer.answer)
        row |= {"answer": value.text, "answer_number": value.number, "answer_unit": value.unit}
        row |= {"answer_date": value.date, "verdict": "supported", "basis": "stated"}
    return row | dict(model_answer.columns)


def _build_evidence(files, words, model_answer):
    found = [(d, passages, n) for d, passages in files for n, text in enumerate(passages.texts) if words in text]
    document, passages, index = found[0]
    location = passages[index]._asdict()
    document_id = ids.make_document_id(document.name, document.sha256)
    return {
        "evidence_id": ids.make_evidence_id(document_id, location["start"], location["end"]),
        "quote": location.pop("text"),
        **location,
        "ocr": model_answer.ocr,
        "layout_uncertain": model_answer.layout_uncertain,
        "document_id": document_id,
        "document": document.name,
        "url": None,
        "document_type": None,
        "document_date": None,
        "text_before": " ".join(passages.texts[max(index - 1, 0) : index]),
        "text_after": " ".join(passages.texts[index + 1 : index + 2]),
    }


def read_records(sheet):
    header, *rows = sheet.iter_rows(values_only=True)
    return [dict(zip(header, row, strict=True)) for row in rows]


def fill_sheet(book, path, decisions, reviewer, sheet="Review queue"):
    """`decisions` has a decision, a decision and a corrected answer, or cell values, by subject and question id."""
    header = [cell.value for cell in book[sheet][1]]
    for row in book[sheet].iter_rows(min_row=2):
        cells = dict(zip(header, row, strict=True))
        if mark := decisions.get((cells["subject"].value, cells["question_id"].value)):
            if not isinstance(mark, dict):
                mark = dict(
                    zip(("decision", "corrected_answer"), [mark] if isinstance(mark, str) else mark, strict=False)
                )
            for name, value in {"reviewer": reviewer, **mark}.items():
                cells[name].value = value
    book.save(path)
    return path


def save_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding, errors="replace") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path
