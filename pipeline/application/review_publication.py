"""Opens the tables of a publication, and finds the files that it cites."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.domain.documents import SourceFile
from pipeline.domain.job import Job
from pipeline.domain.published_tables import TableOpener
from pipeline.errors import UsageError
from pipeline.publish.location import read_bytes, read_manifest
from pipeline.reading.collection import list_files
from pipeline.reading.selection import split_glob
from pipeline.storage.locations import is_url, join_location, local_path

if TYPE_CHECKING:
    from pipeline.reading.table_rows import TableRow
    from pipeline.storage.parquet import ParquetTable


class CitedFile(NamedTuple):
    name: str
    file: SourceFile | TableRow | None  # None if the collection no longer has it
    sha256: str | None  # as it was published
    evidence: list[dict[str, Any]]


def open_table(job: Job, run_id: str, name: str) -> ParquetTable:
    from pipeline.storage.parquet import ParquetTable  # pyarrow is slow to import

    location = join_location(job.output, "runs", run_id, f"{name}.parquet")
    return ParquetTable(location, read_bytes(location) if is_url(location) else None)


def open_publication(job: Job, *, interim: bool) -> tuple[str, TableOpener]:
    """Return the run id and the tables of the latest publication or, while there is none, of the interim one."""
    manifest = (None if interim else read_manifest(job.output)) or read_manifest(job.output, "interim")
    if manifest is None:
        raise UsageError(f"There is no {'interim ' * interim}publication in {job.output}. Run the job first.")
    return manifest["run_id"], cache(lambda name: open_table(job, manifest["run_id"], name))


def iterate_cited_files(job: Job, tables: TableOpener, columns: Sequence[str]) -> Iterator[CitedFile]:
    """One subject's evidence is held at a time, so a file is yielded once for each subject or summary that cites it."""
    files = _list_current_files(job)
    hashes = {row["document"]: row["sha256"] for row in tables("documents").iterate_rows(["document", "sha256"])}
    rows = tables("evidence").iterate_rows(["subject", "document", *columns])
    for _, subject_rows in groupby(rows, itemgetter("subject")):
        for name, evidence in groupby(sorted(subject_rows, key=itemgetter("document")), itemgetter("document")):
            yield CitedFile(name, files.get(name), hashes.get(name), list(evidence))


def create_export_directory(job: Job, directory: Path) -> Path:
    """Return the resolved path. It must be outside the job's documents, since copies there would be read too."""
    directory, documents = directory.resolve(), local_path(job.documents)
    if documents and directory.is_relative_to(Path(split_glob(documents, os.path.lexists)[0]).resolve()):
        raise UsageError(f"{directory} is among the job's documents, where copies would be read too. Name another.")
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot create the directory {directory}: {error.strerror}.") from None
    return directory


def _list_current_files(job: Job) -> dict[str, SourceFile | TableRow]:
    """List them from the job and not from the publication, so that a collection that has moved is still found."""
    if table := job.document_table:
        from pipeline.reading.table_rows import stream_table_rows

        columns = {"text_column": table.text_column, "id_column": table.id_column, "sheet": table.sheet}
        return {row.id: row for row in stream_table_rows(job.documents, **columns)}  # type: ignore[arg-type]
    return {file.name: file for file in list_files(job.documents, [job.output, str(job.state)], job.document_paths)}
