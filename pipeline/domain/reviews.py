"""A reviewer's decision, as it is stored and as it is published."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, TypedDict

from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.ids import digest

type Decision = Literal["accept", "reject", "correct", "waive", "note", "undo"]
type ReviewState = Literal["accepted", "rejected", "corrected", "disputed", "stale", "awaiting_sign_off"]
type ConfidenceKey = tuple[str, str, str | None, bool]  # question id, status, basis, and whether `meets` is False

ANSWER_DECISIONS = ("accept", "reject", "correct")  # these judge the answer; the others leave it as it is
NO_ACTION = "None:"  # the prefix of the action of a gap that a reviewer has signed off
REVIEWER_CLAIM = "reviewer"  # replaces the text in the id of the claim that cites a reviewer's passages
UNNAMED_PREFIX = "unnamed "  # the prefix of a generated reviewer name
UNKNOWN_EXPECT = "?"  # in a snapshot: the workbook was published under an `expect` that has since been edited

# The reason codes that reviews add to a finding.
EXPECT_CHANGED = "expect_changed"
WAIVER_EXPIRED = "waiver_expired"
WAIVER_INCOMPLETE = "waiver_incomplete"  # it lacks a sign-off
CONTRADICTS_REVIEW = "contradicts_review"  # a newer reply goes against a stale rejection or correction


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Review:
    """An entry of a finding's append-only log. `decision` is about the model's finding in `snapshot`."""

    subject: str
    question_id: str
    decision: Decision
    # correct: the right answer. reject: the correction that was rejected, if any.
    # waive: the correction that was shown, "" for a withheld answer, or None for the model's finding.
    correction: str | None
    note: str | None
    reviewer: str
    reviewed_at: float  # when it was recorded, in seconds since the epoch
    decided_at: float  # when its file was saved
    source: str  # a file name, or "browser"
    file_sha256: str | None
    row_code: str
    seen_count: int | None  # how many entries of the log the reviewer's row reflected; None in version 1
    settles_dispute: bool
    is_superseded: bool  # it was imported after a newer decision of the same reviewer, and never counts
    expires_on: str | None  # the last day of a waiver, as an ISO date
    # The keys that `subject` and `question_id` had at the last run, by which a rename is detected.
    subject_key: str | None
    question_key: str | None
    snapshot: FindingSnapshot

    @property
    def reviewer_key(self) -> str:
        return self.reviewer.casefold()

    @property
    def is_unnamed(self) -> bool:
        return self.reviewer.startswith(UNNAMED_PREFIX)


class ReviewRow(TypedDict):
    finding_id: str
    subject: str
    question_id: str
    decision: str
    corrected_answer: str | None
    note: str | None
    reviewer: str
    reviewed_at: datetime
    state: str  # current, disputed, superseded, undone, expired or stale
    reviewed_status: str
    reviewed_answer: str | None
    source: str
    expires_on: Annotated[str, "date"] | None
    review_id: str
    record: str  # the whole review as JSON, from which it is restored to a ledger that lacks it


def make_review_id(reviewed_at: float, reviewer: str, row_code: str, decision: str) -> str:
    return "r_" + digest(float(reviewed_at), reviewer, row_code, decision)


def is_failure_confirmed(finding: Mapping[str, Any]) -> bool:
    """Whether a reviewer signed off the finding while it failed the current `expect`."""
    is_signed_off = finding["review"] in ("accepted", "corrected")
    return is_signed_off and finding["outcome"] == "fail" and EXPECT_CHANGED not in (finding["reason_codes"] or ())
