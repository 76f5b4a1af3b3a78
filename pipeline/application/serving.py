"""The use cases of `citebatch serve`. This is the only application module that `web` needs."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pipeline.application.browsing import view_export, view_results
from pipeline.application.browsing.live_publication import LivePublication
from pipeline.application.browsing.source_documents import DocumentUnavailableError, NotFoundError, SourceDocuments
from pipeline.application.browsing.view_query import View
from pipeline.application.job_lock import open_ledger_unlocked
from pipeline.application.reviewing import ReviewRequest, load_reviewed_subject, submit_review
from pipeline.application.serving_publisher import DebouncedPublisher
from pipeline.application.status import get_job_status
from pipeline.config.loading import load_job
from pipeline.domain.clock import Clock
from pipeline.domain.job import Job
from pipeline.errors import CitebatchError, UsageError
from pipeline.publish.location import read_manifest
from pipeline.publish.report import overview, page

__all__ = ["DocumentUnavailableError", "NotFoundError", "NotPublishedError", "ReviewSession", "View", "open_session"]

SYNC_INTERVAL_SECONDS = 0.5
MAX_OVERVIEW_SUBJECTS = 12

_RUN_FIELDS = (
    *("running", "subjects", "subjects_done", "requests_in_flight"),
    *("cost_usd", "cost_today_usd", "daily_budget_usd", "due"),
)
_LOGGER = logging.getLogger(__name__)


class NotPublishedError(CitebatchError):
    """The job's first run has published nothing yet."""


