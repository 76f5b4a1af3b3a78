"""The findings as one row for each subject and one typed column for each question."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from pipeline.domain.manifest import QuestionEntry
from pipeline.errors import UsageError
from pipeline.storage.sheets import column_key
from pipeline.storage.table_values import format_value, normalize_row_text

COLUMNS = ["subject", "status", "answer", "answer_number", "answer_unit", "answer_date"]
_TYPED_VALUE_COLUMNS = {"number": "value_number", "date": "value_date"}

type _Rows = Sequence[Mapping[str, Any]]


def build_wide_frame(findings: pa.Table, items: _Rows, questions: Sequence[QuestionEntry]) -> pd.DataFrame:
    """`findings` has `COLUMNS`. Each subject has one row for each of `questions`, in their order."""
    frame = findings.to_pandas(date_as_object=False)
    columns = {}
    for index, question in enumerate(questions):
        answers = frame.iloc[index :: len(questions)].set_index("subject")
        columns[question["id"]] = _convert_answers(answers, question, items)
        if answers.answer_unit[answers.answer_number.notna()].nunique(dropna=False) > 1:
            # Without it, 2 (months) would look less than 30 (days).
            columns[f"{question['id']}:unit"] = answers.answer_unit
        if (is_partial := answers.status == "partial").any():
            # Without it, an inference or "Yes, with exceptions" would look like a plain True.
            columns[f"{question['id']}:partial"] = is_partial
    return pd.DataFrame(columns)


def list_subject_names(frame: pd.DataFrame, id_column: str | None) -> list[str]:
    """Return the subject of each row: its value of `id_column` or, for None, its row number."""
    if id_column is None:
        return [str(number) for number in range(1, len(frame) + 1)]
    return [value.strip() for value in _get_column_texts(frame, id_column)]


def verify_row_texts(frame: pd.DataFrame, subjects: Sequence[str], text_column: str, documents: pa.Table) -> None:
    """Subjects that are row numbers identify the rows only of a frame that was not sorted or filtered since."""
    hashes = dict(zip(documents["subject"].to_pylist(), documents["sha256"].to_pylist(), strict=True))
    for row_number, (subject, text) in enumerate(zip(subjects, _get_column_texts(frame, text_column), strict=True), 1):
        if subject in hashes and hashes[subject] != hashlib.sha256(normalize_row_text(text).encode()).hexdigest():
            raise UsageError(
                f"Row {row_number} of the frame does not have the {text_column!r} of subject {subject}. The job has no "
                "`id`, so its subjects are row numbers. Join the unchanged frame without `on`, or ask again with `id`, "
                "which sends no request."
            )


def join_wide_frame(frame: pd.DataFrame, wide: pd.DataFrame, subjects: Sequence[str]) -> pd.DataFrame:
    if subjects and wide.index.intersection(subjects).empty:
        raise UsageError(f"No row matches a subject, such as {wide.index[0]!r}. Pass the id column's name as `on`.")
    answers = wide.reindex(subjects).set_axis(frame.index)
    return pd.concat([frame, answers.rename(columns=lambda name: f"{name}_answer" if name in frame else name)], axis=1)


def build_preview_frame(findings: _Rows) -> pd.DataFrame:
    """Each cell has the answer, with the status unless that is `supported`."""
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for row in findings:
        status = None if row["status"] == "supported" else f"[{row['status']}]"
        cells[row["subject"]][row["question_id"]] = " ".join(filter(None, (row["answer"], status)))
    return pd.DataFrame.from_dict(cells, orient="index")


def _get_column_texts(frame: pd.DataFrame, name: str) -> list[str]:
    """As when a table is read, a named index level counts as a column, and an exact name precedes a similar one."""
    labels = [label for label in (*frame.columns, *frame.index.names) if label is not None]
    matches = [label for label in labels if str(label) == name]
    matches += [label for label in labels if column_key(str(label)) == column_key(name)]
    if not matches:
        raise UsageError(f"The frame has no column {name!r}. Its columns are: {', '.join(map(str, frame))}.")
    values = frame[matches[0]] if matches[0] in frame.columns else frame.index.get_level_values(matches[0])
    return list(map(format_value, values.astype(object).where(values.notna(), None)))


def _convert_answers(answers: pd.DataFrame, question: QuestionEntry, items: _Rows) -> pd.Series:
    match question["type"]:
        case "yes_no":
            return answers.answer.map({"yes": True, "no": False}).astype("boolean")
        case "number":
            return answers.answer_number
        case "date":
            return answers.answer_date
        case "choice":
            categories = dict.fromkeys([*question["choices"], *answers.answer.dropna().unique()])
            return answers.answer.astype(pd.CategoricalDtype(list(categories)))
        case "list":
            return answers.answer.str.split("|")
        case "table":
            tables = _group_items(items, question)
            pairs = answers.answer.notna().items()
            return pd.Series(
                [tables.get(name, []) if is_set else None for name, is_set in pairs], answers.index, object
            )
    return answers.answer


def _group_items(items: _Rows, question: QuestionEntry) -> dict[object, list[dict[str, object]]]:
    """Return the rows of each subject's table. A cell that does not parse as its type keeps its text."""
    sources = {column["name"]: _TYPED_VALUE_COLUMNS.get(column["type"], "value") for column in question["columns"]}
    tables: dict[str, dict[str, dict[str, object]]] = defaultdict(dict)
    for item in items:
        if item["question_id"] == question["id"]:
            row = tables[item["subject"]].setdefault(item["item_id"], dict.fromkeys(sources))
            value = item[sources[item["column"]]]
            row[item["column"]] = item["value"] if value is None else value
    return {subject: list(rows.values()) for subject, rows in tables.items()}
