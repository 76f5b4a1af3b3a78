"""A graded finding. It carries reason codes; `publish` composes the sentences."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from pipeline.domain.attempts import Attempt
from pipeline.domain.ids import make_claim_id
from pipeline.domain.questions import Question
from pipeline.domain.rows import ClaimRow, Status
from pipeline.domain.tasks import Cite, Claim, Section, Verdict
from pipeline.domain.values import Value


class ReasonCode(StrEnum):
    """Why a finding is not plainly `supported`. The values are published in `findings.reason_codes`."""

    PENDING = "pending"
    REQUEST_FAILED = "request_failed"
    UNREAD_TEXT = "unread_text"
    NEWER_READING = "newer_reading"
    UNSEEN_PAGE_IMAGE = "unseen_page_image"
    NOT_STATED = "not_stated"
    NOT_STATED_QUALIFIED = "not_stated_qualified"
    NEAR_MISS = "near_miss"
    CITATIONS_DISMISSED = "citations_dismissed"
    NO_CITATION = "no_citation"
    CLAIMS_REJECTED = "claims_rejected"
    ANSWER_REJECTED = "answer_rejected"
    UNCLEAR = "unclear"
    CONFLICT = "conflict"
    ONE_SIDED_CONFLICT = "one_sided_conflict"
    CHECK_PENDING = "check_pending"
    CHECK_FAILED = "check_failed"
    MISSING = "missing"
    QUALIFIED = "qualified"
    UNPARSED_TEXT = "unparsed_text"
    UNCITED_CLAIM = "uncited_claim"
    INFERRED = "inferred"
    PARTLY_SUPPORTED = "partly_supported"
    ROW_COUNT_MISMATCH = "row_count_mismatch"
    ROW_MALFORMED = "row_malformed"
    ROW_RETRACTED = "row_retracted"
    ROW_QUALIFIED = "row_qualified"
    WRONG_SOURCE_TYPE = "wrong_source_type"
    EVIDENCE_EXPIRED = "evidence_expired"
    EVIDENCE_UNDATED = "evidence_undated"
    NO_QUALIFYING_DOCUMENT = "no_qualifying_document"
    CONDITION_FALSE = "condition_false"
    EXPECT_CHANGED = "expect_changed"
    WAIVER_EXPIRED = "waiver_expired"
    WAIVER_INCOMPLETE = "waiver_incomplete"
    CONTRADICTS_REVIEW = "contradicts_review"


EVIDENCE_RULE_CODES = frozenset(
    (
        *(ReasonCode.WRONG_SOURCE_TYPE, ReasonCode.EVIDENCE_EXPIRED),
        *(ReasonCode.EVIDENCE_UNDATED, ReasonCode.NO_QUALIFYING_DOCUMENT),
    )
)


class Reason(NamedTuple):
    code: ReasonCode
    text: str = ""  # verbatim text of the model or of the job, if the code has any
    attempts: Sequence[Attempt] = ()  # the failed attempts, for REQUEST_FAILED and CHECK_FAILED


class TableRow(NamedTuple):
    claim_text: str
    cells: Mapping[str, Value]  # by column name


class Answer(NamedTuple):
    section: Section
    value: Value
    attempt: Attempt
    table_rows: tuple[TableRow, ...] = ()
    table_reasons: tuple[Reason, ...] = ()

    @property
    def cites(self) -> list[Cite]:
        return list(dict.fromkeys(cite for claim in self.section.claims for cite in claim.cites))


class Judgement(NamedTuple):
    verdict: Verdict | None = None
    is_pending: bool = False
    failed_attempts: Sequence[Attempt] = ()

    @property
    def is_rejected(self) -> bool:
        return self.verdict is not None and self.verdict.verdict in ("unsupported", "contradicted")


UNJUDGED = Judgement()


class JudgedClaim(NamedTuple):
    claim: Claim
    judgement: Judgement

    def to_row(self, finding_id: str | None, question_id: str) -> ClaimRow:
        """`finding_id` is None for a claim of a summary."""
        verdict = self.judgement.verdict
        return {
            "claim_id": make_claim_id(finding_id or f"summary {question_id}", self.claim.text),
            "finding_id": finding_id,
            "question_id": question_id,
            "text": self.claim.text,
            "verdict": verdict.verdict if verdict else None,
            "reason": verdict.reason if verdict else None,
            "retracted": self.judgement.is_rejected,
            "derived_from": [],
        }


class Finding(NamedTuple):
    """One subject and one question, before reviews, evidence rules and conditions on answers."""

    question: Question
    status: Status
    reasons: Sequence[Reason] = ()
    answer: Answer | None = None  # also set where the status withholds it
    claims: Sequence[JudgedClaim] = ()
    verdict: Verdict | None = None  # on the answer as a whole
    is_complete: bool = True  # nothing is unread, failed, pending or, with the check on, unchecked
    is_finished: bool = True  # no request is needed or in flight
    model: str | None = None
    reader_count: int = 0
    attempt_count: int = 0
    unseen_page_count: int | None = 0  # readable pages that no response covers; None for all of them
