"""The status of a finding, and the reason codes for it."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.analysis.concluding import Conclusion
from pipeline.domain.findings import Answer, JudgedClaim, Judgement, Reason, ReasonCode
from pipeline.domain.questions import CONFLICTING, UNCLEAR
from pipeline.domain.rows import Status
from pipeline.domain.tasks import Claim
from pipeline.domain.values import is_label


class Grade(NamedTuple):
    status: Status
    reasons: Sequence[Reason] = ()
    is_complete: bool = True


PENDING = Grade("pending", (Reason(ReasonCode.PENDING),), is_complete=False)
_NOT_STATED = Reason(ReasonCode.NOT_STATED)


def grade_absence(conclusion: Conclusion, reading_reasons: Sequence[Reason]) -> Grade:
    """Grade a finding without an answer. `reading_reasons` say what of the subject the model could not be shown."""
    if conclusion.is_pending:
        return PENDING
    if conclusion.failures:
        return Grade("failed", [*_list_failures(conclusion), *reading_reasons], is_complete=False)
    if reading_reasons:
        reasons = [*reading_reasons, _NOT_STATED] if conclusion.reader_count else reading_reasons
        return Grade("unreadable", reasons, is_complete=False)
    if conclusion.caveats:
        reasons = [Reason(ReasonCode.NOT_STATED_QUALIFIED, caveat) for caveat in dict.fromkeys(conclusion.caveats)]
        return Grade("unclear" if conclusion.near_misses else "unsupported", reasons)
    reasons = [_NOT_STATED]
    if conclusion.citations_dismissed:
        reasons.append(Reason(ReasonCode.CITATIONS_DISMISSED))
    if conclusion.near_misses:
        reasons.append(Reason(ReasonCode.NEAR_MISS))
    return Grade("not_found", reasons)


def grade_answer(
    conclusion: Conclusion,
    answer: Answer,
    claims: Sequence[JudgedClaim],
    judgement: Judgement | None,
    reading_reasons: Sequence[Reason],
    *,
    check: bool,
) -> Grade:
    """`judgement` is None for an answer that is not judged as a whole: a table, a conflict or "unclear"."""
    unseen = [*reading_reasons, *_list_failures(conclusion)]
    standing = [judged for judged in claims if not judged.judgement.is_rejected]
    judgements = [judged.judgement for judged in standing if not judged.claim.candidate]
    judgements = [judgement, *judgements] if judgement is not None else judgements
    unchecked = [one for one in judgements if one.verdict is None] if check and standing else []
    is_complete = not unseen and not unchecked

    if withheld := _grade_withheld(answer, claims, standing, judgement):
        return Grade(withheld.status, [*withheld.reasons, *unseen], is_complete)
    shortfalls = [*_list_shortfalls(answer, claims, judgements), *unseen]
    if unchecked:
        failed_attempts = next((one.failed_attempts for one in unchecked if one.failed_attempts), ())
        code = ReasonCode.CHECK_FAILED if failed_attempts else ReasonCode.CHECK_PENDING
        return Grade("unchecked", [Reason(code, attempts=failed_attempts), *shortfalls], is_complete=False)
    if shortfalls:
        return Grade("partial", shortfalls, is_complete)
    return Grade("supported" if check else "unchecked")


def _grade_withheld(
    answer: Answer, claims: Sequence[JudgedClaim], standing: Sequence[JudgedClaim], judgement: Judgement | None
) -> Grade | None:
    """Return the grade if no answer is published."""
    if not standing or (answer.table_rows and not any(judged.claim.is_row for judged in standing)):
        is_cited = any(judged.claim.cites for judged in claims)
        return Grade("unsupported", [Reason(ReasonCode.CLAIMS_REJECTED if is_cited else ReasonCode.NO_CITATION)])
    if judgement and judgement.is_rejected and judgement.verdict:
        return Grade("unsupported", [Reason(ReasonCode.ANSWER_REJECTED, judgement.verdict.reason)])
    if answer.value.text == UNCLEAR:
        missing = [Reason(ReasonCode.MISSING, answer.section.missing)] if answer.section.missing else []
        return Grade("unclear", [Reason(ReasonCode.UNCLEAR), *missing])
    if answer.value.text != CONFLICTING:
        return None
    cited_count = sum(bool(judged.claim.cites) for judged in claims)
    if len(standing) == 1 and (cited_count > 1 or (len(claims) > 1 and len(standing[0].claim.cites) == 1)):
        return Grade("unclear", [Reason(ReasonCode.ONE_SIDED_CONFLICT)])
    return Grade("contested", [Reason(ReasonCode.CONFLICT)])


def _list_shortfalls(answer: Answer, claims: Sequence[JudgedClaim], judgements: Sequence[Judgement]) -> list[Reason]:
    """An answer is no better supported than the claims that it is published with."""
    section = answer.section
    reasons = []
    if section.missing:
        reasons.append(Reason(ReasonCode.MISSING, section.missing))
    if answer.value.qualified:
        reasons.append(Reason(ReasonCode.QUALIFIED, section.answer))
    if section.unparsed_text:
        reasons.append(Reason(ReasonCode.UNPARSED_TEXT, section.unparsed_text))
    if any(_is_uncited_statement(judged.claim) for judged in claims):
        reasons.append(Reason(ReasonCode.UNCITED_CLAIM))
    if section.is_inferred:
        reasons.append(Reason(ReasonCode.INFERRED))
    reasons += answer.table_reasons
    if any(judged.claim.is_row and judged.judgement.is_rejected for judged in claims):
        reasons.append(Reason(ReasonCode.ROW_RETRACTED))
    verdicts = [one.verdict for one in judgements if one.verdict and one.verdict.verdict == "partial"]
    return [*reasons, *dict.fromkeys(Reason(ReasonCode.PARTLY_SUPPORTED, verdict.reason) for verdict in verdicts)]


def _is_uncited_statement(claim: Claim) -> bool:
    """No check sees such a claim, and it may be an exception to the answer. A tag or a lead-in states nothing."""
    return not claim.cites and not claim.is_row and not is_label(claim.text)


def _list_failures(conclusion: Conclusion) -> list[Reason]:
    return [Reason(ReasonCode.REQUEST_FAILED, attempts=failure.attempts) for failure in conclusion.failures]
