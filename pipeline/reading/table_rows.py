"""The rows of a table as documents."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.domain.documents import PackedReading, Reading, ReadingGap, pack
from pipeline.errors import UsageError
from pipeline.reading.splitting import has_words
from pipeline.reading.table_sources import stream_file_records, stream_frame_records
from pipeline.reading.text import split_text
from pipeline.storage.table_values import normalize_row_text

if TYPE_CHECKING:
    import pandas as pd

_EMPTY_TEXT = ReadingGap(kind="empty", detail="The row has no text.", action="Fill in its text, or remove the row.")


@dataclass(frozen=True, slots=True, kw_only=True)
class TableRow:
    id: str
    row_number: int
    text: str
    attributes: dict[str, str]  # the other columns

    @property
    def content_hash(self) -> str:
        """The SHA-256 of `text` alone, because the model receives no other column."""
        return hashlib.sha256(self.text.encode()).hexdigest()


def stream_table_rows(
    source: str | os.PathLike[str] | pd.DataFrame, *, text_column: str, id_column: str | None, sheet: str | None = None
) -> Iterator[TableRow]:
    """Yield each row of `source`, a path, URL or DataFrame. Without `id_column`, the id is the 1-based position.

    Raises `UsageError` during iteration for a missing column and for an empty or duplicate id.
    """
    required_columns = list(dict.fromkeys([text_column, id_column or text_column]))
    if isinstance(source, str | os.PathLike):
        source_name = os.fspath(source)
        records = stream_file_records(source_name, required_columns, sheet)
    else:
        source_name = "The DataFrame"
        records = stream_frame_records(source, required_columns)
    # An empty path opens a temporary database that spills to disk, so memory does not grow with the row count.
    with closing(sqlite3.connect("")) as seen_ids:
        seen_ids.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, row_number INTEGER) WITHOUT ROWID")
        for position, (row_number, values) in enumerate(records, 1):
            row_id = values[id_column].strip() if id_column else str(position)
            if not row_id:
                raise UsageError(f'{source_name}, row {row_number}: "{id_column}" is empty. Give every row an id.')
            if not seen_ids.execute("INSERT OR IGNORE INTO ids VALUES (?, ?)", (row_id, row_number)).rowcount:
                (first_number,) = seen_ids.execute("SELECT row_number FROM ids WHERE id = ?", (row_id,)).fetchone()
                raise UsageError(
                    f'{source_name}: rows {first_number} and {row_number} have the same "{id_column}", {row_id!r}. '
                    "Give every row a unique id."
                )
            attributes = {name: value for name, value in values.items() if name not in required_columns}
            text = normalize_row_text(values[text_column])
            yield TableRow(id=row_id, row_number=row_number, text=text, attributes=attributes)


def read_table_row(row: TableRow) -> PackedReading:
    return pack(split_text(row.text) if has_words(row.text) else Reading(gaps=(_EMPTY_TEXT,)))
