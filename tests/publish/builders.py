"""Rows as analysis leaves them, in a real ledger."""

import csv
import hashlib
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import orjson
import pyarrow.parquet as pq

from pipeline.application.publishing import publish_if_changed
from pipeline.application.review_import import import_review_file
from pipeline.domain import ids
from pipeline.domain.documents import Document, Reading, Subject, pack
from pipeline.domain.job import Job
from pipeline.domain.publication_status import EngineProfile, PublicationStatus
from pipeline.domain.questions import Question
from pipeline.domain.rows import ANSWERED, FindingRow
from pipeline.domain.values import parse_table_row
from pipeline.ledger import Ledger
from pipeline.ledger.subjects import State
from pipeline.publish.location import run_path

QUESTIONS = (
    Question(id="encrypted", question="Is data encrypted at rest?", type="yes_no", expect="yes"),
    Question(id="retention", question="How long are closed cases kept?", type="number", expect="<= 30 days"),
    Question(id="tested", question="When was the last penetration test?", type="date"),
)
STANDING = PublicationStatus(
    engine=EngineProfile(name="claude", model="big", check_model="small", description="Answered by a test engine."),
    now=datetime(2027, 1, 4, 6, 30, tzinfo=UTC),
    final=True,
    finished=True,
)
CITED = {*ANSWERED, "contested", "unclear"}


def document_row(subject, name=None, **columns):
    """`attributes` among `columns` are stored as the document's."""
    name = name or f"{subject}/policy.pdf"
    return {
        "document_id": ids.make_document_id(name, "0" * 64),
        "subject": subject,
        "document": name,
        "location": f"/documents/{name}",
        "sha256": hashlib.sha256(name.encode()).hexdigest(),
        "status": "read",
        "pages_total": 9,
        "pages_read": 9,
        "detail": None,
        "url": None,
        "document_date": "2026-03-01",
        "document_type": None,
        "duplicate_of": None,
    } | columns


def empty_subject(name, documents=None):
    documents = documents or [document_row(name)]
    tables = {table: [] for table in ("findings", "claims", "evidence", "gaps", "items")}
    return {"subject": name, **tables, "documents": documents, "attributes": {}}


def add_finding(rows, question, status="supported", answer="yes", *, quote=None, claim=None, **columns):
    subject = rows["subject"]
    finding = {
        **dict.fromkeys(FindingRow.__annotations__),
        "finding_id": ids.make_finding_id(subject, question.id),
        "subject": subject,
        "question_id": question.id,
        "question": question.question,
        "status": status,
        "answer": answer if status in ANSWERED else None,
        "reason_codes": [],
        "basis": "stated" if status in ANSWERED else None,
        "model_answer": answer,
        "verdict": "supported" if status == "supported" else None,
        "reason": "The quote says so." if status == "supported" else None,
        "complete": status not in ("unreadable", "failed", "pending"),
        "pages_read": 9,
        "pages_total": 9,
        "model": "big",
        "custom_id": "request-1",
    } | columns
    rows["findings"].append(finding)
    if status in CITED:
        claim = claim or f"{subject} states its position on {question.id}."
        add_claim(rows, finding, claim, quote or f"Words of {subject} on {question.id}.")
    if status != "supported":
        gap = {"subject": subject, "question_id": question.id, "document": None, "pages": None, "kind": status}
        rows["gaps"].append(gap | {"detail": f"It is {status}.", "attempts": 1, "action": f"Remedy for {status}."})
    return finding


def add_claim(rows, finding, text, quote=None, *, document=0, **columns):
    """With no quote, the claim is retracted."""
    owner = {"finding_id": finding["finding_id"], "question_id": finding["question_id"]}
    verdict = "supported" if quote else "unsupported"
    owner |= {"claim_id": ids.make_claim_id(finding["finding_id"], text), "verdict": verdict}
    rows["claims"].append(owner | {"text": text, "reason": None, "retracted": not quote, "derived_from": []})
    if quote:
        source = rows["documents"][document]
        start = 1000 * len(rows["evidence"])
        location = {"page": 3, "page_end": 3, "page_label": None, "attachment": None, "section": "4 Security"}
        rows["evidence"].append(
            owner
            | {"evidence_id": ids.make_evidence_id(source["document_id"], start, start + len(quote)), "quote": quote}
            | {key: source[key] for key in ("subject", "document_id", "document", "url", "document_date")}
            | {"document_type": source["document_type"], "layout_uncertain": False}
            | location
            | {"start": start, "end": start + len(quote), "ocr": False}
            | {"text_before": "What came before.", "text_after": "What came after."}
            | columns
        )


