"""Rows of the published tables, as analysis leaves them. Dates are ISO strings here."""

from typing import Literal, TypedDict

Status = Literal[
    "supported",
    "partial",
    "unchecked",
    "contested",
    "unclear",
    "unsupported",
    "not_found",
    "unreadable",
    "failed",
    "pending",
    "not_applicable",
]
FindingOutcome = Literal["pass", "fail", "undecided", "waived"]
ANSWERED: frozenset[Status] = frozenset({"supported", "partial", "unchecked"})


class FindingRow(TypedDict):
    finding_id: str
    subject: str
    question_id: str
    question: str
    status: Status
    answer: str | None
    answer_number: float | None
    answer_unit: str | None
    answer_date: str | None
    basis: str | None
    meets: bool | None
    model_answer: str | None
    missing: str | None
    verdict: str | None  # the check's, on the answer as a whole
    reason: str | None
    complete: bool  # nothing unread, failed, pending or (with the check on) unchecked
    pages_read: int | None
    pages_total: int | None
    model: str | None
    custom_id: str | None  # the request that gave the answer
    review: str | None  # set when publishing
    change: str | None  # set when publishing
    outcome: FindingOutcome | None  # set when publishing
    severity: str | None  # set when publishing
    confidence: float | None  # set when publishing
    reviewer: str | None  # set when publishing
    review_note: str | None  # set when publishing
    reason_codes: list[str]


class ClaimRow(TypedDict):
    claim_id: str
    finding_id: str | None  # None in a summary
    question_id: str
    text: str
    verdict: str | None
    reason: str | None
    retracted: bool
    derived_from: list[str]


class EvidenceRow(TypedDict):
    """Only claims that stand have evidence rows, so that no reader of the table takes up a retracted one."""

    evidence_id: str
    claim_id: str
    finding_id: str | None  # None in a summary
    subject: str
    question_id: str
    verdict: str | None
    quote: str
    document_id: str
    document: str
    url: str | None
    document_date: str | None
    page: int | None
    page_end: int | None
    page_label: str | None
    attachment: str | None
    section: str | None
    start: int
    end: int
    ocr: bool
    text_before: str
    text_after: str
    document_type: str | None
    layout_uncertain: bool


class ItemRow(TypedDict):
    """One cell of a table answer. `item_id` identifies the table row."""

    finding_id: str
    subject: str
    question_id: str
    item_id: str
    claim_id: str | None  # None in a row that a reviewer wrote
    column: str
    value: str
    value_number: float | None
    value_unit: str | None
    value_date: str | None


class SubjectScoreRow(TypedDict):
    subject: str
    passed: int
    failed: int
    undecided: int
    waived: int
    score: float | None
    max_severity: str | None


class GapRow(TypedDict):
    """A finding's gap has its status as `kind`; a document's has the reader's cause."""

    subject: str
    question_id: str | None
    document: str | None
    pages: list[int] | None
    kind: str
    detail: str
    attempts: int
    action: str


class DocumentRow(TypedDict):
    document_id: str
    subject: str
    document: str
    location: str
    sha256: str | None
    status: str
    pages_total: int | None
    pages_read: int | None
    detail: str | None
    url: str | None
    document_date: str | None
    document_type: str | None
    duplicate_of: str | None  # set when publishing


class RequestRow(TypedDict):
    custom_id: str
    batch_id: str | None  # None in real time
    stage: str
    model: str
    attempt: int
    outcome: str
    remedy: str | None  # what was done about the outcome
    detail: str | None
    input_tokens: int
    output_tokens: int
    cost_usd: float
    sent_at: float  # seconds since the epoch


class SubjectRows(TypedDict):
    """All that one subject adds to the tables. Findings are in the order of the job's questions."""

    subject: str
    findings: list[FindingRow]
    claims: list[ClaimRow]
    evidence: list[EvidenceRow]
    gaps: list[GapRow]
    documents: list[DocumentRow]
    items: list[ItemRow]
    attributes: dict[str, list[str]]  # the distinct values of each metadata column over the subject's documents


class SummaryRows(TypedDict):
    """The prose summary of one question across subjects."""

    question_id: str
    rests_on: str  # a sentence that says how much of the evidence the prose was written from
    claims: list[ClaimRow]
    evidence: list[EvidenceRow]
