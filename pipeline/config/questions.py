"""The job's questions, from a sheet, from [[questions]] tables or from a list in code."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.config.columns import normalize_line, read_job_sheet
from pipeline.config.faults import ErrorCollector, find_nearest_name
from pipeline.config.key_errors import describe_misplaced_key, format_value
from pipeline.config.keys import JobKeys
from pipeline.config.question_fields import OPTIONAL_PARSERS, parse_question
from pipeline.domain.questions import Question, TableColumn
from pipeline.errors import UsageError
from pipeline.storage.sheets import column_key

REQUIRED = ("id", "question")
OPTIONAL = ("type", "choices", "guidance", "expect", *OPTIONAL_PARSERS)
MAX_ID_LENGTH = 80

_ALIASES = {
    "id": ("question id",),
    "question": ("questions", "question text"),
    "type": ("answer type", "question type"),
    "choices": ("choice", "options"),
    "expect": ("expected", "expects", "expected answer"),
}
_ARRAY_KEYS = ("choices", "expect", "columns", "source_types")
# The model repeats an id as a Markdown heading, and the prompt has it in an XML attribute, so it holds no markup.
_ID = re.compile(r"[^\W_](?:[\w./()-]| (?! ))*(?<![_ ])")


class _Entry(NamedTuple):
    origin: str
    cells: Mapping[str, str]
    extra: Mapping[str, str]


def read_question_sheet(path: Path, faults: ErrorCollector) -> tuple[Question, ...]:
    rows = read_job_sheet(path, required=REQUIRED, optional=OPTIONAL, aliases=_ALIASES)
    if not rows:
        raise UsageError(f"{path} has a header and no questions. Add a row for each question.")
    return _parse_entries((_Entry(f"{path}, line {row.line}", row.values, row.extra) for row in rows), faults)


def parse_question_list(
    items: Sequence[str | Question | Mapping[str, object]], origin: str, faults: ErrorCollector
) -> tuple[Question, ...]:
    """A string is a text question, whose id is derived from its wording."""
    return _parse_entries(_convert_items(items, origin, faults), faults)


def _convert_items(items: Sequence[Any], origin: str, faults: ErrorCollector) -> Iterator[_Entry]:
    id_counts: Counter[str] = Counter()
    for number, item in enumerate(items, 1):
        extra: Mapping[str, str] = {}
        if isinstance(item, str):
            slug = "_".join(re.findall(r"[^\W_]+", item.casefold()))[:60].strip("_") or "question"
            id_counts[slug] += 1
            item = {"id": slug if id_counts[slug] == 1 else f"{slug}_{id_counts[slug]}", "question": item}
        elif isinstance(item, Question):
            table = {name: getattr(item, name) for name in (*REQUIRED, *OPTIONAL)}
            extra = item.extra
            item = table | ({"type": None} if item.type == "text" else {})
        entry = _convert_table(f"{origin}, question {number}", item, faults)
        yield entry._replace(extra={**entry.extra, **extra})


def _convert_table(origin: str, table: Mapping[str, object], faults: ErrorCollector) -> _Entry:
    cells = dict.fromkeys((*REQUIRED, *OPTIONAL), "")
    extra: dict[str, str] = {}
    for key, value in table.items():
        is_array = isinstance(value, list | tuple)
        if key not in cells and (message := _find_key_error(str(key))):
            faults.add(f"{origin}: {message}")
        elif isinstance(value, Mapping) or (is_array and key in cells and key not in _ARRAY_KEYS):
            faults.add(f"{origin}: {key} = {format_value(value)} is not valid. Give text, in quotes.")
        elif key == "choices" and isinstance(value, list | tuple) and any("|" in str(choice) for choice in value):
            faults.add(f"{origin}: choices has | inside a choice, where it would separate two. Use another character.")
        elif key == "id" and isinstance(value, float):
            faults.add(f'{origin}: id = {value} is a number, so 3.10 would be 3.1. Put it in quotes: id = "{value}".')
            cells[key] = _format_cell(value)
        else:
            (cells if key in cells else extra)[key] = _format_cell(value)
    return _Entry(origin, cells, extra)


def _find_key_error(key: str) -> str | None:
    """An unknown key is carried to the output, as a sheet's column is, unless it is misplaced or misspelled."""
    if key == "title":  # a question can have one of its own
        return None
    if key in JobKeys.model_fields:
        return f"{describe_misplaced_key(key)} If it is data of your own, rename it."
    spellings = {column_key(s): name for name in (*REQUIRED, *OPTIONAL) for s in (name, *_ALIASES.get(name, ()))}
    if match := find_nearest_name(column_key(key), spellings, cutoff=0.75):
        return f'unknown key "{key}". The nearest known one is "{spellings[match]}".'
    if match := find_nearest_name(key, JobKeys.model_fields, cutoff=0.85):
        return f'unknown key "{key}". The nearest known one is "{match}", which goes above the first [table] heading.'
    return None


def _format_cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case list() | tuple():
            return "|".join(map(_format_cell, value))
        case date():
            return value.isoformat()
        case TableColumn():
            return f"{value.name}:{value.type}"
    return str(value).strip()


def _parse_entries(entries: Iterable[_Entry], faults: ErrorCollector) -> tuple[Question, ...]:
    questions = []
    origins_by_id: dict[str, str] = {}
    for entry in entries:
        with faults.collect_errors(entry.origin):
            _check_id(entry, origins_by_id)
        with faults.collect_errors(entry.origin):
            questions.append(parse_question(entry.cells, entry.extra))
    return _add_context(questions)


def _check_id(entry: _Entry, origins_by_id: dict[str, str]) -> None:
    name = normalize_line(entry.cells["id"])
    if not name:
        raise UsageError('the question has no id. Give it a short name of its own, such as "retention".')
    if not _ID.fullmatch(name) or len(name) > MAX_ID_LENGTH:
        suggestion = re.sub(r"[^\w.-]+", "_", name)[:MAX_ID_LENGTH].strip("_.-") or "q1"
        raise UsageError(
            f"id = {format_value(name)} is not usable. An id starts with a letter or digit, and has at most "
            f'{MAX_ID_LENGTH} letters, digits, spaces and _ - . / ( ), such as "{suggestion}".'
        )
    # A model may change the case of a heading or drop its final period.
    first = origins_by_id.setdefault(name.casefold().rstrip("."), entry.origin)
    if first != entry.origin:
        hint = " A spreadsheet saves 3.10 as 3.1 unless the column is text." if re.fullmatch(r"\d+\.\d+", name) else ""
        raise UsageError(f'id = "{name}" is already used ({first.rpartition(", ")[2]}). Give each its own id.{hint}')


def _add_context(questions: Sequence[Question]) -> tuple[Question, ...]:
    """Gives each question that would share its cache key with another the questions that lead up to it.

    The context runs from the last question that is not repeated. Every other question keeps its cache key.
    """
    # An immediate repeat is the same question under another id, and goes on sharing its answer.
    runs = [list(run) for _, run in groupby(questions, key=attrgetter("meaning"))]
    run_counts = Counter(repr(run[0].meaning) for run in runs)
    preceding_wordings: list[str] = []
    result = []
    for run in runs:
        if run_counts[repr(run[0].meaning)] == 1:
            preceding_wordings.clear()
        result += [replace(question, context=" ".join(preceding_wordings[-3:])) for question in run]
        preceding_wordings.append(run[0].question)
    return tuple(result)
