"""Compares the findings of a job with its labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scipy.stats import binomtest

from pipeline.domain.questions import NOT_STATED, Question
from pipeline.domain.values import same_answer
from simulator import Bill
from simulator.labels import read_rows

_DECIDED_STATUSES = ("supported", "not_found")


class ScoredFinding(NamedTuple):
    row: Mapping[str, Any]
    label: str
    is_match: bool


def score_findings(
    rows: Sequence[Mapping[str, Any]], questions: Sequence[Question], labels_path: Path
) -> list[ScoredFinding]:
    """A finding without a label is not scored."""
    labels = {(row["subject"], row["question_id"]): row["answer"] for row in read_rows(labels_path)}
    questions_by_id = {question.id: question for question in questions}
    scored = []
    for row in rows:
        if label := labels.get((row["subject"], row["question_id"])):
            answer = NOT_STATED if row["status"] == "not_found" else row["answer"]
            is_match = answer is not None and same_answer(questions_by_id[row["question_id"]], answer, label)
            scored.append(ScoredFinding(row, label, is_match))
    return scored


def format_scores(findings: Sequence[ScoredFinding]) -> Iterator[str]:
    decided = [finding for finding in findings if finding.row["status"] in _DECIDED_STATUSES]
    groups = {
        "supported or not_found": decided,
        **{s: [f for f in findings if f.row["status"] == s] for s in Counter(f.row["status"] for f in findings)},
        "inferred": [finding for finding in findings if finding.row["basis"] == "inferred"],
        "all": findings,
    }
    yield "| findings | share of all | match the label |\n|---|---|---|"
    for name, group in groups.items():
        match_count = sum(finding.is_match for finding in group)
        yield f"| {name} | {format_share(len(group), len(findings))} | {format_share(match_count, len(group))} |"
    yield "\nIn brackets: 95% Wilson intervals, which treat the findings of one document as independent."


def format_share(count: int, total: int) -> str:
    if not total:
        return ""
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count}/{total} = {count / total:.1%} ({low:.1%} to {high:.1%})"


def format_usage(bills: Sequence[Bill], document_count: int) -> Iterator[str]:
    groups: dict[str, list[Bill]] = defaultdict(list)
    for bill in bills:
        groups[f"{bill.model} {bill.kind}"].append(bill)
    yield "| requests | count | input tokens a document | output tokens a document | dollars |\n|---|--:|--:|--:|--:|"
    for name, group in sorted(groups.items()):
        input_tokens = sum(bill.input_tokens for bill in group) / document_count
        output_tokens = sum(bill.output_tokens for bill in group) / document_count
        dollars = sum(bill.dollars for bill in group)
        yield f"| {name} | {len(group)} | {input_tokens:,.0f} | {output_tokens:,.0f} | {dollars:.4f} |"


def format_details(findings: Sequence[ScoredFinding]) -> Iterator[str]:
    """List each finding that is undecided or differs from its label."""
    for row, label, is_match in findings:
        if not is_match or row["status"] not in _DECIDED_STATUSES:
            cells = (
                row["subject"],
                row["question_id"],
                row["status"],
                row["model_answer"],
                f"label: {label}",
                row["missing"],
            )
            yield " | ".join(str(cell or "") for cell in cells)
