"""Reduces a finding's review log to the decisions that count. No I/O."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.questions import NOT_STATED, Question
from pipeline.domain.reviews import ANSWER_DECISIONS, Review, ReviewState
from pipeline.domain.values import same_answer
from pipeline.reviews import matching
from pipeline.reviews.matching import QuoteFinder

# withheld: a rejection or correction is stale, and the model still gives the answer that it overruled.
type Verdict = Literal["accepted", "rejected", "corrected", "disputed", "withheld"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Resolution:
    state: ReviewState | None = None  # published as `findings.review`
    verdict: Verdict | None = None  # what happens to the model's answer, even while a sign-off is missing
    reviews: Sequence[Review] = ()  # each reviewer's last decision on the answer
    correction: str | None = None
    waivers: Sequence[Review] = ()  # each reviewer's last waiver of the finding as it is now shown
    is_waived: bool = False
    notes: Sequence[Review] = ()
    is_contradicted: bool = False  # the model's finding is shown, and goes against a stale decision

    @property
    def shown_override(self) -> str | None:
        """The correction, "" if the answer is withheld, or None if the model's finding is shown."""
        return None if self.verdict in (None, "accepted") else self.correction or ""


def select_active_reviews(log: Sequence[Review]) -> list[Review]:
    """Drop each undo, the entry that it withdraws, and each entry that was superseded when it was imported."""
    stacks: dict[str, list[Review]] = defaultdict(list)
    for review in log:
        if review.is_superseded:
            continue
        if review.decision == "undo":
            del stacks[review.reviewer_key][-1:]
        else:
            stacks[review.reviewer_key].append(review)
    active = {review for stack in stacks.values() for review in stack}
    return [review for review in log if review in active]


def resolve_log(
    log: Sequence[Review], current: FindingSnapshot, has_quote: QuoteFinder | None = None, sign_offs: int = 1
) -> Resolution:
    """`log` is every review of the finding, oldest first. `current` is the model's finding."""
    active = select_active_reviews(log)
    applicable = [review for review in active if matching.has_same_question(review.snapshot, current)]
    if current.finding["status"] == "pending":
        applicable = []
    positions = _select_positions(log, applicable, current, has_quote, sign_offs)
    if stale := [review for review, is_valid in positions.items() if not is_valid and review.decision != "accept"]:
        resolution = Resolution(state="stale", verdict="withheld", reviews=stale)
    else:
        resolution = _combine(
            [review for review, is_valid in positions.items() if is_valid], current.question, sign_offs
        )

    waivers = {
        review.reviewer_key: review
        for review in applicable
        if review.decision == "waive" and _is_waiver_valid(review, resolution, current, has_quote)
    }
    unexpired = [review for review in waivers.values() if not is_expired(review, current.today)]
    is_waived = _count_reviewers(unexpired) >= sign_offs
    state = resolution.state
    if unexpired and not is_waived and state != "stale":
        state = state or "awaiting_sign_off"
    elif not state and not waivers and any(review.decision != "note" for review in active):
        state = "stale"
    notes = [review for review in active if review.decision == "note"]
    last_decisions = {review.reviewer_key: review for review in active if review.decision in ANSWER_DECISIONS}
    is_contradicted = resolution.verdict is None and any(_contradicts(current, r) for r in last_decisions.values())
    resolution = replace(resolution, state=state, notes=notes, is_contradicted=is_contradicted)
    return replace(resolution, waivers=[*waivers.values()], is_waived=is_waived)


def is_expired(waiver: Review, today: str | None) -> bool:
    return bool(waiver.expires_on and today and waiver.expires_on < today)


def is_model_wrong(log: Sequence[Review], snapshot: FindingSnapshot) -> bool | None:
    """Return the reviewers' judgement of `snapshot`, or None if there is none or it is disputed."""
    resolution = resolve_log(log, snapshot)
    if resolution.verdict not in ("accepted", "rejected", "corrected"):
        return None
    is_still_gap = snapshot.finding["answer"] is None and resolution.correction == NOT_STATED
    return resolution.verdict != "accepted" and not is_still_gap


