"""Validates the questions' `when` and `source_types` against the other questions and the metadata columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from pipeline.config.faults import ErrorCollector, find_nearest_name
from pipeline.config.question_fields import describe_reserved_column
from pipeline.domain.questions import Question
from pipeline.domain.values import get_answer_type, get_condition_names
from pipeline.domain.values.clauses import Clause, format_clauses, parse_clauses
from pipeline.domain.values.comparisons import ORDERING_OPERATORS
from pipeline.domain.values.conditions import check_attribute_expression, is_same_attribute
from pipeline.domain.values.expectations import parse_expectation, split_comparisons
from pipeline.errors import UsageError

type Columns = Mapping[str, Collection[str]]  # the distinct values of each column, if they are known

_EXPRESSION_IN_VALUE = re.compile(r'not |=|[^"]*(?: or |,(?! ?\d{3}))', re.IGNORECASE)


def check_condition_names(questions: Sequence[Question], column_names: Collection[str]) -> None:
    """Raises UsageError if a `when` names neither a question nor one of a document table's `column_names`."""
    resolve_conditions(questions, dict.fromkeys(column_names, ()), "The questions")


def resolve_conditions(questions: Sequence[Question], columns: Columns | None, origin: str) -> tuple[Question, ...]:
    """Returns the questions with each name in `when` spelled as its question id or column is.

    Raises UsageError for an unknown name, an invalid comparison or a cycle. With `columns` None, any name that is
    not a question id is accepted as a column.
    """
    faults = ErrorCollector()
    gates = {question.id.casefold(): question for question in questions}
    resolved_questions = []
    for question in questions:
        with faults.collect_errors(f'{origin}, question "{question.id}"'):
            if question.source_types and columns is not None and "type" not in map(str.casefold, columns):
                raise UsageError(
                    "source_types is compared with the type column of the metadata sheet, and no document has a type. "
                    f"Add the types. {describe_reserved_column('source_types')}"
                )
            resolved_questions.append(_resolve_question(question, gates, columns) if question.when else question)
    faults.raise_any()
    try:
        TopologicalSorter(
            {question.id: get_condition_names(question.when) for question in resolved_questions}
        ).prepare()
    except CycleError as error:
        cycle = " -> ".join(reversed(error.args[1]))
        raise UsageError(f"{origin}: the when conditions form a cycle: {cycle}. Remove one of them.") from None
    return tuple(resolved_questions)


def _resolve_question(question: Question, gates: Mapping[str, Question], columns: Columns | None) -> Question:
    try:
        alternatives = [
            [clause._replace(name=_resolve_name(clause, gates, columns)) for clause in clauses]
            for clauses in parse_clauses(question.when)
        ]
    except UsageError as error:
        raise UsageError(f'when = "{question.when}": {error}') from None
    is_respelled = {clause.name for clauses in alternatives for clause in clauses} != get_condition_names(question.when)
    return replace(question, when=format_clauses(alternatives)) if is_respelled else question


def _resolve_name(clause: Clause, gates: Mapping[str, Question], columns: Columns | None) -> str:
    gate = gates.get(clause.name.casefold())
    column = next((name for name in columns or () if name.casefold() == clause.name.casefold()), None)
    if gate and column:
        raise UsageError(f'"{clause.name}" is both a question id and a metadata column. Rename one of them.')
    if gate:
        if get_answer_type(gate).is_table:
            raise UsageError(f'"{gate.id}" is a table, which has no single value. Name a yes_no question instead.')
        parse_expectation(gate, clause.expression)
        return gate.id
    if columns is not None and not column:
        suggestion = find_nearest_name(clause.name, [*(gate.id for gate in gates.values()), *columns], cutoff=0.7)
        fix = f'The nearest known name is "{suggestion}".' if suggestion else describe_reserved_column("when")
        raise UsageError(f'"{clause.name}" is neither a question id nor a metadata column. {fix}')
    check_attribute_expression(clause.expression)
    known_values = columns[column] if columns and column else ()
    for operator, targets in split_comparisons(clause.expression):
        for target in targets if operator not in ORDERING_OPERATORS else ():
            _check_target(clause.name, target, known_values)
    return column or clause.name


def _check_target(column: str, target: str, known_values: Collection[str]) -> None:
    """A mistyped value would close the question for every subject, with no gap to show for it."""
    if target.startswith('"') or any(is_same_attribute(value, target) for value in known_values):
        return
    if _EXPRESSION_IN_VALUE.match(target):
        fix = "Separate several values with |, and negate with !=."
    elif similar_value := _find_similar_value(target, known_values):
        fix = f'The nearest value is "{similar_value}".'
    else:
        return
    raise UsageError(f'no {column} is "{target}". {fix} If the value is right, put it in double quotes.')


def _find_similar_value(target: str, known_values: Collection[str]) -> str | None:
    """Finds "lease" for "leese" and "Tier 1" for "1", but not "Tier 1" for "Tier 2"."""
    candidates = sorted(value for value in known_values if re.findall(r"\d+", value) == re.findall(r"\d+", target))
    containing = (value for value in candidates if target.casefold() in value.casefold().split())
    return find_nearest_name(target, candidates, cutoff=0.8) or next(containing, None)
