"""The invariants that every row satisfies before it is published."""

from collections.abc import Iterator, Sequence

from pipeline.domain.rows import ANSWERED, ClaimRow, EvidenceRow, SubjectRows, SummaryRows
from pipeline.errors import CitebatchError
from pipeline.publish.states import STATUSES


class InvalidRowsError(CitebatchError):
    reason = "invalid_rows"

    def __init__(self, owner: str, fault: str) -> None:
        super().__init__(
            f"Nothing was published, because of a fault in the rows of {owner}: {fault}. The last publication and "
            "every paid answer are safe. This is a bug in citebatch: please report it with this message."
        )


def validate_subject(rows: SubjectRows, question_ids: Sequence[str]) -> None:
    for fault in _find_subject_faults(rows, question_ids):
        raise InvalidRowsError(f"subject {rows['subject']!r}", fault)


def validate_summary(rows: SummaryRows) -> None:
    for fault in _find_citation_faults(rows["claims"], rows["evidence"]):
        raise InvalidRowsError(f"the summary of {rows['question_id']!r}", fault)


def _find_subject_faults(rows: SubjectRows, question_ids: Sequence[str]) -> Iterator[str]:
    subject, findings = rows["subject"], rows["findings"]
    if [finding["question_id"] for finding in findings] != list(question_ids):
        yield "there is not exactly one finding for each question"
    questions = {finding["finding_id"]: finding["question_id"] for finding in findings}
    if len(questions) != len(findings):
        yield "two findings have the same id"

    for claim in rows["claims"]:
        if questions.get(claim["finding_id"] or "") != claim["question_id"]:
            yield f"claim {claim['claim_id']} belongs to no finding"
    yield from _find_citation_faults(rows["claims"], rows["evidence"])
    documents = {document["document_id"]: document["document"] for document in rows["documents"]}
    for evidence in rows["evidence"]:
        if documents.get(evidence["document_id"]) != evidence["document"] or evidence["subject"] != subject:
            yield f"evidence {evidence['evidence_id']} is not from one of the subject's documents"

    cited = {evidence["finding_id"] for evidence in rows["evidence"]}
    fully_read = all(document["status"] == "read" for document in rows["documents"])
    for finding in findings:
        status = finding["status"]
        if status not in STATUSES or finding["subject"] != subject:
            yield f"finding {finding['finding_id']} has no known status, or is another subject's"
        if finding["answer"] is not None and finding["review"] not in ("corrected", "awaiting_sign_off"):
            if status not in ANSWERED:
                yield f"finding {finding['finding_id']} is {status}, yet has an answer"
            if finding["finding_id"] not in cited:
                yield f"finding {finding['finding_id']} has an answer and no evidence"
        if status == "supported" and finding["verdict"] is None:
            yield f"finding {finding['finding_id']} is supported, yet has no verdict"
        if status == "not_found" and not fully_read:
            yield f"finding {finding['finding_id']} is not_found, yet part of the subject is unread"

    claim_ids = {None, *(claim["claim_id"] for claim in rows["claims"] if not claim["retracted"])}
    for item in rows["items"]:
        if item["finding_id"] not in questions or item["claim_id"] not in claim_ids:
            yield f"item {item['item_id']} belongs to no finding or no standing claim"

    valid_question_ids = {None, *question_ids}
    for gap in rows["gaps"]:
        if gap["question_id"] not in valid_question_ids or gap["subject"] != subject:
            yield f"a gap of kind {gap['kind']} belongs to no finding"


def _find_citation_faults(claims: Sequence[ClaimRow], evidence: Sequence[EvidenceRow]) -> Iterator[str]:
    if len({claim["claim_id"] for claim in claims}) != len(claims):
        yield "two claims have the same id"
    standing = {claim["claim_id"]: claim for claim in claims if not claim["retracted"]}
    for row in evidence:
        claim = standing.get(row["claim_id"])
        if claim is None or claim["finding_id"] != row["finding_id"] or claim["question_id"] != row["question_id"]:
            yield f"evidence {row['evidence_id']} belongs to no standing claim"
        if not row["quote"].strip():
            yield f"evidence {row['evidence_id']} has an empty quote"
        page, page_end = row["page"], row["page_end"]
        if not (row["document"] and 0 <= row["start"] < row["end"]) or (
            page is not None and not 1 <= page <= (page if page_end is None else page_end)
        ):
            yield f"evidence {row['evidence_id']} has no valid location"
    for claim_id in standing.keys() - {row["claim_id"] for row in evidence}:
        yield f"claim {claim_id} stands without evidence"
