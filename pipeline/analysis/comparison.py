"""Runs the cascade beside the full read of a sampled subject, and compares their findings."""

from collections import Counter
from collections.abc import Mapping, Set
from enum import Enum, auto
from typing import NamedTuple

from pipeline.analysis.conditions import Gates, sort_gates_first
from pipeline.analysis.subject import SubjectAnalysis
from pipeline.analysis.table_answers import make_row_key
from pipeline.domain.attempts import PlannedTask
from pipeline.domain.cascade import Route
from pipeline.domain.findings import Answer, Finding
from pipeline.domain.rows import ANSWERED
from pipeline.domain.values import get_answer_type, same_answer


class Agreement(Enum):
    PENDING = auto()
    SAME = auto()
    MISSED = auto()
    DIFFERENT = auto()


class Comparison(NamedTuple):
    agreements: dict[str, Agreement]  # by question id, for the findings that either side answered
    reference_tasks: list[PlannedTask]  # those of the full read, which the subject's own assessment sends
    cascade_tasks: list[PlannedTask]

    @property
    def is_finished(self) -> bool:
        return Agreement.PENDING not in self.agreements.values()


def compare_with_full_read(
    analysis: SubjectAnalysis, routes: Mapping[str, Route], closed_ids: Set[str] | None
) -> Comparison:
    """`routes` are the candidates, by question id. `closed_ids` are as for `assess_questions`."""
    references = {one.question.id: one for one in analysis.assess_questions(dict.fromkeys(routes, "full"), closed_ids)}
    reference_tasks = analysis.take_tasks()
    agreements = {}
    reference_gates, cascade_gates = (Gates(analysis.subject.attributes, analysis.config.today) for _ in range(2))
    for question in sort_gates_first(analysis.config.questions):
        reference = references[question.id]
        is_skipped = question.id in analysis.closed_ids or reference.status == "failed"
        finding = reference if is_skipped else analysis.assess_question(question, routes[question.id])
        reference_gates.add_finding(reference)
        cascade_gates.add_finding(finding)
        if is_skipped:
            continue
        if not (reference.is_finished and finding.is_finished):
            agreements[question.id] = Agreement.PENDING
        elif cascade_gates.is_closed(question) and not reference_gates.is_closed(question):
            if _get_published_answer(reference):  # the cascade's answer to a gate withholds this one
                agreements[question.id] = Agreement.MISSED
        elif agreement := _compare_findings(analysis, reference, finding):
            agreements[question.id] = agreement
    return Comparison(agreements, reference_tasks, analysis.take_tasks())


def _compare_findings(analysis: SubjectAnalysis, reference: Finding, finding: Finding) -> Agreement | None:
    expected, actual = _get_published_answer(reference), _get_published_answer(finding)
    if expected is None:
        # An answer that only the cascade gives counts against it, which makes the bound stricter than promised.
        return Agreement.DIFFERENT if actual and reference.status == "not_found" else None
    if actual is None:
        return Agreement.DIFFERENT if finding.answer else Agreement.MISSED
    question = reference.question
    if expected.table_rows or actual.table_rows:
        return (
            Agreement.SAME if _count_rows(reference, expected) == _count_rows(finding, actual) else Agreement.DIFFERENT
        )
    has_same_precision = bool(expected.value.unit) == bool(actual.value.unit)
    if has_same_precision and same_answer(question, expected.value.text, actual.value.text):
        return Agreement.SAME
    if (
        not get_answer_type(question).is_free_text
        or question.type == "list"
        or "contested" in (reference.status, finding.status)
    ):
        return Agreement.DIFFERENT
    cites = sorted({*expected.cites, *actual.cites})
    judgement = analysis.checker.judge_equivalence(question, expected.value.text, actual.value.text, cites)
    if judgement.is_pending:
        return Agreement.PENDING
    return Agreement.SAME if judgement.verdict and judgement.verdict.verdict == "supported" else Agreement.DIFFERENT


def _get_published_answer(finding: Finding) -> Answer | None:
    return finding.answer if finding.status in ANSWERED or finding.status == "contested" else None


def _count_rows(finding: Finding, answer: Answer) -> Counter[tuple[object, ...]]:
    retracted_texts = {judged.claim.text for judged in finding.claims if judged.judgement.is_rejected}
    return Counter(make_row_key(row) for row in answer.table_rows if row.claim_text not in retracted_texts)
