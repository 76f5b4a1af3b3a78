"""Why a finding is in the review queue, and how urgent it is."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from pipeline.domain.findings import EVIDENCE_RULE_CODES
from pipeline.domain.reviews import CONTRADICTS_REVIEW, EXPECT_CHANGED, WAIVER_EXPIRED, WAIVER_INCOMPLETE
from pipeline.domain.rows import ANSWERED, EvidenceRow

ATTENTION_PRIORITY = 20.0  # the lowest priority of a finding that needs attention
_ROUTINE_PRIORITY = 10.0  # likewise, of an unreviewed finding with nothing against it
_SEVERITY_WEIGHTS = {"low": 1, "medium": 2, None: 2, "high": 4, "critical": 8}
_HIGH_ERROR_RATE = 0.2

_JUDGE_ANSWER = "Accept if the quotes show this answer. Otherwise correct it, or reject it."
_JUDGE_GAP = "Accept if the documents do not settle it. If they do, enter the answer under corrected_answer."
_JUDGE_FAILURE = "Accept if it was read correctly, which confirms the failure. To accept the risk, waive it."
_COMPARE_PAGE = "Compare the quotes with the page, then accept or correct."


class QueueReason(Enum):
    """In descending order of `urgency`, which is on the scale of an error rate."""

    WAIVER_INCOMPLETE = 0.96, "A waiver needs another reviewer's sign-off.", "Waive it too, if you accept the risk."
    FAILS = 0.95, "It fails what the job expects.", _JUDGE_FAILURE
    EXPECT_CHANGED = 0.94, "The review did not confirm this failure: the expectation has changed since.", _JUDGE_FAILURE
    WAIVER_EXPIRED = 0.93, "Its waiver has expired.", "Waive it again, or accept to confirm the outcome."
    CONTRADICTS_REVIEW = 0.92, "A reviewer overruled this answer, or gave another one.", _JUDGE_ANSWER
    CONTESTED = 0.9, "The sources disagree.", "Enter the answer that is in force, or accept that they conflict."
    DISPUTED = (
        0.85,
        "Reviewers disagree, so no answer is shown.",
        "Enter the right answer, or 'not stated'. A third reviewer settles it; a party can only change their decision.",
    )
    INFERRED = 0.8, "The answer is inferred: no passage states it.", "Accept only if it follows from the quotes."
    NOT_COMPARABLE = (
        0.75,
        "The answer cannot be compared with what the job expects.",
        "Correct it to a value that can be compared, or waive it.",
    )
    WITHHELD = 0.7, "The model's answer was withheld for want of support.", _JUDGE_GAP
    OCR = 0.65, "The quotes were read from a scan.", _COMPARE_PAGE
    UNCERTAIN_LAYOUT = 0.6, "A quoted page has a table, mark or stamp that its text may misrepresent.", _COMPARE_PAGE
    STALE = 0.55, "It was reviewed, and has changed since.", "Review it again: accept, reject or correct."
    AWAITING_SIGN_OFF = 0.5, "It needs another reviewer's sign-off.", "Decide it under your own name."
    EVIDENCE_RULE = (
        0.45,
        "No quote meets the question's evidence rules.",
        "Add a qualifying document, or waive it. Accepting the answer leaves it undecided.",
    )
    UNCLEAR = 0.4, "These passages bear on it and do not settle it.", _JUDGE_GAP
    PARTIAL = 0.35, "Only part of the answer is established.", _JUDGE_ANSWER
    UNCHECKED = 0.3, "No check has compared the answer with its quotes.", _JUDGE_ANSWER
    CALCULATED = 0.25, "The answer was calculated, and is not in the quotes.", "Redo the sum, then accept or correct."
    ERROR_PRONE = 0.2, "Reviewers have often overruled findings like this one.", _JUDGE_ANSWER
    UNREADABLE = 0.18, "Part of the subject could not be read.", f"Read it yourself. {_JUDGE_GAP}"
    FAILED = 0.16, "The request failed.", f"Run with --retry-failed, or read it yourself. {_JUDGE_GAP}"
    NEAR_MISS = 0.12, "The quoted passage comes close, and does not answer it.", _JUDGE_GAP
    NOT_FOUND = 0.08, "Nothing in the documents was found to speak to it.", _JUDGE_GAP
    SUPPORTED = 0.015, "Nothing is known against it.", _JUDGE_ANSWER
    REVIEWED = 0.01, "It has been reviewed.", "Nothing, unless you disagree with the answer shown."
    WAIVED = 0.0, "The risk has been accepted.", "Nothing, unless you disagree with the answer shown."

    def __init__(self, urgency: float, explanation: str, advice: str) -> None:
        self.urgency = urgency
        self.explanation = explanation
        self.advice = advice


_STATUS_REASONS = {
    "contested": QueueReason.CONTESTED,
    "unsupported": QueueReason.WITHHELD,
    "unclear": QueueReason.UNCLEAR,
    "partial": QueueReason.PARTIAL,
    "unchecked": QueueReason.UNCHECKED,
    "unreadable": QueueReason.UNREADABLE,
    "failed": QueueReason.FAILED,
    "not_found": QueueReason.NOT_FOUND,
    "supported": QueueReason.SUPPORTED,
}
# The error rate is estimated by status and basis, so an estimate replaces the urgency of these reasons.
_ESTIMATED_REASONS = {*_STATUS_REASONS.values(), QueueReason.INFERRED, QueueReason.CALCULATED, QueueReason.ERROR_PRONE}
_ROUTINE_REASONS = {QueueReason.NEAR_MISS, QueueReason.NOT_FOUND, QueueReason.SUPPORTED}
_OUTCOME_REASONS = {
    QueueReason.FAILS,
    QueueReason.EVIDENCE_RULE,
    QueueReason.WAIVER_INCOMPLETE,
    QueueReason.WAIVER_EXPIRED,
}
_FINISHED_REASONS = {QueueReason.REVIEWED, QueueReason.WAIVED}


class QueueFeatures(NamedTuple):
    """All that a finding's position in the queue depends on."""

    status: str
    outcome: str | None
    meets: bool | None
    review: str | None
    basis: str | None
    severity: str | None
    confidence: float | None
    reason_codes: Sequence[str]
    has_quotes: bool
    has_ocr: bool
    has_uncertain_layout: bool