class ReviewSession:
    """Serves the newest publication with the decisions made since. Its methods may be called from any thread."""

    def __init__(self, job_path: Path, clock: Clock) -> None:
        self._job_path = job_path
        self._clock = clock
        self._job = load_job(job_path)
        self._job_stamps = self._read_job_stamps()
        self._lock = threading.Lock()  # guards `_publication` and `_revision`
        self._publication: LivePublication | None = None
        self._revision = 0  # counts changes to what is served, so that a browser knows when to reload
        self._applied_review_revision: int | None = None
        self._has_unpublished_decisions = False
        self._publisher = DebouncedPublisher(clock)
        self._sync_error: str | None = None
        self.documents = SourceDocuments(self.get_job)

    def get_job(self) -> Job:
        """Load the job again if one of its files was edited, so that no publication reverts to old settings."""
        if (stamps := self._read_job_stamps()) != self._job_stamps:
            self._job, self._job_stamps = load_job(self._job_path), stamps
        return self._job

    def render_page(self) -> bytes:
        return page.render_page_start(self._job.title or self._job.name, is_served=True) + page.PAGE_END

    def get_content_security_policy(self) -> str:
        return page.build_content_security_policy(is_served=True)

    def get_status(self) -> dict[str, Any]:
        was_publishing = self._publisher.is_publishing
        status = get_job_status(self.get_job(), self._clock.now())
        run = {name: status[name] for name in _RUN_FIELDS}
        run["running"] &= not (was_publishing or self._publisher.is_publishing)  # our publication holds the same lock
        return {
            "revision": self._revision,
            "run": run,
            "has_unpublished_decisions": self._has_unpublished_decisions,
            "publication_error": self._sync_error,
        }

    def get_setup(self) -> dict[str, Any]:
        with self._acquire_publication() as publication:
            return overview.build_setup(publication.index) | {"revision": self._revision}

    def get_overview(self) -> dict[str, Any]:
        with self._acquire_publication() as publication:
            return overview.build_overview(publication.index, subject_limit=MAX_OVERVIEW_SUBJECTS)

    def get_question_summaries(self) -> list[dict[str, Any]]:
        with self._acquire_publication() as publication:
            return overview.build_question_summaries(publication.index)

    def count_values(self, question_id: str) -> dict[str, Any]:
        with self._acquire_publication() as publication:
            return view_results.count_values(publication.index, question_id)

    def query_rows(self, view: View, *, offset: int, limit: int) -> dict[str, Any]:
        with self._acquire_publication() as publication:
            return view_results.query_rows(publication, view, offset=offset, limit=limit)

    def query_queue(self, view: View, *, limit: int) -> dict[str, Any]:
        with self._acquire_publication() as publication:
            return view_results.query_queue(publication, view, limit=limit)

    def export_view(self, view: View, file_format: Literal["csv", "xlsx"]) -> bytes:
        with self._acquire_publication() as publication:
            columns = view_export.select_export_columns(publication, view, is_styled=file_format == "xlsx")
        return view_export.encode_csv(columns) if file_format == "csv" else view_export.encode_xlsx(columns)

    def get_subject(self, name: str) -> dict[str, Any]:
        job = self.get_job()
        with open_ledger_unlocked(job) as ledger:
            subject = load_reviewed_subject(job, ledger, name, self._clock.now())
        if subject is None:
            raise NotFoundError(f"The job has no findings for the subject {name!r}. It may have been removed.")
        with self._acquire_publication() as publication:
            return view_results.describe_subject(publication, job, subject)

    def submit_decision(self, request: ReviewRequest) -> dict[str, Any]:
        """Return the subject with the decision applied. The decision is durable when this returns."""
        job = self.get_job()
        self._get_publication()  # raises before the commit: an error response means that nothing was saved
        with open_ledger_unlocked(job) as ledger:
            subject = submit_review(job, ledger, request, self._clock.now())
        with self._acquire_publication() as publication:
            publication.apply_subject(job, subject)
            self._has_unpublished_decisions = True
            return view_results.describe_subject(publication, job, subject)

    def synchronize(self) -> None:
        """Load a newer publication, and apply the decisions that it lacks, whichever process recorded them."""
        job, publication = self.get_job(), self._publication
        manifest = read_manifest(job.output, "interim") or read_manifest(job.output)
        if manifest and (not publication or publication.index.manifest["run_id"] != manifest["run_id"]):
            publication = LivePublication(job.output, manifest)
            publication.get_priorities()  # before the swap, so that no request waits for it
        with self._lock, open_ledger_unlocked(job) as ledger:
            review_revision = ledger.reviews.revision()
            if publication and (publication, review_revision) != (self._publication, self._applied_review_revision):
                counts = ledger.reviews.count_by_subject()
                for name, _ in counts.items() - publication.applied_review_counts.items():
                    if subject := load_reviewed_subject(job, ledger, name, self._clock.now()):
                        publication.apply_subject(job, subject)
                publication.applied_review_counts = counts
                self._publication, self._applied_review_revision = publication, review_revision
                self._revision += 1
            self._has_unpublished_decisions = review_revision != ledger.run_state.published_review_revision

    def publish_decisions(self, *, is_debounced: bool) -> None:
        revision = self._applied_review_revision
        if not (self._has_unpublished_decisions and self._publication) or revision is None:
            self._sync_error = None
        elif not is_debounced or self._publisher.is_due(revision, time.monotonic()):
            finding_count = self._publication.index.manifest["findings"]
            self._publisher.publish_reviews(self.get_job(), finding_count=finding_count)
            self._sync_error = None

    def run_sync_loop(self, stop_event: threading.Event) -> None:
        while not stop_event.wait(SYNC_INTERVAL_SECONDS):
            try:
                self.synchronize()
                self.publish_decisions(is_debounced=True)
            except Exception as error:  # the loop must outlive a full disk or a half-edited job file
                if str(error) != self._sync_error and not isinstance(error, CitebatchError):
                    _LOGGER.exception("The publication could not be updated.")
                self._sync_error = str(error)

    @contextmanager
    def _acquire_publication(self) -> Iterator[LivePublication]:
        with self._lock:
            yield self._get_publication()

    def _get_publication(self) -> LivePublication:
        if self._publication is None:
            raise NotPublishedError("The run has published nothing yet. Its findings appear here when it does.")
        return self._publication

    def _read_job_stamps(self) -> list[int | None]:
        return [path.stat().st_mtime_ns if path.exists() else None for path in (self._job_path, *self._job.own_files)]


@contextmanager
def open_session(job_path: Path, clock: Clock) -> Iterator[ReviewSession]:
    """Keep the session synchronized in a thread. On exit, publish the decisions that the debounce still holds."""
    session = ReviewSession(job_path, clock)
    status = get_job_status(session.get_job(), clock.now())
    if not (status["latest"] or status["interim"] or status["running"] or status["requests_in_flight"]):
        raise UsageError(f"There is no publication in {session.get_job().output}. Run the job first.")
    session.synchronize()
    stop_event = threading.Event()
    thread = threading.Thread(target=session.run_sync_loop, args=(stop_event,), name="citebatch-sync", daemon=True)
    thread.start()
    try:
        yield session
    finally:
        stop_event.set()
        thread.join()
        session.synchronize()
        session.publish_decisions(is_debounced=False)