def add_items(rows, question, lines):
    """Add the rows of a table answer, all cited by the finding's first claim."""
    claim = next(claim for claim in rows["claims"] if claim["question_id"] == question.id)
    owner = {key: claim[key] for key in ("finding_id", "question_id", "claim_id")} | {"subject": rows["subject"]}
    for index, line in enumerate(lines):
        for column, value in parse_table_row(question, line).items():
            typed_values = {"value_number": value.number, "value_unit": value.unit, "value_date": value.date}
            rows["items"].append(
                owner | {"item_id": f"i_{index}", "column": column, "value": value.text} | typed_values
            )


def vendor(name, encrypted="yes", days=30, tested="not_found", documents=None):
    rows = empty_subject(name, documents)
    add_finding(rows, QUESTIONS[0], answer=encrypted, meets=encrypted == "yes")
    add_finding(rows, QUESTIONS[1], answer=f"{days} days", answer_number=days, answer_unit="days", meets=days <= 30)
    add_finding(rows, QUESTIONS[2], tested, "2026-05-17", answer_date="2026-05-17" if tested in ANSWERED else None)
    return rows


def summary_of(question_id, sentences):
    """`sentences` maps each to the subjects' rows that it is written from."""
    summary = {"question_id": question_id, "rests_on": "Written from checked evidence.", "claims": [], "evidence": []}
    for text, subjects in sentences.items():
        sources = [row for rows in subjects for row in rows["evidence"] if row["question_id"] == question_id]
        own = {"claim_id": ids.make_claim_id(question_id, text), "finding_id": None, "question_id": question_id}
        claim = {"text": text, "verdict": "supported", "reason": None, "retracted": False}
        summary["claims"].append(own | claim | {"derived_from": [row["claim_id"] for row in sources]})
        summary["evidence"] += [row | own for row in sources]
    return summary


class PublicationFixture:
    """A job with a real ledger and a real output, whose rows a test supplies."""

    instances = []  # noqa: RUF012

    def __init__(self, directory, questions=QUESTIONS, **settings):
        self.directory = directory
        paths = {
            "documents": str(directory / "documents"),
            "output": str(directory / "out"),
            "state": directory / "state",
        }
        self.job = Job(name="vendors", path=directory / "vendors.toml", questions=tuple(questions), **paths | settings)
        self.ledger = Ledger.open(self.job.state)
        self.output = Path(self.job.output)
        self.instances.append(self)

    def store(self, subjects):
        reading = pack(Reading()).summary
        removed_names = set(self.ledger.subjects.names())
        with self.ledger.transaction():
            for rows in subjects:
                documents = tuple(
                    Document(
                        name=row["document"],
                        location=row["location"],
                        sha256=row["sha256"],
                        reading=reading,
                        attributes=row.get("attributes", {}),
                    )
                    for row in rows["documents"]
                )
                self.ledger.subjects.put([Subject(name=rows["subject"], documents=documents)])
                self.ledger.subjects.save(rows["subject"], State.DONE, Counter())
                self.ledger.subjects.save_rows(rows["subject"], rows)
                removed_names.discard(rows["subject"])
            self.ledger.subjects.remove(removed_names)

    def publish(self, *subjects, force=True, **status):
        """With `force`, a run is published even if nothing changed."""
        if subjects:
            self.store(subjects)
        if force:
            self.ledger.run_state.increment_revision()
        self.ledger.run_state.published_review_revision = self.ledger.reviews.revision()
        return publish_if_changed(self.job, self.ledger, replace(STANDING, **status))

    def review(self, subject, question_id, decision="", correction="", reviewer="first", **cells):
        sheet = openpyxl.load_workbook(self.path("findings.xlsx"))["Findings"]
        header, *lines = sheet.iter_rows(values_only=True)
        rows = [dict(zip(header, line, strict=False)) for line in lines]
        row = next(row for row in rows if row["finding_id"] == ids.make_finding_id(subject, question_id))
        path = self.directory / "review.csv"
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, header)
            writer.writeheader()
            writer.writerow(row | {"decision": decision, "corrected_answer": correction} | cells)
        import_review_file(self.job, self.ledger, path, reviewer)

    def path(self, name, which="latest"):
        return Path(run_path(self.job.output, which), name)

    def table(self, name, which="latest"):
        return pq.read_table(self.path(f"{name}.parquet", which)).to_pylist()

    def column(self, name, which="latest"):
        return {(row["subject"], row["question_id"]): row[name] for row in self.table("findings", which)}

    def handoff(self):
        return orjson.loads(self.path("handoff.json").read_bytes())

    def runs(self):
        return sorted(path.name for path in (self.output / "runs").iterdir())
