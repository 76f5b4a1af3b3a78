"""The tables of one publication as DataFrames."""

import hashlib
import html
import os
from collections.abc import ItemsView, Iterator, Mapping
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.domain.events import format_count
from pipeline.domain.manifest import Manifest
from pipeline.errors import CitebatchError, UsageError
from pipeline.publish import wide
from pipeline.publish.location import MANIFEST, POINTERS, read_bytes, read_manifest_file, run_path
from pipeline.storage.locations import is_url, join_location

# By default pandas turns a nullable page number into 3.0, and a date into a Python object.
_NULLABLE_TYPES = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
_PREVIEW_ROW_COUNT = 10


class _ItemsFrame(pd.DataFrame):  # type: ignore[misc]
    """The `items` table. It is callable because its name is also that of `Mapping.items`."""

    _metadata = ["_tables"]  # noqa: RUF012
    _tables: Tables

    def __call__(self) -> ItemsView[str, pd.DataFrame]:
        return ItemsView(self._tables)


class Tables(Mapping[str, pd.DataFrame]):
    """Each table is read on first use, and verified against the manifest.

    Local files stay open until then, so the tables outlive the pruning of their run.
    """

    findings: pd.DataFrame
    claims: pd.DataFrame
    evidence: pd.DataFrame
    gaps: pd.DataFrame
    documents: pd.DataFrame
    subjects: pd.DataFrame
    changes: pd.DataFrame
    requests: pd.DataFrame
    reviews: pd.DataFrame

    def __init__(self, path: str, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest
        self._names = [name.removesuffix(".parquet") for name in manifest["files"] if name.endswith(".parquet")]
        self._files = {} if is_url(path) else {name: self._open_file(name) for name in self._names}
        self._frames: dict[str, pd.DataFrame] = {}

    @property
    def items(self) -> _ItemsFrame:
        frame = _ItemsFrame(self.get("items"))
        frame._tables = self
        return frame

    @cached_property
    def wide(self) -> pd.DataFrame:
        """One typed column for each question, indexed by subject."""
        items = self._read_table("items").to_pylist() if "items" in self else []
        return wide.build_wide_frame(self._read_table("findings", wide.COLUMNS), items, self.manifest["questions"])

    def join(self, frame: pd.DataFrame, on: str | None = None) -> pd.DataFrame:
        """Return `frame` with the columns of `wide`, matched by `on`, the job's `id` or the row number."""
        text_column, id_column = self.manifest["text_column"], self.manifest["id_column"]
        subjects = wide.list_subject_names(frame, on or id_column)
        if text_column and not id_column:
            wide.verify_row_texts(frame, subjects, text_column, self._read_table("documents", ["subject", "sha256"]))
        return wide.join_wide_frame(frame, self.wide, subjects)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._frames:
            if name not in self._names:
                raise KeyError(name)
            table = self._read_table(name)
            self._frames[name] = table.to_pandas(types_mapper=_NULLABLE_TYPES.get, date_as_object=False)
        return self._frames[name]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in (names := vars(self).get("_names", ())):
            raise AttributeError(f"There is no table {name!r}. The tables are: {', '.join(names)}.")
        return self[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._names]

    def __getstate__(self) -> dict[str, object]:
        """An open file cannot be pickled, so its bytes are."""
        return vars(self) | {"_files": {name: self._read_content(name) for name in self._names}, "_frames": {}}

    def __repr__(self) -> str:
        return f"<Tables of run {self.manifest['run_id']} ({self._format_row_counts()})>"

    def _repr_html_(self) -> str:
        row_limit = _PREVIEW_ROW_COUNT * len(self.manifest["questions"])
        with pq.ParquetFile(pa.BufferReader(self._read_content("findings"))) as file:
            batches = file.iter_batches(row_limit, columns=["subject", "question_id", "status", "answer"])
            findings: list[dict[str, str]] = next((batch.to_pylist() for batch in batches), [])
        counts = {status: count for status, count in self.manifest["counts"].items() if count}
        lines = [
            f"{format_count(self.manifest['subjects'], 'subject')}, ${self.manifest['cost_usd']:,.2f} billed.",
            "Findings: " + ", ".join(f"{count:,} {status}" for status, count in counts.items()),
            f"Rows of each table: {self._format_row_counts()}. Use .wide for one typed column for each question.",
        ]
        heading = f"<p><b>{html.escape(self.manifest['title'])}</b><br>{'<br>'.join(map(html.escape, lines))}</p>"
        return f"{heading}{wide.build_preview_frame(findings).to_html()}"

    def _format_row_counts(self) -> str:
        return ", ".join(f"{name}: {self.manifest['files'][f'{name}.parquet']['rows']:,}" for name in self)

    def _open_file(self, name: str) -> pa.NativeFile:
        try:
            file = pa.OSFile(join_location(self.path, f"{name}.parquet"))
        except OSError:
            raise self._create_mismatch_error(name) from None
        if file.size() != self.manifest["files"][f"{name}.parquet"]["bytes"]:
            raise self._create_mismatch_error(name)
        return file

    def _read_content(self, name: str) -> bytes:
        file = self._files[name] if self._files else read_bytes(join_location(self.path, f"{name}.parquet"))
        content = file.read_at(file.size(), 0) if isinstance(file, pa.NativeFile) else file
        if not content or hashlib.sha256(content).hexdigest() != self.manifest["files"][f"{name}.parquet"]["sha256"]:
            raise self._create_mismatch_error(name)
        return bytes(content)

    def _read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        return pq.ParquetFile(pa.BufferReader(self._read_content(name))).read(columns)

    def _create_mismatch_error(self, name: str) -> CitebatchError:
        return CitebatchError(
            f"{name}.parquet in {self.path} is missing, or is not the file that was published. If the run was "
            "pruned, load the output again. Otherwise delete that run's directory and run the job; that costs nothing."
        )


def load(output: str | os.PathLike[str]) -> Tables:
    """`output` is a job's output directory, its `latest` or `interim`, or one of its runs."""
    output = os.fspath(output)
    directory = _find_run_directory(output)
    while True:
        try:
            if manifest := read_manifest_file(join_location(directory, MANIFEST)):
                return Tables(directory, manifest)
            raise CitebatchError(f"The run {directory} was deleted while it was being loaded.")
        except CitebatchError:
            # The run may have been pruned since the pointer was read.
            previous_directory, directory = directory, _find_run_directory(output)
            if directory == previous_directory:
                raise


def _find_run_directory(output: str) -> str:
    location = output.rstrip("/") if is_url(output) else str(Path(output).expanduser().absolute())
    parent, name = location.rsplit("/", 1) if is_url(output) else os.path.split(location)
    for pointer in POINTERS:
        if name in (pointer, f"{pointer}.json") and (directory := run_path(parent, pointer)):
            return directory
    if directory := run_path(location):
        return directory
    if read_bytes(join_location(location, MANIFEST)) is not None:
        return location if is_url(output) else str(Path(location).resolve())
    if run_path(location, "interim"):
        raise UsageError(
            f"{output} has no finished publication yet. For the sample or unfinished run that it has, "
            f"load {join_location(output, 'interim')}."
        )
    raise UsageError(f"There is no publication in {output}. Give the job's output directory, after `citebatch run`.")
