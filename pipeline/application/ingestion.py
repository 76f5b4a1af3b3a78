"""Lists a job's documents, and brings the ledger's subjects into line with them."""

from typing import TYPE_CHECKING

from pipeline.application.run_options import RunOptions
from pipeline.application.subject_staging import DocumentListing, SubjectStager
from pipeline.domain import events
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.errors import CitebatchError, UsageError
from pipeline.ledger import Ledger
from pipeline.reading.collection import list_directories, list_files
from pipeline.reading.files import reader_signature
from pipeline.workers import Workers

if TYPE_CHECKING:
    import pandas as pd

_MAX_UNCONFIRMED_SHARE = 0.1  # of subjects that a reader upgrade asks again without --accept-new-readings


class SubjectsLostError(CitebatchError):
    reason = "subjects_lost"


def list_documents(job: Job, frame: pd.DataFrame | None = None) -> DocumentListing:
    if frame is not None:
        return DocumentListing(frame=frame)
    excluded = [job.output, str(job.state), *map(str, job.own_files)]
    files = list(list_files(job.documents, excluded, paths=job.document_paths))
    if not files:
        raise UsageError(f"There are no documents in {job.documents}. Add some, or correct `documents` in the job.")
    if job.subject != "folder" or job.document_table or job.document_paths:
        return DocumentListing(files=files)
    empty_names = set(list_directories(job.documents, excluded)) - {file.name.partition("/")[0] for file in files}
    return DocumentListing(files=files, empty_subject_names=sorted(empty_names))


def needs_acceptance(stager: SubjectStager) -> bool:
    return stager.outdated_subject_count > _MAX_UNCONFIRMED_SHARE * stager.staging.count_subjects()


def ingest_documents(
    job: Job, listing: DocumentListing, ledger: Ledger, workers: Workers, options: RunOptions, *, is_billed: bool
) -> None:
    run_state = ledger.run_state
    fingerprint = digest(
        [tuple(file) for file in listing.files],
        (listing.empty_subject_names, job.subject, job.document_table, list(job.metadata.items())),
        ([question.when for question in job.questions], reader_signature(), is_billed),
    )
    if fingerprint == run_state.input_fingerprint and not options.accept_new_readings:
        return
    stager = SubjectStager(job, listing, ledger, workers, use_newer_readings=not is_billed)
    if is_billed and stager.has_newer_readings:
        is_accepted = options.accept_new_readings or not needs_acceptance(stager)
        if stager.outdated_subject_count:
            _log_new_readings(stager.outdated_subject_count, is_accepted=is_accepted)
        if is_accepted:
            with ledger.transaction():
                ledger.readings.accept_newer()
                run_state.input_fingerprint = None
            stager = SubjectStager(job, listing, ledger, workers, use_newer_readings=False)
    staging, previous_count = stager.staging, ledger.subjects.states().total()
    lost_names, removed_names = staging.list_lost_names(), staging.list_removed_names()
    if len(lost_names) > max(previous_count / 2, 1) and not options.allow_removals:
        raise SubjectsLostError(
            f"{len(lost_names):,} of the {previous_count:,} subjects are gone from {job.documents}, such as "
            f"{lost_names[0]}. Nothing was changed. Restore them or, if that is intended, run with --allow-removals."
        )
    with ledger.transaction():
        staging.apply(removed_names)
        run_state.outdated_subject_count = stager.outdated_subject_count if is_billed else 0
        run_state.documents_location = job.documents
        run_state.input_fingerprint = None if stager.has_unopened_files or not listing.files else fingerprint
    subject_count, file_count = staging.count_subjects(), stager.document_count
    documents = events.format_count(file_count, "row" if job.document_table else "file")
    message = f"{events.format_count(subject_count, 'subject')} in {documents}."
    events.log_event("documents_read", message, subjects=subject_count, files=file_count, removed=len(removed_names))
    if lost_names:
        message = f"The documents of {events.format_count(len(lost_names), 'subject')} are gone: "
        events.log_warning("subjects_removed", message + f"{events.format_names(lost_names)}.", names=lost_names[:100])


def _log_new_readings(subject_count: int, *, is_accepted: bool) -> None:
    subjects = events.format_count(subject_count, "subject")
    consequence = "They are asked again." if is_accepted else "They await --accept-new-readings."
    message = f"This version of citebatch reads different text from the documents of {subjects}. {consequence}"
    events.log_warning("new_readings", message, subjects=subject_count, accepted=is_accepted)