QUEUE_FINDING_COLUMNS = ("finding_id", *QueueFeatures._fields[:-3])
QUEUE_EVIDENCE_COLUMNS = ("finding_id", "ocr", "layout_uncertain")


class QueueEntry(NamedTuple):
    reasons: tuple[str, ...]  # sentences, most urgent first
    advice: str
    priority: float | None  # None if the finding is not in the queue


def extract_queue_features(finding: Mapping[str, Any], evidence: Sequence[EvidenceRow]) -> QueueFeatures:
    flags = bool(evidence), any(row["ocr"] for row in evidence), any(row["layout_uncertain"] for row in evidence)
    return QueueFeatures._make([*(finding[column] for column in QUEUE_FINDING_COLUMNS[1:]), *flags])


def list_queue_reasons(features: QueueFeatures) -> list[QueueReason]:
    """Most urgent first. A finding that is pending or does not apply has none."""
    status, codes = features.status, features.reason_codes or ()
    if status not in _STATUS_REASONS:
        return []
    if features.review == "disputed":
        return [QueueReason.DISPUTED]
    is_reviewed = features.review in ("accepted", "rejected", "corrected")
    if features.outcome == "waived":
        return [QueueReason.WAIVED]
    conditions = {
        QueueReason.WAIVER_INCOMPLETE: WAIVER_INCOMPLETE in codes and features.outcome != "pass",
        QueueReason.WAIVER_EXPIRED: WAIVER_EXPIRED in codes and features.outcome != "pass",
        QueueReason.EXPECT_CHANGED: EXPECT_CHANGED in codes and features.outcome == "fail",
        # An acceptance does not decide these, so they stay in the queue until they are corrected or waived.
        QueueReason.NOT_COMPARABLE: status in ANSWERED and features.outcome is not None and features.meets is None,
        QueueReason.EVIDENCE_RULE: not EVIDENCE_RULE_CODES.isdisjoint(codes) and features.outcome == "undecided",
    }
    if is_reviewed:
        # What else keeps an accepted answer that meets `expect` from passing is text that nobody has read.
        is_held_back = bool(features.meets) and features.outcome == "undecided"
        conditions[QueueReason.STALE] = is_held_back and not conditions[QueueReason.EVIDENCE_RULE]
        return [reason for reason in QueueReason if conditions.get(reason)] or [QueueReason.REVIEWED]
    conditions |= {
        QueueReason.FAILS: features.outcome == "fail" or features.meets is False,
        QueueReason.EVIDENCE_RULE: not EVIDENCE_RULE_CODES.isdisjoint(codes),
        QueueReason.CONTRADICTS_REVIEW: CONTRADICTS_REVIEW in codes,
        QueueReason.INFERRED: features.basis == "inferred",
        QueueReason.OCR: features.has_ocr,
        QueueReason.UNCERTAIN_LAYOUT: features.has_uncertain_layout,
        QueueReason.STALE: features.review == "stale",
        QueueReason.AWAITING_SIGN_OFF: features.review == "awaiting_sign_off",
        QueueReason.CALCULATED: features.basis == "calculated",
        QueueReason.ERROR_PRONE: features.confidence is not None and features.confidence <= 1 - _HIGH_ERROR_RATE,
        QueueReason.NEAR_MISS: status == "not_found" and features.has_quotes,
    }
    conditions[_STATUS_REASONS[status]] = status != "supported" or not any(conditions.values())
    return [reason for reason in QueueReason if conditions.get(reason)]


