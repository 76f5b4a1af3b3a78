"""Builds the claim, evidence and item rows of a corrected finding. No I/O."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from pipeline.domain import ids
from pipeline.domain.events import format_count
from pipeline.domain.finding_snapshot import FindingSnapshot, format_table_rows
from pipeline.domain.questions import NOT_STATED
from pipeline.domain.reviews import REVIEWER_CLAIM, Review
from pipeline.domain.rows import ClaimRow, DocumentRow, EvidenceRow, FindingRow, ItemRow
from pipeline.domain.values import parse_table_row
from pipeline.reviews.matching import normalize_row


def relocate_evidence(row: EvidenceRow, finding: FindingRow, documents: Sequence[DocumentRow]) -> EvidenceRow | None:
    """Update a stored row to the current names and metadata. Return None if the subject no longer has its file."""
    copies = [d for d in documents if ids.make_document_id(row["document"], d["sha256"]) == row["document_id"]]
    if not copies:
        return None
    document = next((copy for copy in copies if copy["document"] == row["document"]), copies[0])
    document_columns = ("document_id", "document", "url", "document_date", "document_type")
    return cast(
        "EvidenceRow",
        {
            **row,
            **{name: value for name, value in document.items() if name in document_columns},
            **{name: value for name, value in finding.items() if name in ("finding_id", "subject", "question_id")},
            "evidence_id": ids.make_evidence_id(document["document_id"], row["start"], row["end"]),
        },
    )


def attach_evidence(
    snapshot: FindingSnapshot, reviews: Sequence[Review], documents: Sequence[DocumentRow]
) -> FindingSnapshot:
    """Add one claim that cites the passages which the reviewers selected."""
    finding, claim_id = snapshot.finding, ids.make_claim_id(snapshot.finding["finding_id"], REVIEWER_CLAIM)
    rows = [relocate_evidence(row, finding, documents) for r in reviews for row in r.snapshot.attached_evidence]
    evidence: dict[str, EvidenceRow] = {row["evidence_id"]: {**row, "claim_id": claim_id} for row in rows if row}
    if not evidence:
        return snapshot
    claim = ClaimRow(
        claim_id=claim_id,
        finding_id=finding["finding_id"],
        question_id=finding["question_id"],
        text=f"A reviewer cites these passages for the answer: {finding['answer']}",
        verdict=None,
        reason=None,
        retracted=False,
        derived_from=[],
    )
    return replace(snapshot, claims=[*snapshot.claims, claim], evidence=[*snapshot.evidence, *evidence.values()])


def replace_table_rows(corrected: FindingSnapshot, original: FindingSnapshot, table_text: str) -> FindingSnapshot:
    """A row of `table_text` that the model also gave keeps its item id, its claim and its quotes."""
    question, finding = original.question, original.finding
    unmatched_ids = defaultdict(list)
    for item_id, line in format_table_rows(original.items, [column.name for column in question.columns]).items():
        unmatched_ids[normalize_row(question, line)].append(item_id)
    lines, items = table_text.splitlines(), []
    for index, line in enumerate(lines):
        if item_ids := unmatched_ids[normalize_row(question, line)]:
            item_id = item_ids.pop(0)
            items += [item for item in original.items if item["item_id"] == item_id]
            continue
        items += [
            ItemRow(
                finding_id=finding["finding_id"],
                subject=finding["subject"],
                question_id=finding["question_id"],
                item_id="i_" + ids.digest(finding["finding_id"], index, line),
                claim_id=None,
                column=column,
                value=value.text,
                value_number=value.number,
                value_unit=value.unit,
                value_date=value.date,
            )
            for column, value in (parse_table_row(question, line) or {}).items()
            if value.text != NOT_STATED
        ]
    kept_ids = {item["claim_id"] for item in items}
    claims = [
        before if before["claim_id"] in kept_ids else after
        for before, after in zip(original.claims, corrected.claims, strict=True)
    ]
    evidence = [row for row in original.evidence if row["claim_id"] in kept_ids] or corrected.evidence
    corrected = corrected.update_finding(answer=format_count(len(lines), "row"))
    return replace(corrected, claims=claims, evidence=evidence, items=items)
