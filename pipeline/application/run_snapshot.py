"""Everything that the run policy decides from. Timestamps are seconds since the epoch."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from pipeline.domain.attempts import Batch
from pipeline.domain.engine_errors import ServiceUnavailableError


class RunPhase(Enum):
    """The last completed step of the cycle: collect, submit, publish, wait."""

    STARTED = auto()
    COLLECTED = auto()
    SUBMITTED = auto()
    PUBLISHED = auto()


class RealTimeSwitch(NamedTuple):
    """Work that is due at `due_at` must leave batches at `switch_at`."""

    switch_at: float
    due_at: float


class RealTimeWindow(NamedTuple):
    """Work whose due time is in (`after`, `until`] is sent in real time. Work without one counts as due at infinity."""

    after: float
    until: float

    def covers(self, due_at: float | None) -> bool:
        return self.after < (math.inf if due_at is None else due_at) <= self.until


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadlineSnapshot:
    is_set: bool = False  # the job has `due`
    publication_due_at: float | None = None  # the earliest due time that `latest` has not met
    open_due_times: tuple[float, ...] = ()  # of unfinished work, ascending
    switches: tuple[RealTimeSwitch, ...] = ()
    real_time_until: float = 0.0  # the latest due time whose switch has been made
    abandoned_until: float = 0.0  # due times up to this one cannot be met, so real time would gain nothing


@dataclass(frozen=True, slots=True, kw_only=True)
class FailureSnapshot:
    error: ServiceUnavailableError | None = None  # of the current cycle
    consecutive_count: int = 0  # cycles of this invocation
    consecutive_interruption_count: int = 0  # cycles in which every real-time call was interrupted
    failed_create_count: int = 0
    outage_cycle_count: int = 0  # over all invocations
    outage_seconds: float = 0.0
    has_response_in_run: bool = False
    has_response_in_job: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class SubmissionResult:
    has_more_work: bool = False
    stopped_for_due_time: bool = False
    was_budget_refused: bool = False
    unaffordable_usd: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class CancelCandidate:
    """A running batch, with what it would cost to repeat its pending requests in real time."""

    batch: Batch
    due_times: tuple[float | None, ...]
    released_usd: float  # its reservation against today's budget
    real_time_usd: float
    max_request_usd: float  # the worst case of an average request in real time


@dataclass(frozen=True, slots=True, kw_only=True)
class RunSnapshot:
    phase: RunPhase
    now: float
    started_at: float
    next_start_at: float  # the scheduler's
    subject_count: int
    done_subject_count: int
    stale_subject_count: int = 0
    is_summary_open: bool = False
    is_calibrating: bool = False
    is_canceled: bool = False
    active_batches: tuple[Batch, ...] = ()
    has_unpolled_batch: bool = False  # one was sent after the last poll
    cancel_candidates: tuple[CancelCandidate, ...] = ()
    remaining_budget_usd: float = 0.0
    deadline: DeadlineSnapshot = DeadlineSnapshot()
    failures: FailureSnapshot = FailureSnapshot()
    submission: SubmissionResult = SubmissionResult()
    uninterrupted_since: float = 0.0  # when a submission last stopped for a due time, or else `started_at`
    unpublished_response_count: int = 0
    has_unpublished_reviews: bool = False
    is_only_summary_unpublished: bool = False
    is_late: bool = False

    @property
    def is_finished(self) -> bool:
        return self.done_subject_count == self.subject_count and not (self.is_summary_open or self.is_calibrating)

    @property
    def has_immediate_work(self) -> bool:
        return not self.failures.error and (self.submission.has_more_work or self.stale_subject_count > 0)

    @property
    def is_held_by_budget(self) -> bool:
        return self.submission.was_budget_refused and not (
            self.failures.error or self.is_canceled or self.active_batches or self.has_immediate_work
        )

    @property
    def is_due_ahead(self) -> bool:
        return self.now < (self.deadline.publication_due_at or 0.0)

    @property
    def next_switch_at(self) -> float:
        return min((switch.switch_at for switch in self.deadline.switches), default=math.inf)

    @property
    def is_cancel_in_progress(self) -> bool:
        return any(batch.is_withdrawn for batch in self.active_batches)
