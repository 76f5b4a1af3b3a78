"""The question columns `source_types` and `max_age`."""

from collections.abc import Sequence
from datetime import date

from pipeline.domain.findings import Reason, ReasonCode
from pipeline.domain.questions import Question
from pipeline.domain.rows import DocumentRow, EvidenceRow
from pipeline.domain.values import subtract_period


def check_evidence_rules(
    question: Question, evidence: Sequence[EvidenceRow | DocumentRow], today: date
) -> Reason | None:
    """Return the violation, unless the document of one row of `evidence` satisfies both rules."""
    if question.source_types:
        allowed_types = set(map(_normalize_type, question.source_types))
        evidence = [row for row in evidence if _normalize_type(row["document_type"] or "") in allowed_types]
        if not evidence:
            return Reason(ReasonCode.WRONG_SOURCE_TYPE, " or ".join(question.source_types))
    if question.max_age:
        dates = [date.fromisoformat(row["document_date"]) for row in evidence if row["document_date"]]
        if not dates:
            return Reason(ReasonCode.EVIDENCE_UNDATED, question.max_age)
        if max(dates) < subtract_period(today, question.max_age):
            return Reason(ReasonCode.EVIDENCE_EXPIRED, question.max_age)
    return None


def check_subject_documents(question: Question, documents: Sequence[DocumentRow], today: date) -> Reason | None:
    """For a finding without quotes: return a violation unless one of the subject's `documents` qualifies."""
    return Reason(ReasonCode.NO_QUALIFYING_DOCUMENT) if check_evidence_rules(question, documents, today) else None


def _normalize_type(document_type: str) -> str:
    return " ".join(document_type.casefold().replace("_", " ").replace("-", " ").split())
