"""One subject's graded findings as rows of the tables."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import cast

from pipeline.domain import ids
from pipeline.domain.documents import Document, Passages, ReadingGap, Subject
from pipeline.domain.findings import Answer, Finding, JudgedClaim, TableRow
from pipeline.domain.questions import NOT_STATED
from pipeline.domain.rows import ANSWERED, ClaimRow, DocumentRow, EvidenceRow, FindingRow, GapRow, SubjectRows
from pipeline.domain.tasks import Cite
from pipeline.domain.values import get_answer_type, is_calculated
from pipeline.publish.reasons import FindingExplainer, build_gap_row

_CONTEXT_CHARACTERS = 160
_NO_DOCUMENTS = ReadingGap(
    kind="no_documents", detail="The subject has no documents.", action="Add its documents, and run again."
)


def build_subject_rows(
    subject: Subject, findings: Iterable[Finding], get_passages: Callable[[str], Passages]
) -> SubjectRows:
    """`get_passages` takes a source key."""
    builder = _RowBuilder(subject, get_passages)
    for finding in findings:
        builder.add_finding(finding)
    return builder.rows


class _RowBuilder:
    def __init__(self, subject: Subject, get_passages: Callable[[str], Passages]) -> None:
        self._subject_name = subject.name
        self._get_passages = get_passages
        self._documents = {d.source_key: (d, ids.make_document_id(d.name, d.sha256)) for d in subject.readable}
        readings = {document.sha256 or document.name: document.reading for document in subject.documents}.values()
        paged = [reading for reading in readings if reading.pages_total is not None]
        pages_total = sum(reading.pages_total or 0 for reading in paged) if paged else None
        pages_read = sum(reading.pages_read or 0 for reading in paged) if paged else None
        self._explainer = FindingExplainer(subject, pages_total, len(readings) - len(paged))
        self._template = cast("FindingRow", dict.fromkeys(FindingRow.__annotations__))
        self._template.update({"subject": subject.name, "pages_read": pages_read, "pages_total": pages_total})
        self.rows = SubjectRows(
            subject=subject.name,
            findings=[],
            claims=[],
            evidence=[],
            gaps=_build_document_gaps(subject),
            documents=[_build_document_row(subject.name, document) for document in subject.documents],
            items=[],
            attributes=subject.attributes,
        )

    def add_finding(self, finding: Finding) -> None:
        question, row = finding.question, self._template.copy()
        row["finding_id"] = ids.make_finding_id(self._subject_name, question.id)
        row["question_id"], row["question"] = question.id, question.question
        row["status"], row["complete"], row["model"] = finding.status, finding.is_complete, finding.model
        row["reason_codes"] = list(dict.fromkeys([reason.code.value for reason in finding.reasons]))
        if row["pages_read"] and finding.unseen_page_count != 0:
            row["pages_read"] = max(row["pages_read"] - (finding.unseen_page_count or row["pages_read"]), 0)
        if finding.reader_count and finding.status in ("not_found", "unreadable"):
            row["model_answer"] = NOT_STATED
        self.rows["findings"].append(row)
        quotes = [quote for judged in finding.claims for quote in self._add_claim(row, judged)]
        if finding.answer:
            self._set_answer(row, finding, finding.answer, quotes)
        if finding.reasons:
            gap_detail, missing = self._explainer.explain(finding)
            row["missing"] = missing or None
            self.rows["gaps"].append(build_gap_row(row, gap_detail, finding.attempt_count))

    def _set_answer(self, row: FindingRow, finding: Finding, answer: Answer, quotes: list[str]) -> None:
        row["model_answer"], row["custom_id"] = answer.section.answer, answer.attempt.custom_id
        if finding.verdict:
            row["verdict"], row["reason"] = finding.verdict
        if finding.status not in ANSWERED:
            return
        value = answer.value
        if answer.table_rows:
            retracted_texts = {judged.claim.text for judged in finding.claims if judged.judgement.is_rejected}
            table_rows = [table_row for table_row in answer.table_rows if table_row.claim_text not in retracted_texts]
            self._add_items(row, table_rows)
            row["answer"] = "1 row" if len(table_rows) == 1 else f"{len(table_rows)} rows"
            value_texts = [table_row.claim_text for table_row in table_rows]
        else:
            row["answer"], row["answer_date"] = value.text, value.date
            row["answer_number"], row["answer_unit"] = value.number, value.unit
            answer_type = get_answer_type(finding.question)
            value_texts = [] if answer_type.allowed_answers or answer_type.is_table else [value.text]
        if answer.section.is_inferred:
            row["basis"] = "inferred"
        else:
            row["basis"] = "calculated" if value_texts and is_calculated("; ".join(value_texts), quotes) else "stated"

    def _add_items(self, finding: FindingRow, table_rows: Iterable[TableRow]) -> None:
        occurrences: Counter[str] = Counter()
        for claim_text, cells in table_rows:
            claim_id = ids.make_claim_id(finding["finding_id"], claim_text)
            item_id = ids.make_item_id(claim_id, occurrences[claim_id])
            occurrences[claim_id] += 1
            self.rows["items"] += [
                {
                    "finding_id": finding["finding_id"],
                    "subject": self._subject_name,
                    "question_id": finding["question_id"],
                    "item_id": item_id,
                    "claim_id": claim_id,
                    "column": column,
                    "value": value.text,
                    "value_number": value.number,
                    "value_unit": value.unit,
                    "value_date": value.date,
                }
                for column, value in cells.items()
            ]

    def _add_claim(self, finding: FindingRow, judged: JudgedClaim) -> list[str]:
        """Return the quotes of the claim, unless it is retracted."""
        row = judged.to_row(finding["finding_id"], finding["question_id"])
        self.rows["claims"].append(row)
        if row["retracted"]:
            return []
        evidence = [self._build_evidence_row(row, cite) for cite in judged.claim.cites]
        self.rows["evidence"] += evidence
        return [entry["quote"] for entry in evidence]

    def _build_evidence_row(self, claim: ClaimRow, cite: Cite) -> EvidenceRow:
        document, document_id = self._documents[cite.source]
        passages = self._get_passages(cite.source)
        passage = passages[cite.passage]
        text_before, text_after = passages.get_context(cite.passage, _CONTEXT_CHARACTERS, _CONTEXT_CHARACTERS)
        return {
            "evidence_id": ids.make_evidence_id(document_id, passage.start, passage.end),
            "claim_id": claim["claim_id"],
            "finding_id": claim["finding_id"],
            "subject": self._subject_name,
            "question_id": claim["question_id"],
            "verdict": claim["verdict"],
            "quote": passage.text,
            "document_id": document_id,
            "document": document.name,
            "url": document.url,
            "document_date": document.date,
            "page": passage.page,
            "page_end": passage.page_end or passage.page,
            "page_label": passage.page_label,
            "attachment": passage.attachment,
            "section": passage.section,
            "start": passage.start,
            "end": passage.end,
            "ocr": passage.ocr,
            "text_before": text_before,
            "text_after": text_after,
            "document_type": document.type,
            "layout_uncertain": passage.layout_uncertain,
        }


def _build_document_gaps(subject: Subject) -> list[GapRow]:
    gaps = [(document.name, gap) for document in subject.documents for gap in document.reading.gaps]
    return [
        {
            "subject": subject.name,
            "question_id": None,
            "document": document_name,
            "pages": list(gap.pages) or None,
            "kind": gap.kind,
            "detail": gap.detail,
            "attempts": 0,
            "action": gap.action,
        }
        for document_name, gap in (gaps if subject.documents else [(None, _NO_DOCUMENTS)])
    ]


def _build_document_row(subject_name: str, document: Document) -> DocumentRow:
    reading = document.reading
    return {
        "document_id": ids.make_document_id(document.name, document.sha256),
        "subject": subject_name,
        "document": document.name,
        "location": document.location,
        "sha256": document.sha256,
        "status": reading.status,
        "pages_total": reading.pages_total,
        "pages_read": reading.pages_read,
        "detail": " ".join([*[gap.detail for gap in reading.gaps], *reading.notes]) or None,
        "url": document.url,
        "document_date": document.date,
        "document_type": document.type,
        "duplicate_of": None,
    }
