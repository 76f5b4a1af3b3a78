"""Reads the tables of a published run back as rows of the current row types."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, groupby, takewhile
from operator import itemgetter
from pathlib import Path
from typing import Any, cast

import pyarrow.parquet as pq

from pipeline.domain.manifest import FindingState, Manifest
from pipeline.domain.rows import SubjectRows, SubjectScoreRow, SummaryRows
from pipeline.publish.carried import allocate_columns
from pipeline.publish.exporter import Confidences, Partition, PartitionRows
from pipeline.publish.fragments import FragmentCache
from pipeline.publish.parquet import get_text_date_schema
from pipeline.publish.schemas import SCHEMAS, extend_schemas

type _Row = dict[str, Any]

_BATCH_SIZE = 1024
_SUBJECTS_PER_PARTITION = 64
_DEFAULTS = {"reason_codes": (), "layout_uncertain": False}  # for runs that lack the column; the others are null


@dataclass(kw_only=True)
class _StoredPartition(Partition):
    change_marks: list[str]

    def get_change_marks(self) -> list[str]:
        return self.change_marks


class RunReader:
    def __init__(self, directory: Path, manifest: Manifest) -> None:
        self.manifest = manifest
        self._paths = {
            table: directory / name for table in SCHEMAS if (name := f"{table}.parquet") in manifest["files"]
        }
        self._column_names: dict[str, list[str]] = {}
        carried_names: dict[str, list[str]] = {}
        for table, path in self._paths.items():
            # An older run has a prefix of today's columns, and then carried ones whose names may now be reserved.
            names, own_names = pq.read_schema(path).names, SCHEMAS[table].names
            own_count = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(names, own_names, strict=False))))
            carried_names[table] = list(allocate_columns(names[own_count:], "document_", set(own_names)).values())
            self._column_names[table] = [*names[:own_count], *carried_names[table]]
        self.schemas = extend_schemas(carried_names)

    def mentions_subject(self, subject: str) -> bool:
        return subject in self.manifest["removed_subjects"] or any(
            subject in batch[0].unique().to_pylist()
            for table in self._paths.keys() & {"findings", "reviews", "changes"}
            for batch in self._iter_batches(table, ["subject"])
        )

    def iter_rows(self, table: str) -> Iterator[_Row]:
        """Dates are ISO strings. A table that the run lacks has no rows."""
        if table in self._paths:
            names = self._column_names[table]
            defaults = {name: _DEFAULTS.get(name) for name in self.schemas[table].names if name not in names}
            for batch in self._iter_batches(table, None):
                columns = [column.to_pylist() for column in batch.cast(get_text_date_schema(batch.schema)).columns]
                yield from (dict(zip(names, values, strict=True), **defaults) for values in zip(*columns, strict=True))

    def iter_subjects(self) -> Iterator[tuple[SubjectRows, SubjectScoreRow]]:
        """Every table has its subjects in the same order, with the rows of the summaries last."""
        by_finding = {table: self._open_cursor(table, "finding_id") for table in ("claims", "evidence", "items")}
        by_subject = {table: self._open_cursor(table, "subject") for table in ("gaps", "documents", "subjects")}
        for subject, group in groupby(self.iter_rows("findings"), itemgetter("subject")):
            findings = list(group)
            finding_ids = {finding["finding_id"] for finding in findings}
            rows: _Row = {table: take(finding_ids) for table, take in by_finding.items()}
            rows |= {table: take({subject}) for table, take in by_subject.items()}
            empty_score = SubjectScoreRow(
                subject=subject, passed=0, failed=0, undecided=0, waived=0, score=None, max_severity=None
            )
            score: Any = next(iter(rows.pop("subjects")), empty_score)
            columns = self.manifest["attribute_columns"]
            attributes = {name: [score[column]] for name, column in columns.items() if score[column]}
            yield cast(SubjectRows, {**rows, "subject": subject, "findings": findings, "attributes": attributes}), score

    def iter_partitions(self, cache: FragmentCache, *, excluded_subject: str) -> Iterator[Partition]:
        subjects = (pair for pair in self.iter_subjects() if pair[0]["subject"] != excluded_subject)
        for index, batch in enumerate(batched(subjects, _SUBJECTS_PER_PARTITION, strict=False)):
            rows = PartitionRows(subjects=[pair[0] for pair in batch], scores=[pair[1] for pair in batch])
            findings: list[Any] = [finding for subject in rows.subjects for finding in subject["findings"]]
            changes: dict[str, dict[str, FindingState]] = {}
            for finding in findings:
                if finding["previous_status"]:
                    state = FindingState(*(finding[f"previous_{name}"] for name in FindingState._fields))
                    changes.setdefault(finding["subject"], {})[finding["question_id"]] = state
            names = [subject["subject"] for subject in rows.subjects]
            yield _StoredPartition(
                key=str(index),
                subject_names=names,
                question_ids=[question["id"] for question in self.manifest["questions"]],
                cache=cache,
                load_rows=lambda rows=rows: rows,  # type: ignore[misc]
                new_subjects=set(names) - {finding["subject"] for finding in findings if finding["change"] != "new"},
                changes=changes,
                change_marks=[finding["change"] or "new" for finding in findings],
            )

    def read_summaries(self) -> list[SummaryRows]:
        summaries: dict[str, _Row] = {
            question_id: {"question_id": question_id, "rests_on": rests_on, "claims": [], "evidence": []}
            for question_id, rests_on in self.manifest["summaries"].items()
        }
        for table in ("claims", "evidence"):
            for row in self.iter_rows(table):
                if row["finding_id"] is None:
                    summaries[row["question_id"]][table].append(row)
        return cast("list[SummaryRows]", list(summaries.values()))

    def read_confidences(self) -> Confidences:
        if "confidence" not in self._column_names["findings"]:
            return {}
        return {
            (row["question_id"], row["status"], row["basis"], row["meets"] is False): row["confidence"]
            for batch in self._iter_batches("findings", ["question_id", "status", "basis", "meets", "confidence"])
            for row in batch.filter(batch["confidence"].is_valid()).to_pylist()
        }

    def _iter_batches(self, table: str, columns: Sequence[str] | None) -> Iterator[Any]:
        with pq.ParquetFile(self._paths[table], pre_buffer=False) as file:
            yield from file.iter_batches(_BATCH_SIZE, columns=columns, use_threads=False)

    def _open_cursor(self, table: str, column: str) -> Callable[[Container[str]], list[_Row]]:
        """Return a function that consumes the next rows whose `column` is among the given values."""
        rows = self.iter_rows(table)
        next_row = next(rows, None)

        def take_rows(values: Container[str]) -> list[_Row]:
            nonlocal next_row
            taken = []
            while next_row and next_row[column] in values:
                taken.append(next_row)
                next_row = next(rows, None)
            return taken

        return take_rows
