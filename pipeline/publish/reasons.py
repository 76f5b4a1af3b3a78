"""The sentences for reason codes: a finding's `missing` column and its gap."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.domain.attempts import Attempt
from pipeline.domain.documents import Subject
from pipeline.domain.events import format_count
from pipeline.domain.findings import Finding, Reason, ReasonCode
from pipeline.domain.rows import FindingRow, GapRow, Status
from pipeline.domain.tasks import Outcome

_MAX_NAMED_DOCUMENTS = 3
_ACTIONS: dict[Status, str] = {
    "partial": "Ask the source for what is missing, or accept the partial answer.",
    "unchecked": "Read the quotes before relying on the answer, or run again with --retry-failed.",
    "contested": "Read each side, and ask the source which one holds.",
    "unclear": "Read the cited passages and decide, or ask the source.",
    "unsupported": "Look the answer up in the documents; do not rely on the model's.",
    "not_found": "Ask the source. Silence is not a no.",
    "unreadable": "Get a readable copy of what could not be read, and run again.",
    "failed": "Run again with --retry-failed, or read the documents for this question.",
    "pending": "Run again. If the budget holds it, wait for the next day or raise daily_budget_usd.",
}
_CODE_ACTIONS = {
    ReasonCode.NEWER_READING: "Run with --accept-new-readings; `plan` shows the cost.",
    ReasonCode.UNSEEN_PAGE_IMAGE: "Look at the pages with uncertain layout, which `citebatch read` lists.",
    ReasonCode.WRONG_SOURCE_TYPE: "Ask the source for a document of a qualifying type, or waive the finding.",
    ReasonCode.EVIDENCE_EXPIRED: "Ask the source for a current document, or waive the finding.",
    ReasonCode.NO_QUALIFYING_DOCUMENT: "Ask the source for a qualifying document, or waive the finding.",
    ReasonCode.EVIDENCE_UNDATED: "Enter the document's date in the metadata sheet, or ask for a dated document.",
}
# What an answer lacks, as clauses of `missing`. `{}` is `Reason.text`.
_MISSING_CLAUSES = {
    ReasonCode.MISSING: "{}",
    ReasonCode.QUALIFIED: "the model qualified its answer: {}",
    ReasonCode.UNPARSED_TEXT: "the model added: {}",
    ReasonCode.UNCITED_CLAIM: "the model also made a statement without a valid citation",
    ReasonCode.INFERRED: "no passage states this expressly; the answer is inferred",
    ReasonCode.PARTLY_SUPPORTED: "{}",
    ReasonCode.ROW_COUNT_MISMATCH: "the table may lack rows, since they do not match the model's count of “{}”",
    ReasonCode.ROW_MALFORMED: "a row does not fit the columns: {}",
    ReasonCode.ROW_RETRACTED: "a row was retracted",
    ReasonCode.ROW_QUALIFIED: "a row is qualified: {}",
    ReasonCode.WRONG_SOURCE_TYPE: "no quote is from a document of type {}",
    ReasonCode.EVIDENCE_EXPIRED: "every quoted document that could qualify is more than {} old",
    ReasonCode.NO_QUALIFYING_DOCUMENT: "no document has the required type and age",
    ReasonCode.EVIDENCE_UNDATED: "no quoted document that could qualify has a date, and it may be at most {} old",
}
_SENTENCES = {
    ReasonCode.PENDING: "The answer is not back yet, or is held by the daily budget.",
    ReasonCode.NEWER_READING: "A document now reads differently, and the question was not asked of the new text.",
    ReasonCode.UNSEEN_PAGE_IMAGE: "An image was rejected, so pages with uncertain layout were sent as text only.",
    ReasonCode.NOT_STATED_QUALIFIED: "The model answered “not stated”, and added: {}",
    ReasonCode.NEAR_MISS: "The nearest passage is cited.",
    ReasonCode.CITATIONS_DISMISSED: "Passages that one reader pointed at held no answer on a closer look.",
    ReasonCode.NO_CITATION: "The model's answer had no valid citation, so it is withheld.",
    ReasonCode.CLAIMS_REJECTED: "The check rejected every claim behind the model's answer, so it is withheld.",
    ReasonCode.ANSWER_REJECTED: "The check rejected the model's answer, so it is withheld. {}",
    ReasonCode.UNCLEAR: "The cited passages may bear on the question; no answer was drawn from them.",
    ReasonCode.CONFLICT: "The sources disagree.",
    ReasonCode.ONE_SIDED_CONFLICT: "The model reported a conflict, and only one side of it has evidence that stands.",
    ReasonCode.CHECK_PENDING: "The check is not back yet.",
    ReasonCode.CONDITION_FALSE: "The question applies only when {}.",
}
_READING_CODES = (ReasonCode.UNREAD_TEXT, ReasonCode.NEWER_READING, ReasonCode.UNSEEN_PAGE_IMAGE)
_UNSEEN_CODES = (*_READING_CODES, ReasonCode.REQUEST_FAILED)


class Explanation(NamedTuple):
    gap_detail: str
    missing: str


class FindingExplainer:
    """Composes the sentences for the findings of one subject."""

    def __init__(self, subject: Subject, page_count: int | None, unpaged_count: int) -> None:
        self._all_text = _describe_all_text(page_count, unpaged_count)
        self._unread_text = _describe_unread_text(subject)

    def explain(self, finding: Finding) -> Explanation:
        reasons = finding.reasons
        if finding.status in ("partial", "unchecked"):
            check_codes = (ReasonCode.CHECK_PENDING, ReasonCode.CHECK_FAILED)
            missing = "; ".join(self._write_clause(finding, r) for r in reasons if r.code not in check_codes)
            check_sentences = [self._write_sentence(finding, r) for r in reasons if r.code in check_codes]
            return Explanation(" ".join(check_sentences) or _describe_partial(missing), missing)
        missing_codes = _UNSEEN_CODES if finding.answer else _READING_CODES
        sentences = [self._write_sentence(finding, reason) for reason in reasons]
        missing = " ".join(text for text, r in zip(sentences, reasons, strict=True) if r.code in missing_codes)
        return Explanation(" ".join(sentences), missing)

    def _write_clause(self, finding: Finding, reason: Reason) -> str:
        if reason.code in _UNSEEN_CODES:
            return self._write_sentence(finding, reason).rstrip(".")
        return describe_reason(reason).rstrip(".") or "the check found only part of it supported"

    def _write_sentence(self, finding: Finding, reason: Reason) -> str:
        match reason.code:
            case ReasonCode.UNREAD_TEXT:
                return self._unread_text
            case ReasonCode.NOT_STATED if finding.status == "not_found":
                readers = format_count(finding.reader_count, "reader")
                return f"{self._all_text} read by {readers}, and nothing speaks to the question."
            case ReasonCode.NOT_STATED:
                return "Nothing was found in the rest."
            case ReasonCode.REQUEST_FAILED if finding.answer:
                return f"Part of the subject got no usable reply. {describe_attempts(reason.attempts)}."
            case ReasonCode.REQUEST_FAILED:
                return f"No usable reply, so nothing is known. {describe_attempts(reason.attempts)}."
            case ReasonCode.CHECK_FAILED:
                return f"The check gave no verdict. {describe_attempts(reason.attempts)}."
            case ReasonCode.MISSING:
                return f"Missing: {reason.text.rstrip('.')}."
        return describe_reason(reason)


def describe_reason(reason: Reason) -> str:
    return (_SENTENCES.get(reason.code) or _MISSING_CLAUSES[reason.code]).format(reason.text).strip()


def build_gap_row(finding: FindingRow, detail: str, attempt_count: int) -> GapRow:
    code_actions = (_CODE_ACTIONS.get(ReasonCode(code)) for code in finding["reason_codes"])
    return {
        "subject": finding["subject"],
        "question_id": finding["question_id"],
        "document": None,
        "pages": None,
        "kind": finding["status"],
        "detail": detail,
        "attempts": attempt_count,
        "action": next(filter(None, code_actions), _ACTIONS[finding["status"]]),
    }


def add_missing_reason(finding: FindingRow, reason: Reason) -> str:
    """Append `reason` to the row's `missing` and `reason_codes`, and return the detail of its gap."""
    finding["missing"] = missing = "; ".join(filter(None, (finding["missing"], describe_reason(reason))))
    finding["reason_codes"] = [*(finding["reason_codes"] or ()), reason.code.value]
    return _describe_partial(missing)


