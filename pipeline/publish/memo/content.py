"""Selects and words the findings of a memo."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import get_args

from pipeline.domain.questions import Severity
from pipeline.domain.reviews import (
    ANSWER_DECISIONS,
    CONTRADICTS_REVIEW,
    EXPECT_CHANGED,
    WAIVER_EXPIRED,
    ReviewRow,
    is_failure_confirmed,
)
from pipeline.domain.rows import FindingRow, SubjectRows, SubjectScoreRow
from pipeline.publish.excerpts import Quote, list_item_rows, list_quotes

MAX_ENTRIES = 500  # of each severity, and of each other section
SEVERITIES: tuple[str | None, ...] = (*reversed(get_args(Severity)), None)  # most severe first

_SIGN_OFFS = {
    "accepted": "Confirmed by {}.",
    "corrected": "Answer given by {}.",
    "rejected": "The model's answer was rejected by {}.",
    "disputed": "Disputed between {}.",
    "awaiting_sign_off": "Reviewed by {}; a further sign-off is required.",
    "stale": "Not reviewed since the documents, the question or the answer changed.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    finding: FindingRow
    quotes: Sequence[Quote]
    item_rows: Sequence[dict[str, str]]
    caveat: str | None  # why the finding is not plainly supported
    sign_off: str


class MemoContent:
    """`entries` is by outcome and severity, and `totals` counts those past `MAX_ENTRIES` too."""

    def __init__(self, subjects: Iterable[tuple[SubjectRows, SubjectScoreRow]], reviews: Iterable[ReviewRow]) -> None:
        self.scores: list[SubjectScoreRow] = []
        self.entries: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
        self.totals: Counter[str] = Counter()
        self.confirmed_failure_count = 0
        self.document_count = 0
        self.unread_documents: list[tuple[str, str]] = []  # name and cause
        self._reviews: dict[str, list[ReviewRow]] = defaultdict(list)
        for review in reviews:
            if review["state"] in ("current", "disputed"):
                self._reviews[review["finding_id"]].append(review)
        for rows, score in subjects:
            self.scores.append(score)
            self._add_subject(rows)

    def list_entries(self, outcome: str) -> list[Entry]:
        """Return at most `MAX_ENTRIES`, most severe first."""
        return [entry for severity in SEVERITIES for entry in self.entries[outcome, severity]][:MAX_ENTRIES]

    def _add_subject(self, rows: SubjectRows) -> None:
        self.document_count += len(rows["documents"])
        gaps = {gap["question_id"]: gap["detail"] for gap in rows["gaps"]}
        self.unread_documents += [
            (gap["document"] or rows["subject"], gap["detail"]) for gap in rows["gaps"] if gap["question_id"] is None
        ]
        for finding in rows["findings"]:
            if (outcome := finding["outcome"]) is None or outcome == "pass":
                continue
            self.totals[outcome] += 1
            self.confirmed_failure_count += is_failure_confirmed(finding)
            if len(entries := self.entries[outcome, finding["severity"]]) < MAX_ENTRIES:
                entry = Entry(
                    finding=finding,
                    quotes=list_quotes(rows, finding),
                    item_rows=list_item_rows(rows, finding),
                    caveat=_describe_caveat(finding, gaps.get(finding["question_id"])),
                    sign_off=self._describe_sign_off(finding),
                )
                entries.append(entry)

    def _describe_sign_off(self, finding: FindingRow) -> str:
        reviews = self._reviews.get(finding["finding_id"], [])
        waivers = [review for review in reviews if review["decision"] == "waive"]
        if finding["outcome"] == "waived":
            expiry = waivers[-1]["expires_on"] if waivers else None
            term = f"until {format_date(date.fromisoformat(expiry))}" if expiry else "with no expiry"
            return f"Waived by {_list_reviewers(waivers, finding)}, {term}."
        reviewers = _list_reviewers([review for review in reviews if review["decision"] in ANSWER_DECISIONS], finding)
        if WAIVER_EXPIRED in finding["reason_codes"]:
            return "Its waiver has expired, and it has not been reviewed since."
        if CONTRADICTS_REVIEW in finding["reason_codes"]:
            return "It goes against a reviewer's earlier decision, and has not been reviewed since."
        if finding["outcome"] == "undecided" and finding["review"] == "accepted":
            return f"Reviewed by {reviewers}, and still open."
        if EXPECT_CHANGED in finding["reason_codes"]:
            return f"The answer was accepted by {reviewers}, before the requirement changed."
        return _SIGN_OFFS.get(finding["review"] or "", "Not yet reviewed.").format(reviewers)


def format_date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _describe_caveat(finding: FindingRow, gap_detail: str | None) -> str | None:
    missing = finding["missing"] if finding["status"] == "partial" else None
    return f"Not fully established: {missing.rstrip('.')}." if missing else gap_detail


def _list_reviewers(reviews: Sequence[ReviewRow], finding: FindingRow) -> str:
    dates = {review["reviewer"]: review["reviewed_at"].date() for review in reviews}
    names = " and ".join(f"{name or 'a reviewer'} ({format_date(day)})" for name, day in dates.items())
    return names or finding["reviewer"] or "a reviewer"
