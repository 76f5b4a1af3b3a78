"""The rows that a partition adds to each sheet of the workbook."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from pipeline.domain.finding_snapshot import format_table_row, format_table_rows
from pipeline.domain.manifest import QuestionEntry
from pipeline.domain.review_queue import extract_queue_features
from pipeline.domain.row_codes import compute_content_key, format_row_code
from pipeline.domain.rows import EvidenceRow, FindingRow, ItemRow, SubjectRows
from pipeline.publish.workbook import layout
from pipeline.publish.workbook.queue_rows import build_queue_row, format_quotes
from pipeline.publish.workbook.xlsx import Block, Column

GRID_SUBJECT = ""  # the name of the grid's first column, which no question can have as its id


class SheetRows:
    def __init__(
        self, subjects: Sequence[SubjectRows], reviews: Sequence[Mapping[str, Any]], questions: Sequence[QuestionEntry]
    ) -> None:
        self._subjects = {rows["subject"]: rows for rows in subjects}
        self._questions = {question["id"]: question for question in questions}
        self._review_counts = Counter(review["finding_id"] for review in reviews)
        self._content_keys = {
            rows["subject"]: compute_content_key(row["sha256"] for row in rows["documents"]) for rows in subjects
        }
        self._findings = [finding for rows in subjects for finding in rows["findings"]]
        self._gaps = [gap for rows in subjects for gap in rows["gaps"]]
        self._evidence = [row for rows in subjects for row in rows["evidence"]]
        self._evidence_by_finding = _group_by_finding(self._evidence)
        self._tables = {  # each row's line, by finding id and item id
            finding_id: format_table_rows(items, self._get_column_names(items[0]["question_id"]))
            for finding_id, items in _group_by_finding([item for rows in subjects for item in rows["items"]]).items()
        }

    def build_grid(self) -> Block:
        cells = zip(*(map(_format_grid_cell, rows["findings"]) for rows in self._subjects.values()), strict=True)
        return {GRID_SUBJECT: list(self._subjects), **dict(zip(self._questions, cells, strict=True))}

    def build_findings(self, carried_columns: Mapping[str, str]) -> Block:
        """`carried_columns` has the table's name for each heading. `change` is left to the caller."""
        findings = self._findings
        renamed = {"reviewed_by": "reviewer", "earlier_notes": "review_note", **carried_columns}
        return {
            **layout.collect_columns(layout.FINDINGS, findings),
            **{heading: [finding.get(name) for finding in findings] for heading, name in renamed.items()},
            "outcome": [layout.colour_by_outcome(finding["outcome"], finding["outcome"]) for finding in findings],
            "row_code": list(map(self._format_row_code, findings)),
        }

    def build_items(self) -> Block:
        claim_ids = {item["item_id"]: item["claim_id"] for rows in self._subjects.values() for item in rows["items"]}
        sheet_rows = []
        for finding in filter(lambda finding: finding["finding_id"] in self._tables, self._findings):
            header = format_table_row(self._get_column_names(finding["question_id"]))
            shared = {**finding, "columns": header, "row_code": self._format_row_code(finding)}
            evidence = self._evidence_by_finding[finding["finding_id"]]
            for item_id, line in self._tables[finding["finding_id"]].items():
                quotes = format_quotes([row for row in evidence if row["claim_id"] == claim_ids[item_id]])
                sheet_rows.append({**shared, "item_id": item_id, "row": line, "quotes": quotes})
        return layout.collect_columns(layout.ITEMS, sheet_rows)

    def build_evidence(self) -> Block:
        return layout.collect_columns(layout.EVIDENCE, self._evidence)

    def build_gaps(self) -> Block:
        pages = [", ".join(map(str, gap["pages"] or ())) for gap in self._gaps]
        return {**layout.collect_columns(layout.GAPS, self._gaps), "pages": pages}

    def group_queue_features(self) -> dict[str, list[int]]:
        """Return the indexes of the findings, by the JSON of their question id and their `QueueFeatures`."""
        groups = defaultdict(list)
        for index, finding in enumerate(self._findings):
            features = extract_queue_features(finding, self._evidence_by_finding[finding["finding_id"]])
            groups[orjson.dumps([finding["question_id"], [*features]]).decode()].append(index)
        return groups

    def build_queue_rows(self, indexes: Sequence[int]) -> list[dict[str, Any]]:
        """The rows lack what depends on `confidence`, and have the inputs of `describe_queue_entry` instead."""
        gap_details = {(gap["subject"], gap["question_id"]): gap["detail"] for gap in self._gaps}
        rows = []
        for finding in map(self._findings.__getitem__, indexes):
            evidence = self._evidence_by_finding[finding["finding_id"]]
            document_names = [document["document"] for document in self._subjects[finding["subject"]]["documents"]]
            inputs = {
                "row_code": self._format_row_code(finding),
                "features": [*extract_queue_features(finding, evidence)],
                "gap_detail": gap_details.get((finding["subject"], finding["question_id"])),
                "is_table": finding["finding_id"] in self._tables,
            }
            rows.append(build_queue_row(finding, evidence, document_names) | inputs)
        return rows

    def _get_column_names(self, question_id: str) -> list[str]:
        return [column["name"] for column in self._questions[question_id]["columns"]]

    def _format_row_code(self, finding: FindingRow) -> str | None:
        if finding["status"] == "not_applicable":
            return None
        return format_row_code(
            finding,
            content_key=self._content_keys[finding["subject"]],
            expect=self._questions[finding["question_id"]]["expect"],
            table_text="\n".join(self._tables.get(finding["finding_id"], {}).values()),
            review_count=self._review_counts.get(finding["finding_id"], 0),
        )


def _group_by_finding[Row: (EvidenceRow, ItemRow)](rows: Sequence[Row]) -> dict[str | None, list[Row]]:
    groups: dict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        groups[row["finding_id"]].append(row)
    return groups


def list_grid_columns(questions: Sequence[QuestionEntry]) -> list[Column]:
    return [Column(GRID_SUBJECT, 28, heading="subject"), *(Column(question["id"], 22) for question in questions)]


def _format_grid_cell(finding: FindingRow) -> object:
    """The colour is the outcome. Brackets repeat it in words, and mark evidence that is weak or has been reviewed."""
    answer, status, review, outcome = finding["answer"], finding["status"], finding["review"], finding["outcome"]
    marks = {"fail": ["fails"], "waived": ["waived"]}.get(outcome or "", [])
    if answer is None:
        marks.insert(0, review if review in ("rejected", "disputed") else status)
    elif review in ("accepted", "corrected"):
        marks = marks or ["undecided" if outcome == "undecided" else "reviewed"]
    elif status != "supported":
        marks.append("inferred" if finding["basis"] == "inferred" else status)
    elif outcome == "undecided":
        marks.append("undecided")
    return layout.colour_by_outcome(" ".join(filter(None, (answer, *(f"[{mark}]" for mark in marks)))), outcome)
