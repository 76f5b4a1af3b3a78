"""Reads selected columns of a run's Parquet tables."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pipeline.domain.manifest import Manifest
from pipeline.publish.schemas import SCHEMAS


class TableReader:
    def __init__(self, manifest: Manifest, get_file: Callable[[str], Path | pa.Buffer]) -> None:
        """`get_file` maps a file name in `manifest["files"]` to its path or its content."""
        self.manifest = manifest
        self._get_file = get_file

    def read_columns(self, table: str, names: Sequence[str], *, encoded: Sequence[str] = ()) -> pa.Table:
        """Columns in `encoded` are dictionary arrays. A table or column that an older run lacks is empty or null."""
        if f"{table}.parquet" not in self.manifest["files"]:
            return SCHEMAS[table].empty_table().select(names)
        with pq.ParquetFile(self._get_file(f"{table}.parquet")) as file:
            stored_names = file.schema_arrow.names
        encoded = [name for name in encoded if name in stored_names]
        with pq.ParquetFile(self._get_file(f"{table}.parquet"), read_dictionary=encoded) as file:
            stored = file.read([name for name in names if name in stored_names], use_threads=False)
            row_count = file.metadata.num_rows
        return pa.table(
            {
                name: stored[name] if name in stored_names else pa.nulls(row_count, SCHEMAS[table].field(name).type)
                for name in names
            }
        )

    def read_summary_rows(self, table: str) -> list[Any]:
        """Return the rows of `claims` or `evidence` that have no finding. They are at the end of the table."""
        rows: list[Any] = []
        with pq.ParquetFile(self._get_file(f"{table}.parquet")) as file:
            for index in reversed(range(file.num_row_groups)):
                group = file.read_row_group(index)
                rows[:0] = group.filter(group["finding_id"].is_null()).to_pylist()
                if group["finding_id"].null_count < group.num_rows:
                    break
        return rows


def encode_column(column: pa.ChunkedArray | pa.Array) -> tuple[NDArray[np.int32], list[Any]]:
    """Return each row's index into the list of distinct values, and that list. A null has index -1."""
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy(zero_copy_only=False, writable=True), encoded.dictionary.to_pylist()


def find_first_rows(codes: NDArray[np.int32], code_count: int) -> NDArray[np.intp]:
    """Return the first row that has each code from 0 to `code_count` - 1."""
    first_rows = np.full(code_count + 1, len(codes), np.intp)  # the last element takes code -1
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    return first_rows[:-1]
