"""Reads a Parquet file in batches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.errors import CitebatchError

BATCH_ROW_COUNT = 2_048


class ParquetTable:
    def __init__(self, location: Path | str, content: bytes | None = None) -> None:
        """`content` is for a file that is not on a local disk."""
        self._location = location
        self._content = content
        with self._open() as file:
            self.columns: list[str] = file.schema_arrow.names

    def iterate_rows(self, columns: Sequence[str]) -> Iterator[Any]:
        return chain.from_iterable(map(_convert_to_rows, self._iterate_batches(columns)))

    def group_rows(self, key: str, values: Iterable[str], columns: Sequence[str] = ()) -> dict[str, list[Any]]:
        groups, value_set = defaultdict(list), pa.array(values, pa.string())
        for batch in self._iterate_batches(columns):
            for row in _convert_to_rows(batch.filter(pc.is_in(batch[key], value_set=value_set))):
                groups[row[key]].append(row)
        return groups

    def _iterate_batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            yield from file.iter_batches(BATCH_ROW_COUNT, columns=list(columns) or None, use_threads=False)

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            source = pa.OSFile(str(self._location)) if self._content is None else pa.BufferReader(self._content)
            with source:
                yield pq.ParquetFile(source, pre_buffer=False)
        except (OSError, pa.ArrowInvalid) as error:
            raise CitebatchError(f"Cannot read {self._location} as a Parquet table: {error}") from None


def _convert_to_rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    columns = batch.to_pydict()
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