def compute_priority(features: QueueFeatures) -> float | None:
    """Findings that need attention come first, then other unreviewed ones: each by urgency times severity."""
    if not (reasons := list_queue_reasons(features)):
        return None
    urgency = reasons[0].urgency
    if reasons[0] in _FINISHED_REASONS:
        return urgency
    if features.confidence is not None:
        error_rate = 1 - features.confidence
        urgency = max([error_rate, *(r.urgency + error_rate / 100 for r in reasons if r not in _ESTIMATED_REASONS)])
    base_priority = _ROUTINE_PRIORITY if reasons[0] in _ROUTINE_REASONS else ATTENTION_PRIORITY
    return base_priority + urgency * _SEVERITY_WEIGHTS[features.severity]


def describe_queue_entry(
    finding: Mapping[str, Any], features: QueueFeatures, *, expect: str, gap_detail: str | None
) -> QueueEntry:
    if not (reasons := list_queue_reasons(features)):
        return QueueEntry((), "", None)
    status_reason = _STATUS_REASONS[features.status]
    # A gap's detail says what its status would, and more.
    sentences = [reason.explanation for reason in reasons if not (gap_detail and reason is status_reason)]
    if expect and {QueueReason.FAILS, QueueReason.EXPECT_CHANGED, QueueReason.NOT_COMPARABLE}.intersection(reasons):
        sentences.insert(1, f"Expected: {expect}.")
    if gap_detail or finding["missing"]:
        sentences.append(gap_detail or f"Missing: {finding['missing']}")
    is_overruled = features.review in ("stale", "awaiting_sign_off") and features.status == "unsupported"
    if QueueReason.WITHHELD in reasons and finding["model_answer"] and not is_overruled:
        sentences.append(f"It said: {finding['model_answer']}.")
    # A gap is judged as a gap, even if it is stale or was read from a scan.
    is_plain_gap = finding["answer"] is None and status_reason in reasons and reasons[0] not in _OUTCOME_REASONS
    return QueueEntry(
        tuple(sentences), (status_reason if is_plain_gap else reasons[0]).advice, compute_priority(features)
    )
