"""Applies reviews to the model's findings as they are published. The ledger's own rows never change."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime

from pipeline.domain.ids import make_finding_id
from pipeline.domain.job import Job
from pipeline.domain.reviews import Review, ReviewRow, make_review_id
from pipeline.domain.rows import SubjectRows
from pipeline.ledger import Ledger
from pipeline.ledger.reviews import encode_review
from pipeline.reviews.resolution import is_expired, select_active_reviews
from pipeline.reviews.subject_reviews import FindingView, SubjectReviews


class ReviewOverlay:
    """For one publication: `apply` it to a subject, then take that subject's `get_review_rows`."""

    def __init__(self, job: Job, ledger: Ledger, today: date) -> None:
        self._job = job
        self._ledger = ledger
        self._today = today
        self._revisions = ledger.reviews.get_subject_revisions(today)
        self._review_rows: dict[str, list[ReviewRow]] = {}
        self.reviewed_subjects = self._revisions.keys()

    def get_subject_revision(self, subject: str) -> str:
        """Return a text that changes whenever `apply` could give another result for the same rows."""
        return f"{revision} {self._job.sign_offs}" if (revision := self._revisions.get(subject)) else ""

    def apply(self, rows: SubjectRows) -> None:
        if rows["subject"] in self._revisions:
            reviews = SubjectReviews(self._job, self._ledger, rows, self._today)
            self._review_rows[reviews.subject] = build_review_rows(reviews.logs, apply_reviews(rows, reviews))

    def get_review_rows(self, subject: str) -> list[ReviewRow]:
        """Call it once for each subject. Without a preceding `apply`, every review is stale."""
        if subject not in self._revisions:
            return []
        return self._review_rows.pop(subject, None) or build_review_rows(self._ledger.reviews.load_logs(subject), {})


def apply_subject_reviews(job: Job, ledger: Ledger, rows: SubjectRows, today: date) -> None:
    """Update `rows` in place, outside a publication."""
    if ledger.reviews.has_subject(rows["subject"]):
        apply_reviews(rows, SubjectReviews(job, ledger, rows, today))


def apply_reviews(rows: SubjectRows, reviews: SubjectReviews) -> dict[str, FindingView]:
    """Update `rows` in place, and return each finding's view by question id."""
    views = {question_id: reviews.get_view(question_id) for question_id in reviews.snapshots}
    shown = [view.shown for view in views.values()]
    document_gaps = [gap for gap in rows["gaps"] if gap["question_id"] is None]
    rows["findings"] = [snapshot.finding.copy() for snapshot in shown]
    rows["claims"] = [row for snapshot in shown for row in snapshot.claims]
    rows["evidence"] = [row for snapshot in shown for row in snapshot.evidence]
    rows["items"] = [row for snapshot in shown for row in snapshot.items]
    rows["gaps"] = [*document_gaps, *(row for snapshot in shown for row in snapshot.gaps)]
    return views


def build_review_rows(logs: Mapping[str, Sequence[Review]], views: Mapping[str, FindingView]) -> list[ReviewRow]:
    return [
        ReviewRow(
            finding_id=make_finding_id(review.subject, question_id),
            subject=review.subject,
            question_id=question_id,
            decision=review.decision,
            corrected_answer=review.correction if review.decision == "correct" else None,
            note=review.note,
            reviewer=review.reviewer,
            reviewed_at=datetime.fromtimestamp(review.reviewed_at, UTC),
            state=state,
            reviewed_status=review.snapshot.finding["status"],
            reviewed_answer=review.snapshot.finding["answer"],
            source=review.source,
            expires_on=review.expires_on,
            review_id=make_review_id(review.reviewed_at, review.reviewer, review.row_code, review.decision),
            record=encode_review(review),
        )
        for question_id, log in logs.items()
        for review, state in zip(log, _classify_reviews(log, views.get(question_id)), strict=True)
    ]


def _classify_reviews(log: Sequence[Review], view: FindingView | None) -> Iterator[str]:
    active = select_active_reviews(log)
    for review in log:
        if review.is_superseded:
            yield "superseded"
        elif review.decision != "undo" and review not in active:
            yield "undone"
        elif view is None:
            yield "stale"
        elif review.decision in ("note", "undo"):
            yield "current"
        elif review in view.resolution.waivers:
            yield "expired" if is_expired(review, view.model.today) else "current"
        elif review.decision == "waive":
            yield "superseded" if view.resolution.waivers else "stale"
        elif view.resolution.verdict in (None, "withheld"):
            yield "stale"
        elif review in view.resolution.reviews:
            yield "disputed" if view.resolution.verdict == "disputed" else "current"
        else:
            yield "superseded"
