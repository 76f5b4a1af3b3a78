"""The user's own columns, carried from the question sheet and the document metadata to the tables."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pipeline.domain.manifest import PublishedFindingRow
from pipeline.domain.questions import Question
from pipeline.domain.rows import DocumentRow, EvidenceRow, SubjectRows, SubjectScoreRow

type Attributes = Mapping[str, Mapping[str, str]]  # by document name and metadata column


class CarriedColumns:
    def __init__(self, questions: Sequence[Question], attribute_names: Sequence[str]) -> None:
        reserved = {*PublishedFindingRow.__annotations__, *EvidenceRow.__annotations__, *DocumentRow.__annotations__}
        extra_names = [name for question in questions for name in question.extra]
        question_columns = allocate_columns(extra_names, "question_", reserved)
        self._document_columns = allocate_columns(attribute_names, "document_", reserved)
        self._question_values = {question.id: _rename(question.extra, question_columns) for question in questions}
        self.subject_columns = allocate_columns(attribute_names, "document_", set(SubjectScoreRow.__annotations__))
        document_columns = list(self._document_columns.values())
        self.names_by_table = {
            "findings": [*question_columns.values(), *document_columns],
            "evidence": document_columns,
            "documents": document_columns,
            "subjects": list(self.subject_columns.values()),
        }

    def add_to_subject(self, rows: SubjectRows, score: Any, attributes: Attributes) -> None:
        """Findings and `score` get each attribute on which the documents agree. A blank value disagrees with none."""
        self.add_to_document_rows([*rows["evidence"], *rows["documents"]], attributes)
        distinct_values: dict[str, set[str]] = defaultdict(set)
        for name, value in (pair for values in attributes.values() for pair in values.items() if pair[1]):
            distinct_values[name].add(value)
        agreed = {name: values.pop() for name, values in distinct_values.items() if len(values) == 1}
        score.update(_rename(agreed, self.subject_columns))
        agreed = _rename(agreed, self._document_columns)
        findings: Sequence[Any] = rows["findings"] if self.names_by_table["findings"] else ()
        for finding in findings:
            finding.update(self._question_values.get(finding["question_id"], {}) | agreed)

    def add_to_document_rows(self, rows: Iterable[Any], attributes: Attributes) -> None:
        for row in rows:
            if values := attributes.get(row["document"]):
                row.update(_rename(values, self._document_columns))


def allocate_columns(names: Iterable[str], prefix: str, reserved: set[str]) -> dict[str, str]:
    """Prefix each name until it is not in `reserved`, and reserve it. As in SQL, letter case is ignored."""
    columns = {}
    for name in dict.fromkeys(names):
        column = name
        while column.casefold() in reserved:
            column = prefix + column
        reserved.add(column.casefold())
        columns[name] = column
    return columns


def _rename(values: Mapping[str, str], columns: Mapping[str, str]) -> dict[str, str]:
    return {columns[name]: value for name, value in values.items() if value}