def describe_attempts(attempts: Sequence[Attempt]) -> str:
    descriptions: Counter[str] = Counter()
    for attempt in attempts:
        name = "a reply with no answer" if attempt.outcome is Outcome.SUCCEEDED else attempt.outcome.replace("_", " ")
        descriptions[f"{name} ({attempt.message})" if attempt.message else name] += 1
    times = "once" if len(attempts) == 1 else f"{len(attempts)} times"
    outcomes = "; ".join(f"{text} ×{count}" if count > 1 else text for text, count in descriptions.items())
    was_interrupted = any(attempt.outcome is Outcome.INTERRUPTED for attempt in attempts)
    suffix = ". An interrupted call may have been billed, so the tries are limited" if was_interrupted else ""
    return f"Tried {times}: {outcomes}{suffix}"


def _describe_partial(missing: str) -> str:
    return f"Only part is established. Missing: {missing}."


def _describe_all_text(page_count: int | None, unpaged_count: int) -> str:
    documents = format_count(unpaged_count, "document")
    if not page_count:
        return "The whole document was" if unpaged_count == 1 else f"All {documents} were"
    pages = "The only page" if page_count == 1 else f"All {page_count:,} pages"
    if unpaged_count:
        return f"{pages}, and {documents} with no pages, were"
    return f"{pages} {'was' if page_count == 1 else 'were'}"


def _describe_unread_text(subject: Subject) -> str:
    names = [
        document.name if document.reading.status == "unreadable" else f"part of {document.name}"
        for document in subject.documents
        if document.reading.gaps
    ]
    if not names:
        return "The subject holds no text." if subject.documents else "The subject has no documents."
    suffix = f" and {len(names) - _MAX_NAMED_DOCUMENTS} more" if len(names) > _MAX_NAMED_DOCUMENTS else ""
    return f"Could not read {', '.join(names[:_MAX_NAMED_DOCUMENTS])}{suffix}."
