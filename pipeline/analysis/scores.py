"""The outcome of a finding, and the score of a subject."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from pipeline.domain.questions import Question, Severity
from pipeline.domain.reviews import CONTRADICTS_REVIEW
from pipeline.domain.rows import FindingOutcome, FindingRow, SubjectRows, SubjectScoreRow

_SEVERITIES: tuple[str, ...] = get_args(Severity)


def is_reviewed(finding: FindingRow) -> bool:
    return finding["review"] in ("accepted", "corrected")


def decide_outcome(question: Question, finding: FindingRow, *, violates_evidence_rules: bool) -> FindingOutcome | None:
    """An acceptance confirms the reading, not the source, so it does not override an evidence rule."""
    if not question.expect or finding["status"] == "not_applicable":
        return None
    outcome: FindingOutcome = "undecided"
    if finding["status"] == "not_found":
        outcome = question.if_not_found or "undecided"
    elif finding["meets"] is not None and (finding["basis"] != "inferred" or is_reviewed(finding)):
        outcome = "pass" if finding["meets"] else "fail"
    if outcome == "pass" and (violates_evidence_rules or not _is_established(finding)):
        outcome = "undecided"
    return "waived" if finding["outcome"] == "waived" and outcome != "pass" else outcome


def _is_established(finding: FindingRow) -> bool:
    """An acceptance does not cover text that became unread after it, which leaves the finding incomplete."""
    if CONTRADICTS_REVIEW in (finding["reason_codes"] or ()):
        return False
    if finding["status"] in ("supported", "not_found"):
        return True
    return is_reviewed(finding) and (finding["complete"] or finding["status"] != "partial")


def score_subject(rows: SubjectRows, questions: Sequence[Question]) -> SubjectScoreRow:
    """The score is the passing weight over all weight with an outcome other than `waived`."""
    weights = {question.id: question.weight for question in questions}
    decided = [(finding, outcome) for finding in rows["findings"] if (outcome := finding["outcome"])]
    counts = Counter(outcome for _, outcome in decided)
    total_weight = sum(weights[finding["question_id"]] for finding, outcome in decided if outcome != "waived")
    passing_weight = sum(weights[finding["question_id"]] for finding, outcome in decided if outcome == "pass")
    severities = [severity for finding, outcome in decided if outcome == "fail" and (severity := finding["severity"])]
    return {
        "subject": rows["subject"],
        "passed": counts["pass"],
        "failed": counts["fail"],
        "undecided": counts["undecided"],
        "waived": counts["waived"],
        "score": passing_weight / total_weight if total_weight else None,
        "max_severity": max(severities, key=_SEVERITIES.index, default=None),
    }
