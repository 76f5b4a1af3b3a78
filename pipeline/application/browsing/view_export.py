"""Exports a view as CSV or XLSX: a row for each subject, with each question's answer, outcome, status and flags."""

import csv
import io
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.application.browsing.live_publication import LivePublication
from pipeline.application.browsing.view_query import View, match_cells, sort_rows
from pipeline.publish.workbook.layout import colour_by_outcome
from pipeline.publish.workbook.xlsx import Column, XlsxWriter

_FORMULA_START = re.compile(r"\s*[=+\-@]")
_ROWS_PER_BLOCK = 2000

type ExportColumns = Sequence[tuple[str, Sequence[Any]]]  # each column's heading and values


def select_export_columns(publication: LivePublication, view: View, *, is_styled: bool) -> ExportColumns:
    index = publication.index
    matches = match_cells(publication, view)
    rows = sort_rows(index, matches, view)
    subject_columns = [("subject", index.subjects), ("score", index.scores), *index.attributes.items()]
    columns: list[Any] = [(heading, [values[row] for row in rows]) for heading, values in subject_columns]  # type: ignore[index]
    outcomes = np.array([None if profile.outcome == "none" else profile.outcome for profile in index.profiles], object)
    statuses = np.array([profile.status for profile in index.profiles], object)
    flags = np.array([" ".join(profile.flag) or None for profile in index.profiles], object)
    # As in the grid, a pass on weak evidence is not green.
    fills = outcomes.copy()
    fills[index.match_profiles({"outcome": ["pass"], "flag": ["weak"]})] = None
    for column in np.flatnonzero(matches.any(axis=0)):
        question_id, profile_codes = index.questions[column]["id"], index.profile_codes[rows, column]
        answers = np.array([*index.answers[column].texts, None], object)[index.answer_codes[rows, column]]
        cells = map(colour_by_outcome, answers, fills[profile_codes], strict=True) if is_styled else answers
        columns += [
            (question_id, list(cells)),
            (f"{question_id}: outcome", outcomes[profile_codes].tolist()),
            (f"{question_id}: status", statuses[profile_codes].tolist()),
            (f"{question_id}: flags", flags[profile_codes].tolist()),
        ]
    return columns


def encode_csv(columns: ExportColumns) -> bytes:
    """An apostrophe precedes text that a spreadsheet would evaluate as a formula. Excel needs the byte order mark."""
    content = io.StringIO()
    csv.writer(content).writerows(
        [f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value for value in row]
        for row in zip(*([heading, *values] for heading, values in columns), strict=True)
    )
    return content.getvalue().encode("utf-8-sig")


def encode_xlsx(columns: ExportColumns) -> bytes:
    # Columns are named by position, because a metadata column and a question may share a heading.
    layout = [
        Column(str(position), width=18 if position else 40, heading=heading)
        for position, (heading, _) in enumerate(columns)
    ]
    blocks = (
        {str(position): values[start : start + _ROWS_PER_BLOCK] for position, (_, values) in enumerate(columns)}
        for start in range(0, len(columns[0][1]), _ROWS_PER_BLOCK)
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "view.xlsx")
        with XlsxWriter(path) as workbook:
            workbook.add_sheet("View", layout, blocks)
        return path.read_bytes()
