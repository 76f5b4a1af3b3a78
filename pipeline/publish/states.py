"""How a finding is shown: its status, unless a reviewer has overruled it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

from pipeline.domain.ids import make_claim_id
from pipeline.domain.reviews import REVIEWER_CLAIM
from pipeline.domain.rows import ClaimRow, EvidenceRow, Status, SubjectRows

STATUSES: tuple[Status, ...] = get_args(Status)
OVERRULED = frozenset({"rejected", "corrected", "disputed"})
SIGNED_OFF = frozenset({"accepted", "rejected", "corrected"})

Group = Literal["firm", "reserved", "contested", "gap"]
GROUPS: Mapping[Group, str] = {
    "firm": "Well supported",
    "reserved": "With reservations",
    "contested": "Contested",
    "gap": "Gaps",
}


class State(NamedTuple):
    label: str
    mark: str  # so that colour is never the only sign
    group: Group
    meaning: str


STATES: Mapping[str, State] = {
    "supported": State("Supported", "✓", "firm", "The check found that the quotes support it."),
    "corrected": State("Corrected", "✎", "firm", "A reviewer gave the answer."),
    "partial": State("Partial", "◐", "reserved", "Only part is supported, or part of the subject went unread."),
    "unchecked": State("Unchecked", "○", "reserved", "Cited, but the quotes have not been checked."),
    "contested": State("Contested", "≠", "contested", "The sources disagree; every side is kept."),
    "disputed": State("Disputed", "⇄", "contested", "Reviewers disagree, so no answer is shown."),
    "unclear": State("Unclear", "?", "gap", "The cited passages bear on it and do not settle it."),
    "unsupported": State("Unsupported", "∅", "gap", "The answer had no support, and is withheld."),
    "rejected": State("Rejected", "✗", "gap", "A reviewer rejected the finding."),
    "not_found": State("Not found", "–", "gap", "All was read and nothing found. It is not a “no”."),
    "unreadable": State("Unreadable", "▨", "gap", "Nothing was found, and some pages could not be read."),
    "failed": State("Failed", "!", "gap", "No usable reply came back."),
    "pending": State("Pending", "…", "gap", "Not back yet, or held by the budget."),
    "not_applicable": State("Not applicable", "·", "firm", "The question's condition does not hold."),
}


def get_state(status: str, review: str | None, *, answered: bool) -> str:
    # A correction to "not stated" leaves the gap that `status` names.
    if review is None or review not in OVERRULED or (review == "corrected" and not answered):
        return status
    return review


def select_standing_claims(rows: SubjectRows) -> tuple[list[ClaimRow], list[EvidenceRow]]:
    """What may be passed on as established: nothing retracted, and nothing that a reviewer overruled."""
    overruled = {finding["finding_id"] for finding in rows["findings"] if finding["review"] in OVERRULED}
    return (
        [claim for claim in rows["claims"] if not claim["retracted"] and claim["finding_id"] not in overruled],
        [row for row in rows["evidence"] if row["finding_id"] not in overruled],
    )


def get_correction_evidence(rows: SubjectRows) -> list[EvidenceRow]:
    """Return the passages that reviewers attached to their corrections, and those of the table rows that they kept."""
    corrected_ids = {finding["finding_id"] for finding in rows["findings"] if finding["review"] == "corrected"}
    claim_ids = {make_claim_id(finding_id, REVIEWER_CLAIM) for finding_id in corrected_ids}
    claim_ids |= {item["claim_id"] or "" for item in rows["items"] if item["finding_id"] in corrected_ids}
    return [row for row in rows["evidence"] if row["claim_id"] in claim_ids]
