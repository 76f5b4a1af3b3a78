"""Parses a question's `expect`, and evaluates an answer against it."""

import re
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from pipeline.domain.questions import NOT_APPLICABLE, Question
from pipeline.domain.values.answer_types import get_answer_type
from pipeline.domain.values.answers import parse_answer
from pipeline.domain.values.comparisons import LIST_OPERATORS, NEGATIVE_OPERATORS, OPERATORS
from pipeline.domain.values.logic import evaluate_all
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.value import SPECIALS, Value
from pipeline.errors import UsageError

_SYMBOL_ALIASES = {"≤": "<=", "=<": "<=", "≥": ">=", "=>": ">=", "==": "=", "≠": "!=", "<>": "!="}
_WORD_ALIASES = {"on or before": "<=", "on or after": ">=", "before": "<", "after": ">"}
SYMBOL_OPERATOR = "|".join([*_SYMBOL_ALIASES, *OPERATORS])
WORD_OPERATOR = rf"(?:{'|'.join([*_WORD_ALIASES, *sorted(LIST_OPERATORS)])})(?= )"
_OPERATOR = lazy_pattern(f"{SYMBOL_OPERATOR}|{WORD_OPERATOR}", re.IGNORECASE)
_AND = lazy_pattern(rf"(?:,? and |, ?)(?={SYMBOL_OPERATOR}|{WORD_OPERATOR})", re.IGNORECASE)


class Comparison(NamedTuple):
    operator: str  # empty if none is written
    targets: tuple[str, ...]


class Expectation(NamedTuple):
    comparisons: tuple[Comparison, ...]  # all must hold; the targets are canonical answers
    not_applicable_result: bool | None  # the result for the answer "not applicable", if it is a target


def meets(question: Question, value: Value, today: date | None = None) -> bool | None:
    """None without an `expect`, for a gap, for a table (see `table_meets`), and if the comparison is unknown."""
    if not question.expect.strip() or get_answer_type(question).is_table:
        return None
    return evaluate_expectation(question, parse_expectation(question, question.expect), value, today)


def evaluate_expectation(question: Question, expectation: Expectation, value: Value, today: date | None) -> bool | None:
    if not value.text or value.text in SPECIALS:
        return expectation.not_applicable_result if value.text == NOT_APPLICABLE else None
    answer_type = get_answer_type(question)
    return evaluate_all(
        answer_type.evaluate_comparison(value.text, operator, targets, today)
        for operator, targets in expectation.comparisons
    )


def split_comparisons(expression: str) -> list[Comparison]:
    comparisons = []
    for part in _AND.split(expression.strip()):
        match = _OPERATOR.match(part)
        operator = match[0].lower() if match else ""
        targets = tuple(target.strip() for target in part[len(operator) :].split("|"))
        comparisons.append(Comparison((_SYMBOL_ALIASES | _WORD_ALIASES).get(operator, operator), targets))
    return comparisons


@lru_cache(maxsize=2048)
def parse_expectation(question: Question, expression: str) -> Expectation:
    """Raises UsageError if `expression` does not suit the question's type."""
    answer_type = get_answer_type(question)
    comparisons, not_applicable_result = [], None
    for operator, raw_targets in split_comparisons(expression):
        targets = [parse_answer(question, target).text for target in raw_targets]
        if NOT_APPLICABLE in targets:
            not_applicable_result = operator not in NEGATIVE_OPERATORS
            targets = [target for target in targets if target != NOT_APPLICABLE]
        operator = operator or (answer_type.get_default_operator(targets[0]) if len(targets) == 1 else "=")
        for target in targets:
            if error := _find_error(question, operator, target):
                raise UsageError(
                    f'"{expression}" does not suit the {question.type} question "{question.id}": {error}. '
                    f"Write {answer_type.expect_example}."
                )
        comparisons.append(Comparison(operator, tuple(targets)))
    return Expectation(tuple(comparisons), not_applicable_result)


def _find_error(question: Question, operator: str, target: str) -> str | None:
    if not target:
        return "a value is missing"
    if target in SPECIALS:
        return f'"{target}" is a gap, which neither passes nor fails'
    if (question.type == "list") != (operator in LIST_OPERATORS):
        return "includes and excludes go with a list, and a list with nothing else"
    return get_answer_type(question).find_target_error(operator, target)
