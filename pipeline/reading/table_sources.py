"""Streams the records of a Parquet, CSV, XLSX or JSON Lines table, or of a DataFrame, with every value as text."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.errors import UsageError
from pipeline.storage.locations import local_path, open_remote
from pipeline.storage.sheets import column_key, iterate_sheet_rows
from pipeline.storage.table_values import format_value

if TYPE_CHECKING:
    import pandas as pd

_BATCH_ROW_COUNT = 512
_PARQUET_BUFFER_BYTES = 2**20
_JSON_OBJECT_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"')
_JSON_LINES_FIX = 'Write JSON Lines, as with DataFrame.to_json(path, orient="records", lines=True).'


class Record(NamedTuple):
    row_number: int  # the line of a CSV or JSON Lines file, the row of a worksheet, or else the 1-based position
    values: dict[str, str]  # by column; a required column has the spelling in which it was requested


def stream_file_records(location: str, required_columns: Sequence[str], sheet: str | None) -> Iterator[Record]:
    try:
        with _open_local_copy(location) as path:
            with path.open("rb") as file:
                header = file.read(1024)
            if header.startswith(b"PAR1"):
                yield from _stream_parquet(path, location, required_columns)
            elif _JSON_OBJECT_START.match(header) or path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
                yield from _stream_json_lines(path, location, required_columns)
            else:
                for row in iterate_sheet_rows(path, required=required_columns, sheet=sheet):
                    yield Record(row.line, row.extra | row.values)
    except OSError as error:
        raise UsageError(
            f"Cannot read the table {location}: {error.strerror or error}. "
            "Give the path of one Parquet, CSV, XLSX or JSON Lines file."
        ) from error


def stream_frame_records(frame: pd.DataFrame, required_columns: Sequence[str]) -> Iterator[Record]:
    """A named index level counts as a column."""
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    names = _resolve_columns([*map(str, named_levels), *map(str, frame.columns)], required_columns, "The DataFrame")
    for start in range(0, len(frame), _BATCH_ROW_COUNT):
        batch = frame.iloc[start : start + _BATCH_ROW_COUNT]
        batch = batch.reset_index(level=named_levels) if named_levels else batch
        rows = batch.astype(object).where(batch.notna(), None).itertuples(index=False, name=None)
        for row_number, row in enumerate(rows, start + 1):
            yield Record(row_number, dict(zip(names, map(format_value, row), strict=True)))


@contextmanager
def _open_local_copy(location: str) -> Iterator[Path]:
    if (path := local_path(location)) is not None:
        yield Path(path)
        return
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory, "table" + Path(location).suffix)
        with open_remote(location) as (source, _), copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy


def _stream_parquet(path: Path, location: str, required_columns: Sequence[str]) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False) as file:
            columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            names = _resolve_columns(columns, required_columns, location)
            batches = file.iter_batches(_BATCH_ROW_COUNT, columns=columns, use_threads=False)
            rows = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
            for row_number, row in enumerate(rows, 1):
                yield Record(row_number, dict(zip(names, map(format_value, row), strict=True)))
    except pa.ArrowException as error:
        raise UsageError(f"{location} is not a valid Parquet file ({error}). Write it again.") from error


def _stream_json_lines(path: Path, location: str, required_columns: Sequence[str]) -> Iterator[Record]:
    """An object may omit a key whose value is null, so a column is missing only if no object has it."""
    first_objects = [fields for _, fields in islice(_parse_json_lines(path, location), 2)]
    if len(first_objects) == 1 and {type(value) for value in first_objects[0].values()} in ({dict}, {list}):
        raise UsageError(f"{location} has the whole table in one JSON object. {_JSON_LINES_FIX}")
    all_keys = dict.fromkeys(key for _, fields in _parse_json_lines(path, location) for key in fields)
    names = _resolve_columns(list(all_keys), required_columns, location)
    for line_number, fields in _parse_json_lines(path, location):
        yield Record(line_number, dict(zip(names, (format_value(fields.get(key)) for key in all_keys), strict=True)))


def _parse_json_lines(path: Path, location: str) -> Iterable[tuple[int, dict[str, Any]]]:
    import json  # unlike orjson, it accepts the NaN that Python programs write, and integers over 64 bits

    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    try:
        with path.open(encoding=encoding) as lines:
            for line_number, line in enumerate(lines, 1):
                if line.isspace():
                    continue
                try:
                    fields = json.loads(line, strict=False)
                except ValueError:
                    fields = None
                if not isinstance(fields, dict):
                    cause = f"{location}, line {line_number}: expected one JSON object on each line."
                    raise UsageError(f"{cause} {_JSON_LINES_FIX}")
                yield line_number, fields
    except UnicodeDecodeError as error:
        raise UsageError(f"{location} is not valid {encoding}. Save it as UTF-8.") from error


def _resolve_columns(columns: list[str], required_columns: Sequence[str], source_name: str) -> list[str]:
    """Return `columns` with each required column respelled as requested. Case and punctuation are ignored."""
    names = list(columns)
    for required in required_columns:
        matches = [index for index, name in enumerate(columns) if name == required] or [
            index for index, name in enumerate(columns) if column_key(name) == column_key(required)
        ]
        if not matches:
            found = ", ".join(map(repr, columns[:20])) or "none"
            raise UsageError(f'{source_name} has no column named "{required}"; found {found}. Correct `text` or `id`.')
        if len(matches) > 1:
            raise UsageError(f'{source_name} has {len(matches)} columns named "{required}". Rename all but one.')
        names[matches[0]] = required
    return names
