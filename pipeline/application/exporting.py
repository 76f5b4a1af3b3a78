"""Exports the latest publication as a memo or as follow-up files. No request is sent."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from pipeline.application import review_examples
from pipeline.application.job_lock import open_ledger_unlocked
from pipeline.application.republishing import publish_pending_reviews
from pipeline.application.review_publication import create_export_directory
from pipeline.domain import events
from pipeline.domain.job import Job
from pipeline.domain.rows import SubjectRows, SubjectScoreRow
from pipeline.errors import CitebatchError, UsageError
from pipeline.publish.excerpts import keep_deciding_table_rows
from pipeline.publish.follow_ups import write_follow_ups
from pipeline.publish.location import read_manifest
from pipeline.publish.run_reader import RunReader
from pipeline.publish.stores import create_store

if TYPE_CHECKING:
    from pipeline.domain.reviews import ReviewRow


@contextmanager
def open_publication(job: Job, *, interim: bool = False) -> Iterator[RunReader]:
    """Open the latest run or, if `interim` is set or there is none, the interim one. Pending reviews go first."""
    publish_pending_reviews(job)
    with open_ledger_unlocked(job) as ledger:
        if ledger.reviews.revision() != ledger.run_state.published_review_revision:
            events.log_warning(
                "reviews_unpublished", "The newest reviews are not in this export. A run is about to publish them."
            )
    manifest = (None if interim else read_manifest(job.output)) or read_manifest(job.output, "interim")
    if manifest is None:
        raise UsageError(f"There is no {'interim ' * interim}publication in {job.output}. Run the job first.")
    if manifest["final"] and read_manifest(job.output, "interim"):
        events.log_warning(
            "export_outdated",
            "This export lacks the answers and reviews of a newer, unfinished run. Run the job, or give --interim.",
        )
    if not manifest["outcomes"]:
        raise UsageError(
            f"The publication in {job.output} is from citebatch {manifest['citebatch_version']} and has no outcomes. "
            "Run the job again first; no answer is paid for twice."
        )
    with tempfile.TemporaryDirectory() as temporary_directory:
        try:
            directory = create_store(job.output, job.state).fetch(manifest["run_id"], Path(temporary_directory))
            yield RunReader(directory, manifest)
        except OSError as error:
            raise CitebatchError(
                f"Could not export: {error}. Check the path, close the file if it is open, and try again."
            ) from error


def export_memo(job: Job, reader: RunReader, path: Path) -> dict[str, Any]:
    from pipeline.publish.memo import write_memo
    from pipeline.publish.memo.content import MemoContent

    create_export_directory(job, path.parent)
    content = MemoContent(_iter_subjects(reader), cast("Iterator[ReviewRow]", reader.iter_rows("reviews")))
    write_memo(reader.manifest, content, path)
    return {"path": str(path), "failures": content.totals["fail"], "undecided": content.totals["undecided"]}


def export_follow_ups(job: Job, reader: RunReader, directory: Path) -> dict[str, Any]:
    create_export_directory(job, directory)
    file_names = write_follow_ups((rows for rows, _ in _iter_subjects(reader)), job, directory)
    return {"path": str(directory), "files": file_names}


def export_examples(job: Job, directory: Path) -> dict[str, Any]:
    with open_ledger_unlocked(job) as ledger:
        return review_examples.export_examples(job, ledger, directory)


def _iter_subjects(reader: RunReader) -> Iterator[tuple[SubjectRows, SubjectScoreRow]]:
    return ((keep_deciding_table_rows(rows, reader.manifest), score) for rows, score in reader.iter_subjects())
