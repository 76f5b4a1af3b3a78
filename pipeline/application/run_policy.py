"""Selects the next action of a run. Pure: no clock, ledger or network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.application.run_options import RunOptions
from pipeline.application.run_snapshot import RealTimeWindow, RunPhase, RunSnapshot
from pipeline.application.schedule import CANCEL_SECONDS
from pipeline.domain.attempts import Batch

PUBLISH_LEAD_SECONDS = 120.0  # unfinished work is published this long before its due time
_SUBJECTS_PER_INTERIM_RESPONSE = 100
_MAX_QUICK_FAILURES = 3
_MAX_FAILURES_WITH_BATCHES = 360
_MAX_FAILED_CREATES = 5
_PERSISTENT_OUTAGE_SECONDS = 3600.0
_UNREACHABLE_POLL_SECONDS = 5.0
_CANCELING_POLL_SECONDS = 60.0
_POLLS_AFTER_INTERRUPTIONS = (0, 0, 2, 5)  # by the consecutive count
_RETRY_ADVICE = "Nothing is lost: run again later."


@dataclass(frozen=True)
class CollectResults: ...


@dataclass(frozen=True)
class SwitchToRealTime:
    until: float


@dataclass(frozen=True)
class CancelBatches:
    batches: tuple[Batch, ...]


@dataclass(frozen=True)
class UpdateFindings: ...


@dataclass(frozen=True)
class SubmitTasks:
    real_time_window: RealTimeWindow
    stop_at: float  # in order to publish by a due time


@dataclass(frozen=True)
class PublishChanges:
    is_final: bool
    is_late: bool


@dataclass(frozen=True)
class WaitUntil:
    timestamp: float


@dataclass(frozen=True)
class StopRun:
    is_waiting: bool


@dataclass(frozen=True)
class AbortRun:
    message: str


type DispatchAction = SwitchToRealTime | CancelBatches | UpdateFindings | SubmitTasks
type Action = CollectResults | DispatchAction | PublishChanges | WaitUntil | StopRun | AbortRun


def select_next_action(snapshot: RunSnapshot, options: RunOptions) -> Action:
    if snapshot.phase is RunPhase.COLLECTED:
        return _select_dispatch_action(snapshot, options)
    if snapshot.phase is RunPhase.SUBMITTED and (publication := _select_publication(snapshot, options)):
        return publication
    if snapshot.phase is RunPhase.STARTED or snapshot.has_immediate_work:
        return CollectResults()
    is_waiting = _is_waiting(snapshot, options)
    if not is_waiting or _must_exit(snapshot, options):
        if is_waiting and _is_outage_persistent(snapshot):
            return _abort(snapshot, f"The service has been failing for over an hour. {_RETRY_ADVICE}")
        return StopRun(is_waiting)
    return _select_abort(snapshot) or WaitUntil(_get_next_poll_time(snapshot, options))


def _select_dispatch_action(snapshot: RunSnapshot, options: RunOptions) -> DispatchAction:
    if snapshot.is_canceled:
        # A batch without an id cannot be told from other people's.
        batches = tuple(batch for batch in snapshot.active_batches if batch.batch_id and not batch.is_withdrawn)
        return CancelBatches(batches) if batches else UpdateFindings()
    deadline = snapshot.deadline
    if options.now:
        window = RealTimeWindow(-math.inf, math.inf)
    else:
        # The window never shrinks, so work does not return to batches because less of it remains.
        until = max((switch.due_at for switch in deadline.switches if switch.switch_at <= snapshot.now), default=0.0)
        if until > deadline.real_time_until:
            return SwitchToRealTime(until)
        window = RealTimeWindow(deadline.abandoned_until, deadline.real_time_until)
    if batches := tuple(_select_batches_to_cancel(snapshot, window)):
        return CancelBatches(batches)
    stop_at = min([deadline.publication_due_at or math.inf, *deadline.open_due_times]) - PUBLISH_LEAD_SECONDS
    return SubmitTasks(window, stop_at if stop_at > snapshot.uninterrupted_since else math.inf)


def _select_batches_to_cancel(snapshot: RunSnapshot, window: RealTimeWindow) -> Iterator[Batch]:
    """Yield the batches that hold work of the `window`, as far as the budget covers repeating them in real time."""
    remaining_usd = snapshot.remaining_budget_usd
    for candidate in sorted(snapshot.cancel_candidates, key=lambda candidate: not candidate.batch.is_withdrawn):
        if not any(map(window.covers, candidate.due_times)):
            continue
        balance_usd = remaining_usd + candidate.released_usd - candidate.real_time_usd
        if candidate.batch.is_withdrawn:
            remaining_usd = balance_usd
        elif balance_usd >= candidate.max_request_usd:  # the last request must still be able to reserve its worst case
            remaining_usd = balance_usd
            yield candidate.batch


def _select_publication(snapshot: RunSnapshot, options: RunOptions) -> PublishChanges | None:
    if snapshot.has_immediate_work and not snapshot.submission.stopped_for_due_time:
        return None
    due_at = snapshot.deadline.publication_due_at
    last_chance = snapshot.now if _keeps_running(snapshot, options) else snapshot.next_start_at
    is_due = due_at is not None and last_chance >= due_at - PUBLISH_LEAD_SECONDS
    is_final = snapshot.is_finished or snapshot.is_held_by_budget or is_due
    if not (is_final or snapshot.has_unpublished_reviews or _justifies_interim(snapshot, options)):
        return None
    if due_at is None:
        return PublishChanges(is_final, snapshot.is_late)
    is_missed = snapshot.now > due_at or (is_due and any(at <= due_at for at in snapshot.deadline.open_due_times))
    return PublishChanges(is_final, is_missed or (snapshot.is_late and not snapshot.is_finished))


def _justifies_interim(snapshot: RunSnapshot, options: RunOptions) -> bool:
    count = snapshot.unpublished_response_count
    if not count or snapshot.is_only_summary_unpublished:
        return False
    if snapshot.has_unpolled_batch and not snapshot.is_canceled and _keeps_running(snapshot, options):
        return False  # a batch that ends by its first poll would make the publication obsolete at once
    return snapshot.is_canceled or count * _SUBJECTS_PER_INTERIM_RESPONSE >= snapshot.subject_count


def _is_waiting(snapshot: RunSnapshot, options: RunOptions) -> bool:
    if snapshot.is_finished:
        # A batch that no subject needs any more is billed regardless, so it is collected unless time is limited.
        return bool(snapshot.active_batches) and options.sample is None and not snapshot.deadline.is_set
    return bool(snapshot.active_batches) if snapshot.is_canceled else not snapshot.is_held_by_budget


def _must_exit(snapshot: RunSnapshot, options: RunOptions) -> bool:
    if snapshot.is_canceled and not any(batch.batch_id for batch in snapshot.active_batches):
        return True
    return not _keeps_running(snapshot, options) and not _is_unreachable(snapshot)


def _keeps_running(snapshot: RunSnapshot, options: RunOptions) -> bool:
    """Without `options.wait`, the process stays only while the scheduler's next start would be too late."""
    if options.wait:
        return True
    if snapshot.is_canceled:
        return False
    if snapshot.is_cancel_in_progress and snapshot.now < snapshot.started_at + CANCEL_SECONDS:
        return True
    return snapshot.is_due_ahead and snapshot.next_start_at > snapshot.next_switch_at


