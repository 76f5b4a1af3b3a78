"""Reads files into the ledger in isolated workers, each distinct content once."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import batched

from pipeline.application.reading_versions import needs_reading, store_reading
from pipeline.domain import events
from pipeline.domain.documents import SourceFile
from pipeline.ledger import Ledger
from pipeline.ledger.readings import FileRecord
from pipeline.reading.files import failed_reading, read_file
from pipeline.storage.locations import compute_sha256
from pipeline.workers import WorkerFailure, Workers

_FILES_PER_COMMIT = 64


def read_new_files(files: Sequence[SourceFile], ledger: Ledger, workers: Workers, reader_signature: str) -> None:
    """Afterwards the ledger has a record and a reading for each of `files`."""
    readings = ledger.readings
    submitted: dict[str, FileRecord] = {}
    duplicates: dict[str, list[SourceFile]] = {}  # by the content key of a file that is being read
    unsaved_records: list[FileRecord] = []

    def select_unread(candidates: Sequence[SourceFile]) -> Iterator[SourceFile]:
        for index, file in enumerate(candidates):
            if index % 16 == 0:
                events.log_progress("Reading", index, len(candidates))
            stored = readings.find_file(file.name)
            record = stored if stored and stored.stamp == file.stamp and stored.sha256 else _identify_file(file)
            if record.sha256 and not needs_reading(readings.find_content(record.content_key), reader_signature):
                unsaved_records.extend([record] if record != stored else [])
            elif record.content_key in duplicates:
                duplicates[record.content_key].append(file)
            else:
                duplicates[record.content_key], submitted[file.name] = [], record
                yield file

    def save_records() -> None:
        readings.save_files(unsaved_records)
        unsaved_records.clear()

    while files:
        # The duplicates get a pass of their own, because the first file may have changed while it was read.
        deferred: list[SourceFile] = []
        for results in batched(workers.map(read_file, select_unread(files)), _FILES_PER_COMMIT, strict=False):
            with ledger.transaction():
                for file, result in results:
                    expected = submitted.pop(file.name)
                    sha256, reading = (
                        (expected.sha256, failed_reading(result)) if isinstance(result, WorkerFailure) else result
                    )
                    unsaved_records.append(record := _build_record(file, sha256))
                    store_reading(readings, record.content_key, reading, reader_signature)
                    deferred += duplicates.pop(expected.content_key)
                save_records()
        save_records()
        files = deferred


def _identify_file(file: SourceFile) -> FileRecord:
    """Hash the file to find an earlier reading of its content. Plain text is as fast to read again."""
    try:
        return _build_record(file, None if file.name.lower().endswith(".txt") else compute_sha256(file.location))
    except OSError:
        return _build_record(file, None)


def _build_record(file: SourceFile, sha256: str | None) -> FileRecord:
    content_key = sha256 + posixpath.splitext(file.name)[1].lower() if sha256 else f"unopened {file.name}"
    return FileRecord(file.name, file.stamp, sha256, content_key)
