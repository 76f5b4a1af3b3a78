"""Records one review decision, and loads one subject as it would be published. Neither takes the job lock."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import cast

from pipeline.application.final_rows import finalize_rows, get_today
from pipeline.application.review_priorities import compute_queue_priorities
from pipeline.domain import ids
from pipeline.domain.finding_snapshot import format_table_row
from pipeline.domain.job import Job
from pipeline.domain.review_queue import (
    ATTENTION_PRIORITY,
    QUEUE_EVIDENCE_COLUMNS,
    QUEUE_FINDING_COLUMNS,
    describe_queue_entry,
    extract_queue_features,
)
from pipeline.domain.reviews import Decision, ReviewRow
from pipeline.domain.rows import EvidenceRow, FindingRow, SubjectRows
from pipeline.ledger import Ledger
from pipeline.reviews.attached_evidence import build_attached_evidence
from pipeline.reviews.decisions import NO_RISK_TO_WAIVE, DecisionInput, InvalidReviewError, build_review, check_undo
from pipeline.reviews.overlay import apply_reviews, build_review_rows
from pipeline.reviews.subject_reviews import FindingView, SubjectReviews

__all__ = [
    "ATTENTION_PRIORITY",
    "QUEUE_EVIDENCE_COLUMNS",
    "QUEUE_FINDING_COLUMNS",
    "FindingChangedError",
    "FindingReviewState",
    "InvalidReviewError",
    "PassageReference",
    "ReviewRequest",
    "ReviewedSubject",
    "compute_queue_priorities",
    "load_reviewed_subject",
    "submit_review",
]


class FindingChangedError(InvalidReviewError):
    """The finding is no longer as the reviewer saw it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PassageReference:
    document: str
    start: int
    end: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewRequest:
    subject: str
    question_id: str
    fingerprint: str  # from `FindingReviewState`
    reviewer: str
    action: Decision
    corrected_answer: str = ""
    corrected_rows: Sequence[Mapping[str, str]] = ()  # all rows of a table, each by column name
    passages: Sequence[PassageReference] = ()  # the evidence of a correction
    note: str = ""
    expires_on: date | None = None  # the last day of a waiver


@dataclass(frozen=True, slots=True, kw_only=True)
class FindingReviewState:
    fingerprint: str
    reasons: tuple[str, ...]
    advice: str
    priority: float | None  # without `findings.confidence`, which is estimated when publishing
    needs_attention: bool
    model_evidence: list[EvidenceRow]  # also after a rejection or a correction
    history: list[ReviewRow]


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewedSubject:
    rows: SubjectRows
    findings: Mapping[str, FindingReviewState]  # by question id


def load_reviewed_subject(job: Job, ledger: Ledger, subject: str, now: float | None = None) -> ReviewedSubject | None:
    loaded = _load_subject(job, ledger, subject, time.time() if now is None else now)
    return loaded[0] if loaded else None


def submit_review(job: Job, ledger: Ledger, request: ReviewRequest, now: float | None = None) -> ReviewedSubject:
    """The decision is committed when this returns. It is not published."""
    now = time.time() if now is None else now
    with ledger.transaction():
        loaded = _load_subject(job, ledger, request.subject, now)
        state = loaded and loaded[0].findings.get(request.question_id)
        if not loaded or not state or state.fingerprint != request.fingerprint:
            raise FindingChangedError("The finding has changed since it was shown, so nothing was saved. Look again.")
        subject, reviews = loaded
        finding = next(row for row in subject.rows["findings"] if row["question_id"] == request.question_id)
        if finding["status"] == "not_applicable" and request.action not in ("note", "undo"):
            raise InvalidReviewError("The question does not apply to this subject. Review the answer that closed it.")
        if request.action == "waive" and finding["outcome"] == "pass":
            raise InvalidReviewError(NO_RISK_TO_WAIVE)
        if request.expires_on and request.expires_on < get_today(job, now):
            raise InvalidReviewError(f"The waiver would have expired on {request.expires_on}. Give a later date.")
        view, log = reviews.get_view(request.question_id), reviews.logs.get(request.question_id, [])
        names = [column.name for column in view.model.question.columns]
        table_text = "\n".join(format_table_row(map(row.get, names)) for row in request.corrected_rows)
        entry = DecisionInput(
            action=request.action,
            reviewer=request.reviewer,
            corrected_answer=table_text or request.corrected_answer,
            note=request.note,
            expires_on=request.expires_on,
            attached_evidence=[_build_evidence(ledger, finding, passage) for passage in request.passages],
            row_code=f"{request.fingerprint}-{len(log)}",
            source="browser",
            decided_at=now,
        )
        review = build_review(entry, view, log, now)
        check_undo(review, log)
        reviews.add_reviews([review])
        return cast("ReviewedSubject", load_reviewed_subject(job, ledger, request.subject, now))


def _load_subject(job: Job, ledger: Ledger, subject: str, now: float) -> tuple[ReviewedSubject, SubjectReviews] | None:
    if not (rows := ledger.subjects.load_rows(subject)):
        return None
    today = get_today(job, now)
    reviews = SubjectReviews(job, ledger, rows, today)
    views = apply_reviews(rows, reviews)
    finalize_rows(rows, job, today)
    history = build_review_rows(reviews.logs, views)
    gap_details = {gap["question_id"]: gap["detail"] for gap in rows["gaps"]}
    states = {}
    for finding in rows["findings"]:
        view = views[question_id := finding["question_id"]]
        features = extract_queue_features(finding, view.shown.evidence)
        entry = describe_queue_entry(
            finding, features, expect=view.model.question.expect, gap_detail=gap_details.get(question_id)
        )
        states[question_id] = FindingReviewState(
            fingerprint=_compute_fingerprint(finding, view),
            reasons=entry.reasons,
            advice=entry.advice,
            priority=entry.priority,
            needs_attention=(entry.priority or 0) >= ATTENTION_PRIORITY,
            model_evidence=view.model.evidence,
            history=[row for row in history if row["question_id"] == question_id],
        )
    return ReviewedSubject(rows=rows, findings=states), reviews


def _compute_fingerprint(finding: FindingRow, view: FindingView) -> str:
    """Another reviewer's acceptance, waiver or note does not change it."""
    model, question = view.model, view.model.question
    return ids.digest(
        (finding["finding_id"], finding["question"], finding["status"], finding["meets"], view.shown.answer_text),
        (model.finding["status"], model.answer_text, model.finding["missing"], model.quotes, model.content_key),
        (question.expect, question.if_not_found, finding["reason"] if finding["review"] == "disputed" else None),
    )


def _build_evidence(ledger: Ledger, finding: FindingRow, reference: PassageReference) -> EvidenceRow:
    for document in ledger.subjects.get(finding["subject"]).documents:
        if document.name == reference.document:
            passages = ledger.readings.passages(document.reading.id)
            for index, passage in enumerate(passages):
                if (passage.start, passage.end) == (reference.start, reference.end):
                    return build_attached_evidence(document, passages, index)
    raise FindingChangedError(f"{reference.document} has no passage at {reference.start}-{reference.end}. Look again.")
