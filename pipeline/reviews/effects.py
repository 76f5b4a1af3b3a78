"""Rewrites a finding as its reviews require. `status` always describes `answer`, whatever `review` is. No I/O."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import cast

from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.questions import NOT_STATED
from pipeline.domain.reviews import (
    CONTRADICTS_REVIEW,
    EXPECT_CHANGED,
    NO_ACTION,
    WAIVER_EXPIRED,
    WAIVER_INCOMPLETE,
    Review,
)
from pipeline.domain.rows import ClaimRow, DocumentRow, GapRow, Status
from pipeline.domain.values import meets, parse_answer
from pipeline.reviews.corrected_rows import attach_evidence, replace_table_rows
from pipeline.reviews.resolution import Resolution, is_expired

_NO_ANSWER = dict.fromkeys(
    ("answer", "answer_number", "answer_unit", "answer_date", "basis", "meets", "missing", "verdict")
)
_ENTER_ANSWER = "Enter the right answer, or 'not stated', in a review."


def apply_resolution(
    snapshot: FindingSnapshot, resolution: Resolution, documents: Sequence[DocumentRow]
) -> FindingSnapshot:
    shown = _apply_verdict(snapshot, resolution)
    if resolution.verdict in ("accepted", "corrected") and shown.finding["answer"] is not None:
        shown = attach_evidence(shown, [r for r in resolution.reviews if r.decision != "reject"], documents)
    waivers = [waiver for waiver in resolution.waivers if not is_expired(waiver, snapshot.today)]
    signers = [*(resolution.reviews if resolution.state != "stale" else ()), *waivers]
    reason_codes = [*(shown.finding["reason_codes"] or ())]
    if resolution.state in ("accepted", "corrected") and not any(_has_same_expect(r, shown) for r in signers):
        reason_codes.append(EXPECT_CHANGED)
    if resolution.is_contradicted:
        reason_codes.append(CONTRADICTS_REVIEW)
    if waivers and not resolution.is_waived:
        reason_codes.append(WAIVER_INCOMPLETE)
    elif not resolution.is_waived and _has_unreviewed_expiry(resolution, snapshot.today):
        reason_codes.append(WAIVER_EXPIRED)
    return shown.update_finding(
        review=resolution.state,
        reviewer=_format_names(signers) or None,
        review_note=_format_notes([*signers, *resolution.notes], signers) or None,
        outcome="waived" if resolution.is_waived else None,
        reason_codes=reason_codes,
    )


def _apply_verdict(snapshot: FindingSnapshot, resolution: Resolution) -> FindingSnapshot:
    reviews = resolution.reviews
    match resolution.verdict:
        case "accepted":
            # An accepted answer outlives an edit, but nobody has accepted what the edit left unread.
            if resolution.state != "accepted" or not any(r.snapshot.has_same_documents(snapshot) for r in reviews):
                return snapshot
            action = f"{NO_ACTION} accepted by {_format_signature(reviews)}."
            gaps = [cast("GapRow", {**gap, "action": action}) for gap in snapshot.gaps]
            return replace(snapshot.update_finding(complete=True), gaps=gaps)
        case "corrected":
            return _apply_correction(snapshot, resolution)
        case "rejected":
            detail = f"Rejected by {_format_signature(reviews)}. {_format_notes(reviews, reviews)}".strip()
            return _withhold(snapshot, detail, _ENTER_ANSWER)
        case "withheld":
            is_edited = not all(review.snapshot.has_same_documents(snapshot) for review in reviews)
            change = "the documents have changed since" if is_edited else "the model has since reworded it"
            detail = f"Withheld: {_format_positions(reviews)}, and {change}. {_format_model_answer(snapshot)}"
            return _withhold(snapshot, detail.strip(), _ENTER_ANSWER)
        case "disputed":
            detail = f"Reviewers disagree: {_format_positions(reviews)}. {_format_model_answer(snapshot)}".strip()
            action = "Have a third reviewer decide it, or have one of them change their decision."
            return _convert_to_gap(snapshot, "unclear" if snapshot.evidence else "unsupported", detail, action)
        case None:
            return snapshot


def _apply_correction(snapshot: FindingSnapshot, resolution: Resolution) -> FindingSnapshot:
    correction, signature = resolution.correction or "", _format_signature(resolution.reviews)
    is_signed_off = resolution.state == "corrected"
    corrected = _retract_claims(snapshot, f"Corrected by {signature}.").update_finding(complete=is_signed_off)
    if correction == NOT_STATED:
        detail = f"Not stated, according to {signature}."
        if not is_signed_off:  # `not_found` could pass, or close other questions
            return _convert_to_gap(corrected, "unsupported", detail, "Have a second reviewer sign it off.")
        status: Status = "not_found" if snapshot.is_fully_read else "unreadable"
        return _convert_to_gap(corrected, status, detail, f"{NO_ACTION} it has been reviewed.")
    notes = _format_notes(resolution.reviews, resolution.reviews)
    reason = " ".join(filter(None, (f"Given by {signature}.", notes, _format_model_answer(snapshot))))
    corrected = replace(
        corrected.update_finding(**_NO_ANSWER, status="unchecked", reason=reason, reason_codes=[]), gaps=[]
    )
    if snapshot.question.columns:
        return replace_table_rows(corrected, snapshot, correction)
    # The answer is the stored text, so that a stricter parser cannot change or drop an earlier correction.
    value = parse_answer(snapshot.question, correction)
    typed_columns = {"answer_number": value.number, "answer_unit": value.unit, "answer_date": value.date}
    return corrected.update_finding(answer=correction, **typed_columns)


def _withhold(snapshot: FindingSnapshot, detail: str, action: str) -> FindingSnapshot:
    status = snapshot.finding["status"]
    keeps_status = snapshot.finding["answer"] is None and status != "not_found"
    return _convert_to_gap(_retract_claims(snapshot, detail), status if keeps_status else "unsupported", detail, action)


def _retract_claims(snapshot: FindingSnapshot, reason: str) -> FindingSnapshot:
    """The claims of a gap assert no answer, and are kept."""
    if snapshot.finding["answer"] is None:
        return snapshot
    retraction = {"retracted": True, "reason": reason}
    claims = [claim if claim["retracted"] else cast("ClaimRow", {**claim, **retraction}) for claim in snapshot.claims]
    return replace(snapshot, claims=claims, evidence=[])


def _convert_to_gap(snapshot: FindingSnapshot, status: Status, detail: str, action: str) -> FindingSnapshot:
    gap = GapRow(
        subject=snapshot.finding["subject"],
        question_id=snapshot.finding["question_id"],
        document=None,
        pages=None,
        kind=status,
        detail=detail,
        attempts=max((gap["attempts"] for gap in snapshot.gaps), default=1),
        action=action,
    )
    snapshot = snapshot.update_finding(**_NO_ANSWER, status=status, reason=detail, reason_codes=[])
    return replace(snapshot, gaps=[gap], items=[])


def _has_same_expect(review: Review, shown: FindingSnapshot) -> bool:
    """Whether the reviewer saw the answer compared as it is now. A relative date can change the result too."""
    reviewed, question, answer = review.snapshot, shown.question, shown.finding["answer"]
    if reviewed.question.expect != question.expect:
        return False
    if answer is None:
        return reviewed.question.if_not_found == question.if_not_found
    if not (reviewed.today and shown.today) or reviewed.today == shown.today:
        return True
    value = parse_answer(question, answer)
    return len({meets(question, value, date.fromisoformat(day)) for day in (reviewed.today, shown.today)}) == 1


def _has_unreviewed_expiry(resolution: Resolution, today: str | None) -> bool:
    last_review_day = max((review.snapshot.today or "" for review in resolution.reviews), default="")
    return any(is_expired(waiver, today) and not is_expired(waiver, last_review_day) for waiver in resolution.waivers)


def _format_names(reviews: Iterable[Review]) -> str:
    return ", ".join({review.reviewer_key: review.reviewer for review in reviews}.values())


def _format_signature(reviews: Sequence[Review]) -> str:
    return f"{_format_names(reviews)} on {datetime.fromtimestamp(reviews[-1].reviewed_at, UTC).date()}"


def _format_notes(reviews: Sequence[Review], signers: Sequence[Review]) -> str:
    """Each note names its author, unless that is the only signer."""
    signer_keys = {review.reviewer_key for review in signers}
    notes = (r.note if signer_keys == {r.reviewer_key} else f"{r.reviewer}: {r.note}" for r in reviews if r.note)
    return "\n".join(dict.fromkeys(notes))


def _format_model_answer(snapshot: FindingSnapshot) -> str:
    return f"The model said: {answer}." if (answer := snapshot.finding["model_answer"]) else ""


def _format_positions(reviews: Sequence[Review]) -> str:
    def format_position(review: Review) -> str:
        if review.decision == "correct":
            return f"{review.reviewer} corrected it to “{review.correction}”"
        return f"{review.reviewer} {review.decision}ed {f'“{review.correction}”' if review.correction else 'it'}"

    return "; ".join(map(format_position, reviews))
