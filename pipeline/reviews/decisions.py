"""Validates what a reviewer entered, in a workbook or in the browser, and converts it to a log entry. No I/O."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from pipeline.domain.finding_snapshot import FindingSnapshot, compute_question_key, format_table_row
from pipeline.domain.questions import CONFLICTING, NOT_APPLICABLE, NOT_STATED, UNCLEAR, Question
from pipeline.domain.reviews import ANSWER_DECISIONS, UNNAMED_PREFIX, Decision, Review
from pipeline.domain.rows import EvidenceRow
from pipeline.domain.values import OTHER, Value, get_answer_type, parse_answer, parse_table_row
from pipeline.errors import UsageError
from pipeline.reviews.matching import is_same_statement
from pipeline.reviews.resolution import select_active_reviews
from pipeline.reviews.subject_reviews import FindingView

NO_RISK_TO_WAIVE = "The finding passes, so there is no risk to waive."


class InvalidReviewError(UsageError):
    """One decision cannot be recorded."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DecisionInput:
    action: Decision  # about the finding as it was shown, which may include another review
    reviewer: str
    corrected_answer: str = ""  # for a table, one row on each line
    note: str = ""
    expires_on: date | None = None
    attached_evidence: Sequence[EvidenceRow] = ()
    row_code: str
    source: str
    file_sha256: str | None = None
    decided_at: float


def build_review(entry: DecisionInput, view: FindingView, log: Sequence[Review], now: float) -> Review:
    finding, reviewer = view.model.finding, " ".join(entry.reviewer.split())
    if not reviewer:
        raise InvalidReviewError("The reviewer is empty. Enter a name.")
    if finding["status"] == "pending":
        raise InvalidReviewError("The finding is pending. Review it once it has come back.")
    if entry.action in ("waive", "note") and not entry.note.strip():
        raise InvalidReviewError(f"{entry.action!r} needs a review_note.")
    if entry.action not in ANSWER_DECISIONS and entry.corrected_answer:
        raise InvalidReviewError(f"{entry.action!r} takes no corrected_answer. Record the correction first.")
    if entry.action != "waive" and entry.expires_on:
        raise InvalidReviewError("expires_on is set, but only a waiver expires. Clear it, or write waive.")
    decision, correction = _translate_action(entry, view)
    return Review(
        subject=finding["subject"],
        question_id=finding["question_id"],
        decision=decision,
        correction=correction,
        note=entry.note.strip() or None,
        reviewer=reviewer,
        # The log is ordered by this time, also after the clock was set back.
        reviewed_at=max([now, *(review.reviewed_at for review in log)]),
        decided_at=entry.decided_at,
        source=entry.source,
        file_sha256=entry.file_sha256,
        row_code=entry.row_code,
        seen_count=view.review_count,
        settles_dispute=decision in ANSWER_DECISIONS and _can_settle(reviewer, view),
        is_superseded=False,
        expires_on=entry.expires_on.isoformat() if entry.expires_on else None,
        subject_key=view.model.content_key,
        question_key=compute_question_key(view.model.question),
        snapshot=replace(view.model, attached_evidence=entry.attached_evidence),
    )


def check_undo(review: Review, log: Sequence[Review]) -> None:
    if review.decision == "undo" and all(r.reviewer_key != review.reviewer_key for r in select_active_reviews(log)):
        raise InvalidReviewError(f"{review.reviewer} has no decision on this finding to undo.")


def _can_settle(reviewer: str, view: FindingView) -> bool:
    """A party to a dispute only replaces their own decision. An unnamed reviewer could be any named party."""
    parties = view.resolution.reviews
    if view.resolution.verdict != "disputed" or any(party.reviewer_key == reviewer.casefold() for party in parties):
        return False
    return not reviewer.startswith(UNNAMED_PREFIX) or all(party.is_unnamed for party in parties)


def _translate_action(entry: DecisionInput, view: FindingView) -> tuple[Decision, str | None]:
    """Return the decision about the model's finding that the action on the shown finding implies."""
    action, verdict = entry.action, view.resolution.verdict
    if action == "waive":
        if not view.model.question.expect:
            raise InvalidReviewError("The question has no `expect`, so there is no outcome to waive.")
        if verdict == "disputed":
            raise InvalidReviewError("A disputed finding cannot be waived. Settle the dispute first.")
        return action, view.resolution.shown_override
    if action not in ANSWER_DECISIONS:
        return action, None
    if entry.corrected_answer.strip():
        correction = parse_correction(entry.corrected_answer, view.model.question)
        if action == "accept" and not _shows_answer(view.shown, correction):
            raise InvalidReviewError("The decision is accept, but corrected_answer holds another answer. Clear one.")
        return ("accept", None) if _shows_answer(view.model, correction) else ("correct", correction)
    if action == "correct":
        raise InvalidReviewError("'correct' needs a corrected_answer. If the answer is right as it is, write accept.")
    if verdict == "disputed" and action == "accept":
        raise InvalidReviewError("A disputed row shows no answer to accept. Enter the answer under corrected_answer.")
    if verdict in ("rejected", "withheld"):
        return "reject", None
    if verdict == "corrected":
        return "correct" if action == "accept" else "reject", view.resolution.correction
    return action, None


def _shows_answer(snapshot: FindingSnapshot, answer: str) -> bool:
    if snapshot.answer_text is None:
        return answer == NOT_STATED and snapshot.finding["status"] == "not_found"
    return is_same_statement(snapshot.question, snapshot.answer_text, answer)


def parse_correction(text: str, question: Question) -> str:
    """Return the canonical form of `text`, if it is an answer that `question` can have."""
    value = parse_answer(question, text)
    if value.text in (NOT_STATED, NOT_APPLICABLE) and not value.qualified and not (question.columns and "|" in text):
        return value.text
    if question.columns:
        return "\n".join(_parse_row(line, question) for line in text.splitlines() if line.strip())
    if value.text in (UNCLEAR, CONFLICTING, ""):
        raise InvalidReviewError(
            f"{text!r} is no answer. To withhold an answer, reject it; to agree with a gap, accept."
        )
    _check_type(text, value, question)
    return value.text


def _parse_row(line: str, question: Question) -> str:
    if not (values := parse_table_row(question, line)):
        header = format_table_row(column.name for column in question.columns)
        raise InvalidReviewError(f"{line!r} is not a row of this table. Write one row on each line, as: {header}")
    for column in question.columns:
        if (value := values[column.name]).text != NOT_STATED:
            _check_type(value.text, value, Question(id=column.name, question=column.name, type=column.type))
    if all(value.text == NOT_STATED for value in values.values()):
        raise InvalidReviewError(f"The row {line!r} has no value. Remove it.")
    return format_table_row(value.text for value in values.values())


def _check_type(text: str, value: Value, question: Question) -> None:
    answer_type = get_answer_type(question)
    # For a closed type, `value.text` omits a qualifier, so "yes, except backups" would be recorded as "yes".
    if answer_type.allowed_answers and (value.qualified or not answer_type.is_parsed(value)):
        if value.text.startswith(OTHER) and question.choices:
            return
        allowed = ", ".join([*answer_type.allowed_answers, *(["'other: …'"] if question.choices else [])])
        raise InvalidReviewError(f"{text!r} is not {allowed} or 'not stated'. Put any qualification in review_note.")
    # Words may stand for a date or a number ("perpetual"). Digits that do not parse are a typo, or are ambiguous.
    if not answer_type.is_parsed(value) and not re.search(r"[^\W\d_]", value.text):
        raise InvalidReviewError(f"{text!r} is ambiguous. Write a date as YYYY-MM-DD, and a number as 1234.5.")
