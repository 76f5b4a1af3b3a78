"""Writes the Parquet tables, with one row group for each partition."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import cast

import pyarrow as pa

from pipeline.domain.manifest import FindingState
from pipeline.publish.exporter import ExportContext, Partition, Row, Stratum
from pipeline.publish.parquet import ParquetAssembler, encode_rows, encode_table
from pipeline.publish.states import OVERRULED

SUBJECT_TABLES = ("findings", "claims", "evidence", "gaps", "documents", "items")
_VOLATILE_COLUMNS = ("change", "confidence", "previous_status", "previous_answer", "previous_outcome")


class TablesWriter:
    def __init__(self, context: ExportContext, files: ExitStack) -> None:
        self._context = context
        self._tables = {
            name: ParquetAssembler(files.enter_context((context.directory / f"{name}.parquet").open("wb")), schema)
            for name, schema in context.schemas.items()
        }

    def add_partition(self, partition: Partition) -> None:
        for name in (*SUBJECT_TABLES, "subjects", "reviews"):
            parts = [partition.get_fragment(f"{name}.rows", partial(self._encode, partition, name)).read_bytes()]
            if name == "findings":
                parts.append(self._get_volatile_columns(partition))
            self._tables[name].add_row_group(*parts)

    def finish(self, trailing_rows: Mapping[str, Iterable[Row]]) -> dict[str, int]:
        """Append the rows that belong to no partition, and return the row count of each file."""
        for name, table in self._tables.items():
            table.add_rows(trailing_rows.get(name, ()))
            table.finish()
        return {f"{name}.parquet": table.row_count for name, table in self._tables.items()}

    def _encode(self, partition: Partition, name: str) -> bytes:
        schema = self._context.schemas[name]
        if name == "reviews":
            return encode_rows(partition.rows.reviews, schema)
        if name == "subjects":
            return encode_rows(partition.scores, schema)
        if name == "findings":
            schema = pa.schema([field for field in schema if field.name not in _VOLATILE_COLUMNS])
        subjects = cast("Sequence[Mapping[str, Sequence[Row]]]", partition.subjects)
        return encode_rows([row for rows in subjects for row in rows[name]], schema)

    def _get_volatile_columns(self, partition: Partition) -> bytes:
        """The variant without changes is cached in advance, because most partitions need it in the next run."""
        if self._context.confidences:  # they change with every review
            return self._encode_volatile_columns(partition)
        unchanged = replace(partition, new_subjects=set(), changes={})
        path = partition.get_fragment("unchanged.rows", lambda: self._encode_volatile_columns(unchanged))
        has_changes = partition.new_subjects or partition.changes
        return self._encode_volatile_columns(partition) if has_changes else path.read_bytes()

    def _encode_volatile_columns(self, partition: Partition) -> bytes:
        marks = pa.array(partition.get_change_marks(), pa.string())
        confidence = pa.nulls(len(marks), pa.float64())
        if confidences := self._context.confidences:
            strata, indices = partition.get_json("strata", lambda: _index_strata(partition))
            values = [confidences.get(cast(Stratum, tuple(key))) if key else None for key in strata]
            confidence = pa.array(values, pa.float64()).take(indices)
        previous = [pa.nulls(len(marks), pa.string())] * len(FindingState._fields)
        if partition.changes:
            states = [
                partition.changes.get(subject, {}).get(question_id) or (None, None, None)
                for subject in partition.subject_names
                for question_id in partition.question_ids
            ]
            previous = [pa.array(values, pa.string()) for values in zip(*states, strict=True)]
        return encode_table(pa.Table.from_arrays([marks, confidence, *previous], list(_VOLATILE_COLUMNS)))


def _index_strata(partition: Partition) -> tuple[list[Stratum | None], list[int]]:
    """Dictionary-encode each finding's key in `Confidences`. An overruled answer is not published, and has none."""
    strata: dict[Stratum | None, int] = {}
    keys = (
        None if row["review"] in OVERRULED else (row["question_id"], row["status"], row["basis"], row["meets"] is False)
        for rows in partition.subjects
        for row in rows["findings"]
    )
    indices = [strata.setdefault(key, len(strata)) for key in keys]
    return list(strata), indices
