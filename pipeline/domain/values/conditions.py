"""Evaluates a question's `when` against the answers to other questions and the subject's metadata."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache

from pipeline.domain.questions import NOT_APPLICABLE, NOT_STATED, Question
from pipeline.domain.values.answer_types import get_answer_type
from pipeline.domain.values.answers import parse_answer
from pipeline.domain.values.clauses import Clause, parse_clauses
from pipeline.domain.values.comparisons import NEGATIVE_OPERATORS, ORDERING_OPERATORS
from pipeline.domain.values.expectations import Comparison, evaluate_expectation, parse_expectation, split_comparisons
from pipeline.domain.values.logic import evaluate_all, evaluate_any, negate_result
from pipeline.domain.values.numbers import fold
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.value import OTHER, Value
from pipeline.errors import UsageError

_ATTRIBUTE_TYPE = get_answer_type(Question(id="metadata", question=""))
_OTHER_SEPARATOR = lazy_pattern(r"[;/&\n]|,(?!\d{3}\b)| and ")
_BOOLEANS = {"true": "yes", "y": "yes", "false": "no", "n": "no"}


@lru_cache(maxsize=2048)
def get_condition_names(when: str) -> frozenset[str]:
    """Returns the question ids and metadata columns that `when` compares."""
    return frozenset(clause.name for clauses in parse_clauses(when) for clause in clauses) if when else frozenset()


def evaluate_condition(
    when: str,
    answers: Mapping[str, tuple[Question, str | None]],
    attributes: Mapping[str, Sequence[str]],
    today: date | None = None,
) -> bool | None:
    """Returns whether the question applies, or None if that is unknown. An empty `when` is true.

    `answers` maps the id of each decided gate to its question and answer; None is no value, which equals nothing.
    `attributes` maps each metadata column to its distinct values. A column with no value is unknown.
    """

    def evaluate_clause(clause: Clause) -> bool | None:
        if clause.name in answers:
            return _evaluate_answer(*answers[clause.name], clause.expression, today)
        column = clause.name.casefold()
        cells = next((cells for name, cells in attributes.items() if name.casefold() == column), ())
        return _evaluate_attribute(tuple(cells), clause.expression, today)

    if not when:
        return True
    return evaluate_any(evaluate_all(map(evaluate_clause, clauses)) for clauses in parse_clauses(when))


def check_attribute_expression(expression: str) -> None:
    """Raises UsageError if no metadata value can be compared by `expression`."""
    for operator, targets in split_comparisons(expression):
        for target in targets:
            if not target:
                raise UsageError(f'"{expression}" has no value after its operator. Add one.')
            if operator in ORDERING_OPERATORS and (error := _ATTRIBUTE_TYPE.find_target_error(operator, target)):
                raise UsageError(f"{error}. Compare with a number or a date, such as >= 2 or >= 2025-01-31.")


def _evaluate_answer(gate: Question, answer: str | None, expression: str, today: date | None) -> bool | None:
    expectation = parse_expectation(gate, expression)
    value = parse_answer(gate, answer or NOT_STATED)
    if value.text == NOT_APPLICABLE and expectation.not_applicable_result is not None:
        return expectation.not_applicable_result
    if value.text in (NOT_STATED, NOT_APPLICABLE):
        return all(comparison.operator in NEGATIVE_OPERATORS for comparison in expectation.comparisons)
    result = evaluate_expectation(gate, expectation, value, today)
    if result is False and value.text.startswith(OTHER):
        # "other: lease and guarantee" is not the choice "lease", but it must not close the questions for leases.
        answer_type = get_answer_type(gate)
        return evaluate_all(
            negate_result(answer_type.evaluate_comparison(value.text, "!=", comparison.targets, today))
            for comparison in expectation.comparisons
            if comparison.operator == "="
        )
    return None if result is False and value.qualified else result


@lru_cache(maxsize=4096)
def _evaluate_attribute(cells: tuple[str, ...], expression: str, today: date | None) -> bool | None:
    values = [value for cell in cells for value in map(str.strip, cell.split("|")) if value]
    if not values:
        return None
    return evaluate_all(_compare_values(values, comparison, today) for comparison in split_comparisons(expression))


def _compare_values(values: Sequence[str], comparison: Comparison, today: date | None) -> bool | None:
    operator, targets = comparison
    if operator in ORDERING_OPERATORS:
        return evaluate_any(_ATTRIBUTE_TYPE.evaluate_comparison(value, operator, targets, today) for value in values)
    matches = [any(is_same_attribute(value, target) for value in values) for target in targets]
    if operator in NEGATIVE_OPERATORS:
        return not any(matches)
    # "EU, US" may be one value or two, so it closes no question that asks for either.
    parts = [part.strip() for value in values for part in _OTHER_SEPARATOR.split(value)]
    results = [
        is_match or (None if any(is_same_attribute(part, target) for part in parts) else False)
        for is_match, target in zip(matches, targets, strict=True)
    ]
    return evaluate_all(results) if operator == "includes" else evaluate_any(results)


def is_same_attribute(value: str, target: str) -> bool:
    """Metadata is the user's own data, so unlike an answer it either equals the target or does not."""
    first, second = (_BOOLEANS.get(text, text) for text in (fold(value), fold(target).strip("\"'“”")))
    with suppress(ValueError):  # exports write 1 as 1.0, 01 or 1E+00
        return first == second or float(first) == float(second)
    if first.endswith(("+", "-")) or second.endswith(("+", "-")):
        return first == second  # the grades "A-" and "A" differ only in punctuation
    return first == second or _ATTRIBUTE_TYPE.is_same_value(Value(first), Value(second))