def _is_unreachable(snapshot: RunSnapshot) -> bool:
    """An error is reported quickly if nothing is in flight or due, and always if the URL has never responded."""
    failures = snapshot.failures
    if not failures.error or snapshot.active_batches or failures.has_response_in_run:
        return False
    return not (snapshot.deadline.publication_due_at and (failures.has_response_in_job or failures.error.answered))


def _is_outage_persistent(snapshot: RunSnapshot) -> bool:
    failures = snapshot.failures
    is_long = (
        failures.outage_cycle_count >= _MAX_QUICK_FAILURES and failures.outage_seconds > _PERSISTENT_OUTAGE_SECONDS
    )
    return is_long and not snapshot.is_due_ahead


def _select_abort(snapshot: RunSnapshot) -> AbortRun | None:
    failures = snapshot.failures
    if failures.consecutive_interruption_count >= _MAX_QUICK_FAILURES and not snapshot.is_due_ahead:
        advice = "Run again later, or in batches, which cannot be cut off."
        return _abort(snapshot, f"Each may have been billed, so the run stops here. {advice}")
    if _is_unreachable(snapshot) and failures.consecutive_count >= _MAX_QUICK_FAILURES:
        return _abort(snapshot, _RETRY_ADVICE)
    if snapshot.is_due_ahead:  # real time may still meet it
        return None
    if failures.consecutive_count >= _MAX_FAILURES_WITH_BATCHES:
        return _abort(snapshot, _RETRY_ADVICE)
    if failures.failed_create_count >= _MAX_FAILED_CREATES:
        return AbortRun(f"The service failed to create {_MAX_FAILED_CREATES} batches. {_RETRY_ADVICE}")
    return None


def _abort(snapshot: RunSnapshot, advice: str) -> AbortRun:
    return AbortRun(f"{str(snapshot.failures.error).rstrip('.')}. {advice}")


def _get_next_poll_time(snapshot: RunSnapshot, options: RunOptions) -> float:
    delay = options.poll
    if _is_unreachable(snapshot):
        delay = min(delay, _UNREACHABLE_POLL_SECONDS)
    if snapshot.is_cancel_in_progress:
        delay = min(delay, _CANCELING_POLL_SECONDS)
    poll_count = _POLLS_AFTER_INTERRUPTIONS[min(snapshot.failures.consecutive_interruption_count, _MAX_QUICK_FAILURES)]
    delay = poll_count * options.poll or delay
    wake_times = (snapshot.next_switch_at, (snapshot.deadline.publication_due_at or 0.0) - PUBLISH_LEAD_SECONDS)
    return min([snapshot.now + delay, *[timestamp for timestamp in wake_times if timestamp > snapshot.now]])
