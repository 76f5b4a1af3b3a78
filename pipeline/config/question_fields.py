"""Parses the cells of one question, from a sheet row or a [[questions]] table."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from typing import Any, get_args

from pipeline.config.columns import normalize_line, normalize_text
from pipeline.config.key_errors import format_value
from pipeline.domain.questions import Question, QuestionType, Severity, TableColumn
from pipeline.domain.values import check_expect, get_answer_type, get_condition_names, subtract_period
from pipeline.domain.values.answer_types.tables import COLUMN_TYPES
from pipeline.errors import UsageError
from pipeline.storage.sheets import column_key

_TYPES: dict[str, QuestionType] = {column_key(name): name for name in get_args(QuestionType)}
_TYPES |= {"": "text", "freetext": "text", "string": "text", "yn": "yes_no", "boolean": "yes_no", "bool": "yes_no"}
_TYPES |= {"yesorno": "yes_no", "numeric": "number"}


def parse_question(cells: Mapping[str, str], extra: Mapping[str, str]) -> Question:
    """`cells` has every known column. Raises UsageError for the first invalid one."""
    if not cells["question"]:
        raise UsageError(f'"{cells["id"]}" has no question. Write the question, or remove the entry.')
    fields: dict[str, Any] = {}
    for name, parse_cell in OPTIONAL_PARSERS.items():
        try:
            fields |= {name: parse_cell(cells[name])} if cells[name] else {}
        except UsageError as error:
            message = f"{name} = {format_value(cells[name])} is not valid. {error} {describe_reserved_column(name)}"
            raise UsageError(message) from None
    choices = _split_items(cells["choices"])
    question_type = "choice" if choices and not cells["type"] else _TYPES.get(column_key(cells["type"]))
    if question_type is None:
        valid_types = ", ".join(get_args(QuestionType))
        raise UsageError(f"type = {format_value(cells['type'])} is not valid. Give one of {valid_types}.")
    question = Question(
        id=normalize_line(cells["id"]),
        question=normalize_text(cells["question"]),
        type=question_type,
        choices=() if question_type == "yes_no" and set(map(str.casefold, choices)) <= {"yes", "no"} else choices,
        guidance=normalize_text(cells["guidance"]),
        expect=normalize_line(cells["expect"]),
        extra=extra,
        **fields,
    )
    _check_choices(question)
    if get_answer_type(question).is_table != bool(question.columns):
        raise UsageError(
            'columns and type = "table" go together, as in columns = "name|amount:number|due:date". '
            f"Give both. {describe_reserved_column('columns') if question.columns else ''}".strip()
        )
    check_expect(question)
    return question


def describe_reserved_column(name: str) -> str:
    return f'If the column {name} holds data of your own, rename it, for example to "our_{name}".'


def _split_items(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(normalize_line, cell.split("|") if "|" in cell else cell.splitlines())))


def _check_choices(question: Question) -> None:
    choices, label = question.choices, f"choices = {format_value('|'.join(question.choices))}"
    if choices and not get_answer_type(question).accepts_choices:
        raise UsageError(f"{label} does not go with the type {question.type}. Make the type choice, or remove them.")
    if question.type == "choice" and len(choices) < 2:
        raise UsageError(f"{label} is not enough for the type choice. Give two or more, separated by |.")
    if len(set(map(str.casefold, choices))) < len(choices):
        raise UsageError(f"{label} names a choice twice. Remove one.")


def _parse_columns(cell: str) -> tuple[TableColumn, ...]:
    columns = []
    for item in _split_items(cell):
        name, _, type_name = (part.strip() for part in item.partition(":"))
        column_type = _TYPES.get(column_key(type_name))
        if not name or column_type is None or column_type not in COLUMN_TYPES:
            raise UsageError(f"Separate the columns with |, each as name or name:type ({', '.join(COLUMN_TYPES)}).")
        columns.append(TableColumn(name=name, type=column_type))
    if len({column.name.casefold() for column in columns}) < len(columns):
        raise UsageError("Give each column a name of its own.")
    return tuple(columns)


def _parse_when(cell: str) -> str:
    get_condition_names(normalize_line(cell))
    return normalize_line(cell)


def _parse_max_age(cell: str) -> str:
    subtract_period(date.max, cell)
    return normalize_line(cell)


def _parse_weight(cell: str) -> float:
    with suppress(ValueError):
        weight = float(re.sub(r",(?=\d\d?$)", ".", unicodedata.normalize("NFKC", cell)))
        if 0 <= weight < math.inf:
            return weight
    raise UsageError("Give a number of 0 or more, such as 2 or 0.5.")


def _build_literal_parser(*allowed_values: str) -> Callable[[str], str]:
    def parse_literal(cell: str) -> str:
        if cell.casefold() not in allowed_values:
            raise UsageError(f"Give one of {', '.join(allowed_values)}.")
        return cell.casefold()

    return parse_literal


OPTIONAL_PARSERS: dict[str, Callable[[str], object]] = {
    "columns": _parse_columns,
    "when": _parse_when,
    "source_types": _split_items,
    "max_age": _parse_max_age,
    "if_not_found": _build_literal_parser("pass", "fail"),
    "severity": _build_literal_parser(*get_args(Severity)),
    "weight": _parse_weight,
}
