"""Parses the rows of a table answer, and evaluates them against the question's `expect`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache

from pipeline.domain.questions import NOT_STATED, Question
from pipeline.domain.values.answer_types import get_answer_type
from pipeline.domain.values.answers import parse_answer
from pipeline.domain.values.clauses import Clause, match_clause, parse_clauses
from pipeline.domain.values.comparisons import LIST_OPERATORS
from pipeline.domain.values.expectations import evaluate_expectation, parse_expectation, split_comparisons
from pipeline.domain.values.logic import evaluate_all, evaluate_any
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.value import SPECIALS, Value
from pipeline.errors import UsageError

type TableRow = Mapping[str, Value]

_ROW_LABEL = lazy_pattern(r"^\s*(?:[-*•] )?\**row\**:\**", re.IGNORECASE)
_CELL_SEPARATOR = lazy_pattern(r"(?<!\\)\|")


def parse_table_row(question: Question, line: str) -> dict[str, Value] | None:
    """Returns the cells by column name, or None for a wrong cell count. An empty cell is `not stated`."""
    columns = _get_column_questions(question)
    cells = [cell.strip().replace("\\|", "|") for cell in _CELL_SEPARATOR.split(_ROW_LABEL.sub("", line))]
    if len(cells) == len(columns) + 2 and not cells[0] and not cells[-1]:
        cells = cells[1:-1]  # the outer bars of a Markdown table
    if len(cells) != len(columns):
        return None
    return {
        column.id: parse_answer(column, cell if cell.strip("-–—.") else NOT_STATED)
        for column, cell in zip(columns, cells, strict=True)
    }


def table_meets(question: Question, rows: Sequence[TableRow], today: date | None = None) -> bool | None:
    """Every row must pass a comparison; `includes` and `excludes` test a whole column. None is unknown."""
    if not question.expect.strip():
        return None
    alternatives = parse_clauses(question.expect)
    column_results = {
        clause: _evaluate_column(question, clause, rows, today)
        for clauses in alternatives
        for clause in clauses
        if _is_column_test(clause)
    }

    def evaluate_clause(clause: Clause, row: TableRow) -> bool | None:
        if clause in column_results:
            return column_results[clause]
        column = _get_tested_column(question, clause)
        value = row.get(column.id, Value(NOT_STATED))
        result = evaluate_expectation(column, parse_expectation(column, clause.expression), value, today)
        return None if result and value.qualified else result

    return evaluate_all(
        evaluate_any(evaluate_all(evaluate_clause(clause, row) for clause in clauses) for clauses in alternatives)
        for row in rows or [{}]
    )


def check_expect(question: Question) -> None:
    """Raises UsageError for an `expect` that does not suit the question's type or columns."""
    if not question.expect.strip():
        return
    answer_type = get_answer_type(question)
    try:
        if not answer_type.is_table:
            parse_expectation(question, question.expect)
        elif not match_clause(question.expect):
            raise UsageError(f'"{question.expect}" names no column. Write {answer_type.expect_example}.')
        else:
            for clause in (clause for clauses in parse_clauses(question.expect) for clause in clauses):
                parse_expectation(_get_tested_column(question, clause), clause.expression)
    except UsageError as error:
        raise UsageError(f"expect = {error}") from None


@lru_cache(maxsize=256)
def _get_column_questions(question: Question) -> tuple[Question, ...]:
    """Each column is parsed and compared as a question of the column's type."""
    return tuple(Question(id=column.name, question=column.name, type=column.type) for column in question.columns)


@lru_cache(maxsize=1024)
def _get_tested_column(question: Question, clause: Clause) -> Question:
    columns = _get_column_questions(question)
    for column in columns:
        if column.id.casefold() == clause.name.casefold():
            return replace(column, type="list") if _is_column_test(clause) else column
    names = ", ".join(column.id for column in columns)
    raise UsageError(f'"{question.expect}" names "{clause.name}", which is not a column. Give one of {names}.')


def _is_column_test(clause: Clause) -> bool:
    return split_comparisons(clause.expression)[0].operator in LIST_OPERATORS


def _evaluate_column(question: Question, clause: Clause, rows: Sequence[TableRow], today: date | None) -> bool | None:
    column = _get_tested_column(question, clause)
    cells = [row.get(column.id, Value(NOT_STATED)).text for row in rows]
    answer = "|".join(cell for cell in cells if cell not in SPECIALS)
    results = []
    for operator, targets in parse_expectation(column, clause.expression).comparisons:
        result = get_answer_type(column).evaluate_comparison(answer, operator, targets, today)
        # A cell with no value may be the item that was not found.
        is_absent = result == (operator == "excludes")
        results.append(None if is_absent and not SPECIALS.isdisjoint(cells) else result)
    return evaluate_all(results)
