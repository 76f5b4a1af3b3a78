"""One subject's findings, as the model gave them, together with their review logs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import cast

from pipeline.domain import ids
from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.job import Job
from pipeline.domain.questions import Question
from pipeline.domain.reviews import Review
from pipeline.domain.row_codes import compute_content_key, compute_reading_key
from pipeline.domain.rows import ClaimRow, FindingRow, GapRow, SubjectRows
from pipeline.ledger import Ledger
from pipeline.reviews.corrected_rows import relocate_evidence
from pipeline.reviews.effects import apply_resolution
from pipeline.reviews.resolution import Resolution, resolve_log, select_active_reviews


@dataclass(frozen=True, slots=True, kw_only=True)
class FindingView:
    """A finding as it appears after the first `review_count` entries of its log."""

    model: FindingSnapshot
    shown: FindingSnapshot
    resolution: Resolution
    review_count: int


def get_last_engine(job: Job, ledger: Ledger) -> str:
    """`run --engine` overrides the job's engine, so the ledger says which one gave the stored rows."""
    return ledger.run_state.engine_name or job.engine


def load_normalized_text(ledger: Ledger, subject: str) -> str:
    """Return the subject's text with each run of whitespace as one space."""
    return " ".join(" ".join(_load_passage_texts(ledger, subject)).split())


def _load_passage_texts(ledger: Ledger, subject: str) -> list[str]:
    documents = ledger.subjects.get(subject).readable
    return [text for document in documents for text in ledger.readings.passages(document.reading.id).texts]


class SubjectReviews:
    def __init__(self, job: Job, ledger: Ledger, rows: SubjectRows, today: date | None = None) -> None:
        """`rows` are the ledger's, before any review. Without `today`, no waiver has expired."""
        self._ledger = ledger
        self._sign_offs = job.sign_offs
        self.subject = rows["subject"]
        self.documents = rows["documents"]
        self.logs = ledger.reviews.load_logs(self.subject)
        engine = get_last_engine(job, ledger)
        self.snapshots = _split_rows(rows, job.questions, engine, today)
        if engine == "local":
            self.snapshots = {key: self._restore_signed_finding(value) for key, value in self.snapshots.items()}

    @cached_property
    def passage_texts(self) -> list[str]:
        return _load_passage_texts(self._ledger, self.subject)

    @cached_property
    def _normalized_text(self) -> str:
        return load_normalized_text(self._ledger, self.subject)

    def has_quote(self, quote: str) -> bool:
        """Whether `quote` is in the subject's current text, ignoring line and passage breaks."""
        return " ".join(quote.split()) in self._normalized_text

    def get_view(self, question_id: str, review_count: int | None = None) -> FindingView:
        model, log = self.snapshots[question_id], self.logs.get(question_id, [])[:review_count]
        resolution = resolve_log(log, model, self.has_quote, self._sign_offs) if log else Resolution()
        shown = apply_resolution(model, resolution, self.documents) if log else model
        return FindingView(model=model, shown=shown, resolution=resolution, review_count=len(log))

    def add_reviews(self, reviews: Sequence[Review]) -> None:
        self._ledger.reviews.add(reviews)
        for review in reviews:
            self.logs.setdefault(review.question_id, []).append(review)

    def _restore_signed_finding(self, current: FindingSnapshot) -> FindingSnapshot:
        """Keep the local engine's finding that was signed off, while its documents and its question are unchanged.

        A sign-off trains the local engine, which then answers everything again. If the new answer replaced the signed
        one, each review would invalidate others.
        """
        finding = current.finding
        for review in reversed(select_active_reviews(self.logs.get(finding["question_id"], ()))):
            signed = review.snapshot
            if (
                review.decision in ("accept", "correct", "waive")
                and signed.engine == "local"
                and signed.has_same_documents(current)
                and signed.question.meaning == current.question.meaning
            ):
                evidence = [relocate_evidence(row, finding, self.documents) for row in signed.evidence]
                if all(evidence):
                    return _rename_rows(replace(signed, evidence=[*filter(None, evidence)]), current)
        return current


def _rename_rows(signed: FindingSnapshot, current: FindingSnapshot) -> FindingSnapshot:
    """Give the rows of `signed` the names and ids of `current`."""
    finding_id, subject = current.finding["finding_id"], current.finding["subject"]
    names = {"question_id": current.finding["question_id"]}
    claim_ids = {claim["claim_id"]: claim["claim_id"] for claim in signed.claims}
    if signed.finding["finding_id"] != finding_id:
        claim_ids = {claim["claim_id"]: ids.make_claim_id(finding_id, claim["text"]) for claim in signed.claims}
    return replace(
        current,
        finding=cast("FindingRow", {**signed.finding, **names, "finding_id": finding_id, "subject": subject}),
        claims=[
            cast("ClaimRow", {**claim, **names, "finding_id": finding_id, "claim_id": claim_ids[claim["claim_id"]]})
            for claim in signed.claims
        ],
        evidence=[{**row, "claim_id": claim_ids[row["claim_id"]]} for row in signed.evidence],
        gaps=[cast("GapRow", {**gap, **names, "subject": subject}) for gap in signed.gaps],
    )


def _split_rows(
    rows: SubjectRows, questions: Sequence[Question], engine: str, today: date | None
) -> dict[str, FindingSnapshot]:
    """Return the snapshots by question id, in the order of the findings."""
    documents = rows["documents"]
    content_key, reading_key = compute_content_key(row["sha256"] for row in documents), compute_reading_key(documents)
    is_fully_read = bool(documents) and all(document["status"] == "read" for document in documents)
    # The job file may have been edited since the rows were stored, so the wording identifies the question.
    by_wording = {question.question: question for question in questions}
    by_id_and_wording = {(question.id, question.question): question for question in questions}
    snapshots = {}
    for finding in rows["findings"]:
        question_id, wording = finding["question_id"], finding["question"]
        question = by_id_and_wording.get((question_id, wording)) or by_wording.get(wording)
        snapshots[question_id] = FindingSnapshot(
            finding=finding,
            question=question or Question(id=question_id, question=wording),
            content_key=content_key,
            reading_key=reading_key,
            is_fully_read=is_fully_read,
            engine=engine,
            today=today.isoformat() if today else None,
        )
    for table in ("claims", "evidence", "gaps", "items"):
        for row in rows[table]:
            if row["question_id"] is not None:
                getattr(snapshots[row["question_id"]], table).append(row)
    return snapshots
