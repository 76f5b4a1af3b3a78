"""One subject's claims, quotes, gaps and documents, in the form that the front end reads."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pipeline.domain.citations import format_location_in_document
from pipeline.domain.rows import DocumentRow, EvidenceRow, GapRow, SubjectRows
from pipeline.publish.report.links import build_document_link

CONTEXT_LENGTH = 140  # less than the tables hold, so that a word that they cut is never shown

_FINDING_FIELDS = (
    *("finding_id", "model_answer", "missing", "reason", "model"),
    *("reviewer", "review_note", "pages_read", "pages_total"),
)
_CLAIM_FIELDS = ("text", "verdict", "reason", "retracted")
_EVIDENCE_FIELDS = ("page", "attachment", "ocr", "layout_uncertain")


def build_subject_details(rows: SubjectRows, link_base: str | None) -> dict[str, Any]:
    """Findings keep the order of `rows`. A quote refers to its claim and its document by list index."""
    claims, evidence, gaps, items = (
        _group_by_question(table) for table in (rows["claims"], rows["evidence"], rows["gaps"], rows["items"])
    )
    document_indexes = {document["document"]: index for index, document in enumerate(rows["documents"])}
    findings = []
    for finding in rows["findings"]:
        question_id = finding["question_id"]
        claim_indexes = {claim["claim_id"]: index for index, claim in enumerate(claims[question_id])}
        table_rows: dict[str, dict[str, Any]] = {}
        for item in items[question_id]:
            table_row = table_rows.setdefault(
                item["item_id"], {"claim": claim_indexes.get(item["claim_id"]), "cells": {}}
            )
            table_row["cells"][item["column"]] = item["value"]
        quotes = [
            _build_quote(row) | {"claim": claim_indexes[row["claim_id"]], "document": document_indexes[row["document"]]}
            for row in evidence[question_id]
        ]
        details = {
            "claims": [_select_fields(claim, _CLAIM_FIELDS) for claim in claims[question_id]],
            "quotes": sorted(quotes, key=lambda quote: quote["claim"]),
            "rows": list(table_rows.values()),
            "gap": next((_select_fields(gap, ("detail", "action")) for gap in gaps[question_id]), None),
        }
        findings.append(_select_fields(finding, _FINDING_FIELDS) | _select_fields(details, details))
    documents = [_build_document(document, gaps[None], link_base) for document in rows["documents"]]
    return {"findings": findings, "documents": documents}


def _group_by_question(rows: Iterable[Any]) -> defaultdict[str | None, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["question_id"]].append(row)
    return grouped


def _select_fields(row: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Omit empty values, which would be a third of report.html."""
    return {name: value for name in names if (value := row[name])}


def _build_quote(row: EvidenceRow) -> dict[str, Any]:
    before, after = row["text_before"], row["text_after"]
    if len(before) > CONTEXT_LENGTH:
        before = "… " + before[-CONTEXT_LENGTH:].split(" ", 1)[-1]
    if len(after) > CONTEXT_LENGTH:
        after = after[:CONTEXT_LENGTH].rsplit(" ", 1)[0] + " …"
    span = {"start": row["start"], "end": row["end"], "location": format_location_in_document(row)}
    return {"text": row["quote"], "before": before, "after": after, **span, **_select_fields(row, _EVIDENCE_FIELDS)}


def _build_document(document: DocumentRow, gaps: Sequence[GapRow], link_base: str | None) -> dict[str, Any]:
    return {
        "name": document["document"],
        "link": build_document_link(document, link_base),
        "sha256": document["sha256"],
        "type": document["document_type"],
        "date": document["document_date"],
        "pages_total": document["pages_total"],
        "gaps": [f"{gap['detail']} {gap['action']}" for gap in gaps if gap["document"] == document["document"]],
    }
