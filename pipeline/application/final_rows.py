"""Applies the job's rules to a subject's reviewed rows: evidence rules, conditions and outcomes. No request is sent."""

from collections import defaultdict
from datetime import date, datetime

from pipeline.analysis.conditions import GATE_STATUSES, Gates, sort_gates_first
from pipeline.analysis.evidence_rules import check_evidence_rules, check_subject_documents
from pipeline.analysis.scores import decide_outcome, is_reviewed
from pipeline.domain.findings import Reason, ReasonCode
from pipeline.domain.job import Job
from pipeline.domain.questions import Question
from pipeline.domain.rows import FindingRow, SubjectRows
from pipeline.domain.values import Value, meets, parse_answer, parse_table_row, table_meets
from pipeline.publish.reasons import add_missing_reason, build_gap_row, describe_reason


def get_today(job: Job, now: float) -> date:
    return job.as_of or datetime.fromtimestamp(now, job.timezone).date()


def finalize_rows(rows: SubjectRows, job: Job, today: date) -> None:
    """Update `rows` in place. They must already have their reviews applied."""
    findings = {finding["question_id"]: finding for finding in rows["findings"]}
    gates = Gates(rows.get("attributes") or {}, today)
    for question in sort_gates_first(job.questions):
        if (finding := findings.get(question.id)) is None:
            continue
        violation = None
        if gates.is_closed(question):
            _close_finding(rows, finding, question)
        elif finding["answer"] is not None:
            finding["meets"] = _compare_with_expect(rows, finding, question, today)
            if violation := _find_violation(rows, finding, question, today):
                _downgrade_finding(rows, finding, violation)
        elif finding["status"] == "not_found" and question.if_not_found == "pass" and question.expect:
            # A subject with no audit report says nothing of audit exceptions either.
            violation = check_subject_documents(question, rows["documents"], today)
            if violation:
                add_missing_reason(finding, violation)
        finding["outcome"] = decide_outcome(question, finding, violates_evidence_rules=violation is not None)
        finding["severity"] = question.severity
        if _can_close_questions(finding):
            gates.set_answer(question, finding["answer"])


def _can_close_questions(finding: FindingRow) -> bool:
    if finding["review"] in ("disputed", "stale") and finding["status"] != "not_applicable":
        return False
    return finding["status"] in GATE_STATUSES or (is_reviewed(finding) and finding["answer"] is not None)


def _compare_with_expect(rows: SubjectRows, finding: FindingRow, question: Question, today: date) -> bool | None:
    if not question.expect:
        return None
    cell_texts: dict[str, dict[str, str]] = defaultdict(dict)
    for item in rows["items"] if question.columns else ():
        if item["finding_id"] == finding["finding_id"]:
            cell_texts[item["item_id"]][item["column"]] = item["value"]
    if not cell_texts:
        return meets(question, parse_answer(question, finding["answer"] or ""), today)
    return table_meets(question, [_parse_cells(question, texts) for texts in cell_texts.values()], today)


def _parse_cells(question: Question, texts: dict[str, str]) -> dict[str, Value]:
    line = " | ".join(texts.get(column.name, "not stated").replace("|", "\\|") for column in question.columns)
    return parse_table_row(question, line) or {}


def _find_violation(rows: SubjectRows, finding: FindingRow, question: Question, today: date) -> Reason | None:
    """Each row of a table needs its own qualifying quote. A correction without quotes needs a qualifying document."""
    if not (question.source_types or question.max_age):
        return None
    finding_id = finding["finding_id"]
    evidence = [row for row in rows["evidence"] if row["finding_id"] == finding_id]
    if not evidence:
        return check_subject_documents(question, rows["documents"], today)
    claim_ids = dict.fromkeys(item["claim_id"] for item in rows["items"] if item["finding_id"] == finding_id)
    groups = [[row for row in evidence if row["claim_id"] == claim_id] for claim_id in claim_ids if claim_id]
    return next(filter(None, (check_evidence_rules(question, group, today) for group in groups or [evidence])), None)


def _downgrade_finding(rows: SubjectRows, finding: FindingRow, violation: Reason) -> None:
    attempt_count = max(
        (gap["attempts"] for gap in rows["gaps"] if gap["question_id"] == finding["question_id"]), default=1
    )
    finding["status"] = "partial"
    gap = build_gap_row(finding, add_missing_reason(finding, violation), attempt_count)
    rows["gaps"] = [*(other for other in rows["gaps"] if other["question_id"] != finding["question_id"]), gap]


def _close_finding(rows: SubjectRows, finding: FindingRow, question: Question) -> None:
    finding["status"], finding["complete"] = "not_applicable", True
    finding["answer"] = finding["answer_unit"] = finding["answer_date"] = finding["model_answer"] = None
    finding["answer_number"] = finding["meets"] = None
    finding["basis"] = finding["missing"] = finding["verdict"] = None
    finding["reason"] = describe_reason(Reason(ReasonCode.CONDITION_FALSE, question.when))
    finding["reason_codes"] = [ReasonCode.CONDITION_FALSE.value]
    rows["claims"] = [row for row in rows["claims"] if row["question_id"] != question.id]
    rows["evidence"] = [row for row in rows["evidence"] if row["question_id"] != question.id]
    rows["items"] = [row for row in rows["items"] if row["question_id"] != question.id]
    rows["gaps"] = [row for row in rows["gaps"] if row["question_id"] != question.id]
