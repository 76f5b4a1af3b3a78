"""The question column `when`. A gate is a question that another question's condition names."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import lru_cache
from graphlib import TopologicalSorter

from pipeline.domain.findings import Finding
from pipeline.domain.questions import Question
from pipeline.domain.values import evaluate_condition, get_condition_names

GATE_STATUSES = ("supported", "not_found", "not_applicable")  # with these, an unreviewed gate can close a question


class Gates:
    """The answers that conditions are evaluated on, for one subject."""

    def __init__(self, attributes: Mapping[str, Sequence[str]], today: date) -> None:
        self._attributes = attributes
        self._today = today
        self._answers: dict[str, tuple[Question, str | None]] = {}

    def set_answer(self, question: Question, answer: str | None) -> None:
        """An `answer` of None equals no value. A gate that is never set is unknown, and closes nothing."""
        self._answers[question.id] = (question, answer)

    def add_finding(self, finding: Finding) -> None:
        """Set the answer of an unreviewed finding, if it can close a question. Its own gates must be added first."""
        if self.is_closed(finding.question):
            self.set_answer(finding.question, None)
        elif finding.status in GATE_STATUSES:
            self.set_answer(finding.question, finding.answer.value.text if finding.answer else None)

    def is_closed(self, question: Question) -> bool:
        if not question.when:
            return False
        return evaluate_condition(question.when, self._answers, self._attributes, self._today) is False


def sort_gates_first(questions: Sequence[Question]) -> Sequence[Question]:
    if not any(question.when for question in questions):
        return questions
    return [questions[index] for index in _sort_indexes(tuple((question.id, question.when) for question in questions))]


def list_gate_pairs(questions: Sequence[Question]) -> list[tuple[str, str]]:
    """Return (question id, gate id) pairs. A question's pairs precede those of its gates."""
    ids = {question.id for question in questions}
    dependents = reversed(sort_gates_first(questions))
    return [(question.id, name) for question in dependents for name in sorted(get_condition_names(question.when) & ids)]


@lru_cache(maxsize=8)
def _sort_indexes(conditions: tuple[tuple[str, str], ...]) -> list[int]:
    indexes = {question_id: index for index, (question_id, _) in enumerate(conditions)}
    dependencies = {
        index: [indexes[name] for name in sorted(get_condition_names(when)) if name in indexes] if when else []
        for index, (_, when) in enumerate(conditions)
    }
    return list(TopologicalSorter(dependencies).static_order())