def _select_positions(
    log: Sequence[Review],
    applicable: Sequence[Review],
    current: FindingSnapshot,
    has_quote: QuoteFinder | None,
    sign_offs: int,
) -> dict[Review, bool]:
    """Return each reviewer's last decision on the model's current answer, and whether it is still valid."""
    positions: dict[Review, bool] = {}
    for review in applicable:
        if review.decision not in ANSWER_DECISIONS:
            continue
        is_valid = _check_decision(review, current, has_quote)
        if is_valid is None:
            # The model has returned to an answer that was accepted before this newer correction was made.
            if review.decision == "correct":
                positions = {earlier: valid for earlier, valid in positions.items() if earlier.decision != "accept"}
            continue
        is_overruled = any(valid and earlier.decision != "accept" for earlier, valid in positions.items())
        if is_overruled and review.decision == "accept" and not review.snapshot.has_same_documents(current):
            continue  # it is about other documents, and the rejection or correction is about exactly these
        # Where several sign-offs are needed, the party who agrees with the settlement provides one.
        settled = log[: review.seen_count] if review.settles_dispute else ()
        positions = {
            earlier: is_earlier_valid
            for earlier, is_earlier_valid in positions.items()
            if earlier.reviewer_key != review.reviewer_key
            and not (earlier in settled and (sign_offs == 1 or _disagree(earlier, review, current.question)))
            and not (not is_earlier_valid and _is_repeated_review(earlier, review, is_valid))
        }
        positions[review] = is_valid
    return positions


def _is_repeated_review(stale: Review, review: Review, is_valid: bool) -> bool:
    """Whether `review` was made after `stale` had returned to the queue."""
    return is_valid or not stale.snapshot.has_same_documents(review.snapshot)


def _check_decision(review: Review, current: FindingSnapshot, has_quote: QuoteFinder | None) -> bool | None:
    """Return whether the decision is valid, or None if it is about another answer than the current one."""
    reviewed = review.snapshot
    if review.decision == "accept":
        if not matching.has_same_answer(reviewed, current):
            return None
        return matching.is_acceptance_valid(reviewed, current, has_quote)
    has_same_documents = reviewed.has_same_documents(current)
    if matching.has_same_model_output(reviewed, current):
        return has_same_documents
    if review.decision == "correct" and has_same_documents and current.finding["answer"] is None:
        return True  # the model offers no answer that would contradict the correction
    correction = review.correction if review.decision == "correct" else None
    return False if matching.repeats_overruled_answer(reviewed, correction, current) else None


def _contradicts(current: FindingSnapshot, review: Review) -> bool:
    """Whether a reworded question got the overruled answer, or the same documents got another than the correction."""
    if review.decision == "accept" or current.finding["status"] == "pending":
        return False
    if review.decision == "correct":
        question, answer, correction = current.question, current.answer_text or NOT_STATED, review.correction or ""
        if (matching.is_same_statement if question.columns else same_answer)(question, answer, correction):
            return False
        if review.snapshot.has_same_documents(current):
            return True
    return matching.has_same_answer(review.snapshot, current)


def _disagree(first: Review, second: Review, question: Question) -> bool:
    return first.decision != second.decision or not matching.is_same_statement(
        question, first.correction or "", second.correction or ""
    )


def _combine(reviews: Sequence[Review], question: Question, sign_offs: int) -> Resolution:
    if not reviews:
        return Resolution()
    corrections = [review for review in reviews if review.decision == "correct"]
    correction = corrections[-1].correction if corrections else None
    verdict: Verdict = "corrected" if corrections else "rejected"
    if any(review.decision == "accept" for review in reviews):
        verdict = "accepted" if all(review.decision == "accept" for review in reviews) else "disputed"
    # A rejection and a correction agree that the model was wrong, unless the correction is what was rejected.
    elif correction and any(
        matching.is_same_statement(question, review.correction, correction) != (review.decision == "correct")
        for review in reviews
        if review.correction
    ):
        verdict = "disputed"
    if verdict == "disputed":
        return Resolution(state="disputed", verdict=verdict, reviews=reviews)
    is_signed_off = _count_reviewers(corrections or reviews) >= sign_offs
    assert verdict != "withheld"
    state = verdict if is_signed_off else "awaiting_sign_off"
    return Resolution(state=state, verdict=verdict, reviews=reviews, correction=correction)


def _count_reviewers(reviews: Sequence[Review]) -> int:
    """An unnamed reviewer may be any of the others, and so counts only when there is no named one."""
    return sum(not review.is_unnamed for review in reviews) or int(bool(reviews))


def _is_waiver_valid(
    waiver: Review, resolution: Resolution, current: FindingSnapshot, has_quote: QuoteFinder | None
) -> bool:
    """A waiver covers one answer under one `expect`."""
    waived, shown = waiver.correction, resolution.shown_override
    if resolution.verdict == "disputed" or waiver.snapshot.question.expect != current.question.expect:
        return False
    if waived is None or shown is None:
        return waived == shown and matching.is_acceptance_valid(waiver.snapshot, current, has_quote)
    return waiver.snapshot.has_same_documents(current) and matching.is_same_statement(current.question, waived, shown)
