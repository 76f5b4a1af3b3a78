"""Whether and how to retry after attempts that gave no answer."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple, assert_never

from pipeline.domain.attempts import Attempt, Remedy
from pipeline.domain.task_specs import AskTaskSpec
from pipeline.domain.tasks import Outcome

MAX_UNBILLED_ATTEMPTS = 6
MAX_BILLED_ATTEMPTS = 4
DECODABLE_OUTCOMES = (Outcome.SUCCEEDED, Outcome.CUT_OFF)


class AttemptKind(Enum):
    IN_FLIGHT = auto()
    UNCOUNTED = auto()  # the cause is not the request, so it counts toward no limit
    TRANSIENT = auto()
    BILLED = auto()  # and gave no answer to this question
    TOO_LONG = auto()
    PDF_REJECTED = auto()
    IMAGE_REJECTED = auto()
    REFUSED = auto()
    PERMANENT = auto()


class RetryPlan(NamedTuple):
    attempt_number: int = 1
    output_token_multiplier: int = 1
    repairs: tuple[str, Remedy] | None = None  # the previous attempt's custom_id, and what this one does about it
    fallback_model: str | None = None


class NoRetry(Enum):
    WAIT = auto()
    GIVE_UP = auto()


FIRST_ATTEMPT = RetryPlan()
_REMEDIES = {
    AttemptKind.TOO_LONG: Remedy.SPLIT,
    AttemptKind.PDF_REJECTED: Remedy.SEND_PASSAGES,
    AttemptKind.IMAGE_REJECTED: Remedy.OMIT_IMAGES,
}


def classify_attempt(attempt: Attempt) -> AttemptKind:
    outcome = attempt.outcome
    match outcome:
        case Outcome.PENDING:
            return AttemptKind.IN_FLIGHT
        case Outcome.WITHDRAWN | Outcome.NOT_CREATED | Outcome.ACCOUNT:
            return AttemptKind.UNCOUNTED
        case Outcome.EXPIRED | Outcome.CANCELED | Outcome.OVERLOADED | Outcome.RATE_LIMITED | Outcome.API_ERROR:
            return AttemptKind.TRANSIENT
        case Outcome.SUCCEEDED | Outcome.CUT_OFF | Outcome.SCHEMA_FAILED | Outcome.INTERRUPTED | Outcome.RESULT_LOST:
            return AttemptKind.BILLED
        case Outcome.TOO_LONG:
            # Passages take half the tokens of the PDF, and have no page limit.
            return AttemptKind.PDF_REJECTED if _has_pdf(attempt) else AttemptKind.TOO_LONG
        case Outcome.PDF_REJECTED if _has_pdf(attempt):
            return AttemptKind.PDF_REJECTED
        case Outcome.PDF_REJECTED | Outcome.INVALID:
            # Images are rejected under several error codes. If the cause is another, the unbilled retry fails too.
            return AttemptKind.IMAGE_REJECTED if _has_images(attempt) else AttemptKind.PERMANENT
        case Outcome.REFUSED:
            return AttemptKind.REFUSED
        case _:
            assert_never(outcome)


def has_kind(attempts: Sequence[Attempt], kind: AttemptKind) -> bool:
    return any(classify_attempt(attempt) is kind for attempt in attempts)


def plan_retry(attempts: Sequence[Attempt], fallback_model: str | None = None) -> RetryPlan | NoRetry:
    """`attempts` are all those for one cache key, oldest first, and none of them gave its answer."""
    if not attempts:
        return FIRST_ATTEMPT
    kinds = [classify_attempt(attempt) for attempt in attempts]
    if AttemptKind.IN_FLIGHT in kinds:
        return NoRetry.WAIT
    counted = [kind for kind, attempt in zip(kinds, attempts, strict=True) if not attempt.excused]
    refusing_models = {a.model for a in attempts if a.outcome is Outcome.REFUSED and not a.excused}
    if (
        AttemptKind.PERMANENT in counted
        or (refusing_models and fallback_model in (None, *refusing_models))
        or counted.count(AttemptKind.TOO_LONG) > 1
        or counted.count(AttemptKind.TRANSIENT) >= MAX_UNBILLED_ATTEMPTS
        or counted.count(AttemptKind.BILLED) >= MAX_BILLED_ATTEMPTS
    ):
        return NoRetry.GIVE_UP
    last_attempt = attempts[-1]
    remedy = _REMEDIES.get(kinds[-1])
    if last_attempt.outcome in DECODABLE_OUTCOMES:
        remedy = Remedy.ASK_REST
    elif refusing_models and kinds[-1] is AttemptKind.REFUSED:
        remedy = Remedy.FALLBACK_MODEL
    incomplete_count = sum(attempt.outcome in DECODABLE_OUTCOMES for attempt in attempts)
    return RetryPlan(
        attempt_number=len(attempts) + 1,
        output_token_multiplier=2 ** min(incomplete_count, 4),
        repairs=(last_attempt.custom_id, remedy or Remedy.RESEND),
        fallback_model=fallback_model if refusing_models else None,
    )


def _has_pdf(attempt: Attempt) -> bool:
    return attempt.stage != "check" and AskTaskSpec.from_json(attempt.spec).has_pdf


def _has_images(attempt: Attempt) -> bool:
    return attempt.stage != "check" and AskTaskSpec.from_json(attempt.spec).has_images
