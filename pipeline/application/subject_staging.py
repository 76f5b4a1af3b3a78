"""Groups files or table rows into subjects, and reads the documents of those that changed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import TYPE_CHECKING, NamedTuple

from pipeline.application.file_reading import read_new_files
from pipeline.application.reading_versions import needs_reading, store_reading
from pipeline.config.metadata import match_metadata
from pipeline.domain import events
from pipeline.domain.documents import Document, SourceFile, Subject
from pipeline.domain.ids import digest
from pipeline.domain.job import DocumentMetadata, DocumentTable, Job
from pipeline.errors import UsageError
from pipeline.ledger import Ledger
from pipeline.ledger.staging import SubjectStaging
from pipeline.reading.files import reader_signature
from pipeline.workers import Workers

if TYPE_CHECKING:
    import pandas as pd

_SUBJECTS_PER_COMMIT = 500
_NO_METADATA = DocumentMetadata()


@dataclass(frozen=True, slots=True, kw_only=True)
class DocumentListing:
    files: Sequence[SourceFile] = ()
    empty_subject_names: Sequence[str] = ()  # directories with no document, where a subject is a directory
    frame: pd.DataFrame | None = None  # read in place of the job's document table


class _DocumentVersions(NamedTuple):
    current: Document
    newest: Document


class SubjectStager:
    """A subject keeps an outdated reading only if it has paid for it, and `use_newer_readings` is False."""

    def __init__(
        self, job: Job, listing: DocumentListing, ledger: Ledger, workers: Workers, *, use_newer_readings: bool
    ) -> None:
        self._job = job
        self._ledger = ledger
        self._use_newer_readings = use_newer_readings
        self._reader_signature = reader_signature()
        self.staging = SubjectStaging(ledger.database, ledger.subjects)
        self.document_count = 0
        self.outdated_subject_count = 0  # those that paid for a reading that a newer one replaces
        self.has_newer_readings = False
        self.has_unopened_files = False
        self.table_columns: list[str] = []
        if job.document_table:
            self._stage_rows(job.document_table, listing)
        else:
            self._stage_files(listing, workers)

    def _stage_files(self, listing: DocumentListing, workers: Workers) -> None:
        job, self.document_count = self._job, len(listing.files)
        metadata, unmatched_names = match_metadata(job, [file.name for file in listing.files])
        if unmatched_names:
            rows = events.format_count(len(unmatched_names), "row")
            message = f"No file matches {rows} of the metadata sheet, such as {unmatched_names[0]}."
            events.log_warning("metadata_unmatched", message)
        groups: dict[str, list[SourceFile]] = defaultdict(list, {name: [] for name in listing.empty_subject_names})
        for file in sorted(listing.files):
            default_name = file.name.partition("/")[0] if job.subject == "folder" else file.name
            for name in metadata.get(file.name, _NO_METADATA).subjects or (default_name,):
                groups[name].append(file)
        signatures = {
            name: digest(self._reader_signature, [(*file, metadata.get(file.name)) for file in files])
            for name, files in groups.items()
        }
        changed_names = sorted(groups.keys() - self.staging.add_unchanged(list(signatures.items())))
        changed_files = sorted({file for name in changed_names for file in groups[name]})
        read_new_files(changed_files, self._ledger, workers, self._reader_signature)
        for names in batched(changed_names, _SUBJECTS_PER_COMMIT, strict=False):
            self._add_changed(
                (name, signatures[name], [self._load_file(f, metadata.get(f.name, _NO_METADATA)) for f in groups[name]])
                for name in names
            )

    def _stage_rows(self, table: DocumentTable, listing: DocumentListing) -> None:
        from pipeline.config.conditions import check_condition_names
        from pipeline.reading.table_rows import read_table_row, stream_table_rows

        job, readings, reader = self._job, self._ledger.readings, self._reader_signature
        source = job.documents if listing.frame is None else listing.frame
        all_rows = stream_table_rows(
            source, text_column=table.text_column, id_column=table.id_column, sheet=table.sheet
        )
        for rows in batched(all_rows, _SUBJECTS_PER_COMMIT, strict=False):
            if not self.document_count:
                self.table_columns = list(dict.fromkeys(column for row in rows for column in row.attributes))
                check_condition_names(job.questions, self.table_columns)
            self.document_count += len(rows)
            events.log_progress("Reading", self.document_count, self.document_count)
            signatures = {row.id: digest(reader, job.documents, row.content_hash, row.attributes) for row in rows}
            unchanged_ids = self.staging.add_unchanged(list(signatures.items()))
            changed = [(f"{row.content_hash} row", row) for row in rows if row.id not in unchanged_ids]
            new_readings = {
                key: read_table_row(row) for key, row in changed if needs_reading(readings.find_content(key), reader)
            }
            with self._ledger.transaction():
                for key, reading in new_readings.items():
                    store_reading(readings, key, reading, reader)
                self._add_changed(
                    (
                        row.id,
                        signatures[row.id],
                        [
                            self._load_document(
                                row.id, job.documents, row.content_hash, key, DocumentMetadata(extra=row.attributes)
                            )
                        ],
                    )
                    for key, row in changed
                )
        if not self.document_count:
            raise UsageError(f"{job.documents if listing.frame is None else 'The DataFrame'} has no rows. Add some.")

    def _load_file(self, file: SourceFile, metadata: DocumentMetadata) -> _DocumentVersions:
        record = self._ledger.readings.find_file(file.name)
        assert record is not None
        return self._load_document(file.name, file.location, record.sha256, record.content_key, metadata)

    def _load_document(
        self, name: str, location: str, sha256: str | None, content_key: str, metadata: DocumentMetadata
    ) -> _DocumentVersions:
        content = self._ledger.readings.find_content(content_key)
        assert content is not None
        document = Document(
            name=name,
            location=location,
            sha256=sha256,
            reading=content.summary,
            date=metadata.date,
            type=metadata.type,
            url=metadata.url,
            attributes=dict(metadata.extra),
        )
        if content.newer_summary is None:
            return _DocumentVersions(document, document)
        return _DocumentVersions(
            replace(document, has_newer_reading=True), replace(document, reading=content.newer_summary)
        )

    def _add_changed(self, subjects: Iterable[tuple[str, str, list[_DocumentVersions]]]) -> None:
        entries = []
        for name, signature, versions in subjects:
            subject = Subject(name=name, documents=tuple(version.current for version in versions))
            is_unopened = any(document.sha256 is None for document in subject.documents)
            if has_newer_reading := any(document.has_newer_reading for document in subject.documents):
                is_paid = self._ledger.attempts.has_billable_attempts(subject.key)
                self.outdated_subject_count += is_paid
                if self._use_newer_readings or not is_paid:
                    subject = Subject(name=name, documents=tuple(version.newest for version in versions))
            self.has_newer_readings |= has_newer_reading
            self.has_unopened_files |= is_unopened
            entries.append((subject, signature if versions and not (has_newer_reading or is_unopened) else None))
        self.staging.add_changed(entries)
