"""Publishes browser decisions to the tables, once reviewers pause."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

from pipeline.application.job_lock import is_job_locked
from pipeline.application.republishing import publish_pending_reviews
from pipeline.domain.clock import Clock
from pipeline.domain.job import Job

DEBOUNCE_SECONDS = 2.0
MAX_DELAY_SECONDS = 30.0  # reviewers who never pause must not postpone a publication indefinitely
# From this size a publication runs in another process, so that it does not hold the GIL against requests.
MIN_SUBPROCESS_FINDINGS = 20_000

_IDLE_RATIO = 4  # seconds between two publications for each second that the first one took


class DebouncedPublisher:
    def __init__(self, clock: Clock) -> None:
        self.is_publishing = False
        self._clock = clock
        self._seen_revision: int | None = None
        self._first_change_at: float | None = None
        self._last_change_at = self._earliest_start_at = 0.0

    def is_due(self, revision: int, now: float) -> bool:
        """`revision` is that of the ledger's reviews, some of which are unpublished. `now` is monotonic."""
        if revision != self._seen_revision:
            self._seen_revision, self._last_change_at = revision, now
        if self._first_change_at is None:
            self._first_change_at = now
        due_at = min(self._last_change_at + DEBOUNCE_SECONDS, self._first_change_at + MAX_DELAY_SECONDS)
        return now >= max(due_at, self._earliest_start_at)

    def publish_reviews(self, job: Job, *, finding_count: int) -> None:
        """Do nothing while a run holds the job: it publishes them itself, or a later call does."""
        if is_job_locked(job):
            return
        started_at, self.is_publishing = time.monotonic(), True
        try:
            if finding_count < MIN_SUBPROCESS_FINDINGS:
                publish_pending_reviews(job, self._clock)
            else:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
                    executor.submit(publish_pending_reviews, job).result()
        finally:
            now, self.is_publishing = time.monotonic(), False
            self._earliest_start_at = now + max(DEBOUNCE_SECONDS, _IDLE_RATIO * (now - started_at))
        self._first_change_at = None
