"""Orders an imported decision against the log, so that an old file never reverts a newer decision. No I/O."""

from collections.abc import Sequence

from pipeline.domain.reviews import ANSWER_DECISIONS, Review
from pipeline.domain.values import same_answer
from pipeline.reviews.resolution import select_active_reviews


def get_decision_slot(review: Review) -> tuple[str, str]:
    """A reviewer has one decision on the answer at a time and, independently, one waiver."""
    return review.reviewer_key, "answer" if review.decision in ANSWER_DECISIONS else review.decision


def find_last_in_slot(review: Review, log: Sequence[Review]) -> Review | None:
    """Return the entry that `review` would replace or withdraw."""
    if review.decision == "note":
        return None
    if review.decision == "undo":
        return next((e for e in reversed(select_active_reviews(log)) if e.reviewer_key == review.reviewer_key), None)
    slot = get_decision_slot(review)
    return next(
        (entry for entry in reversed(log) if get_decision_slot(entry) == slot and not entry.is_superseded), None
    )


def find_original(review: Review, log: Sequence[Review]) -> Review | None:
    """Return the entry that was recorded when the same decision on the same published row was imported before."""
    originals = [
        entry
        for entry in log
        if (entry.row_code, entry.decision, entry.correction, entry.expires_on)
        == (review.row_code, review.decision, review.correction, review.expires_on)
        and (
            entry.reviewer_key == review.reviewer_key
            or review.is_unnamed
            or (entry.is_unnamed and entry.file_sha256 == review.file_sha256)
        )
    ]
    last = find_last_in_slot(review, log)
    # The same row of the same file was edited, imported, and then edited back.
    is_edited_back = (
        last is not None
        and last not in originals
        and (last.source, last.row_code) == (review.source, review.row_code)
        and last.decided_at <= review.decided_at
        and all(entry.file_sha256 not in (None, review.file_sha256) for entry in originals)
    )
    return originals[-1] if originals and not is_edited_back else None


def is_older_than(review: Review, entry: Review, log: Sequence[Review]) -> bool:
    """A row that already reflected `entry` is newer, whatever the clocks say."""
    if entry in log[: review.seen_count] or _is_misrecorded_as(review, entry):
        return False
    return review.decided_at < entry.decided_at


def _is_misrecorded_as(review: Review, entry: Review) -> bool:
    """Whether `entry` is the acceptance that version 1 stored for the correction `review` ("30" to "30 months")."""
    answer = entry.snapshot.finding["answer"]
    return (
        (entry.decision, entry.row_code, entry.file_sha256) == ("accept", review.row_code, None)
        and review.decision == "correct"
        and bool(answer and review.correction and same_answer(review.snapshot.question, answer, review.correction))
    )
