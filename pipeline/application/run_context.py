"""The I/O of one invocation: loads the snapshot for the run policy, and performs the actions that it selects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from pipeline.application.deadlines import DeadlineTracker
from pipeline.application.run_options import RunOptions
from pipeline.application.run_snapshot import CancelCandidate, RealTimeWindow, RunPhase, RunSnapshot, SubmissionResult
from pipeline.application.schedule import get_next_start
from pipeline.application.service_failures import CallsInterruptedError, ServiceFailureTracker
from pipeline.application.task_planner import TaskPlanner
from pipeline.application.trial import run_trial
from pipeline.dispatch.budget import RemainingBudget, get_day_start
from pipeline.dispatch.dispatcher import Dispatcher
from pipeline.domain import events
from pipeline.domain.attempts import Batch, PlannedTask
from pipeline.domain.engine_errors import ServiceUnavailableError
from pipeline.domain.manifest import Manifest
from pipeline.domain.tasks import Usage
from pipeline.ledger.subjects import State
from pipeline.publish.location import read_manifest
from pipeline.workers import Workers


class RunContext:
    def __init__(
        self,
        planner: TaskPlanner,
        options: RunOptions,
        started_at: float,
        workers: Workers | None = None,
        *,
        cancel: bool = False,
    ) -> None:
        self.planner, self.options = planner, options
        self.job, self.ledger, self.clock = planner.job, planner.ledger, planner.clock
        self.manifest: Manifest | None = None
        self._dispatcher = Dispatcher(planner.dispatch_context, options.poll, workers)
        self._deadlines = DeadlineTracker(planner)
        self._failures = ServiceFailureTracker(self.ledger, self.clock)
        self._phase = RunPhase.STARTED
        self._submission = SubmissionResult()
        self._started_at = self._uninterrupted_since = self._polled_at = started_at
        self._is_trial_done = self._is_only_summary_unpublished = self._is_late = False
        self._cancel = cancel
        if not cancel:
            self._deadlines.assign_due_times(started_at)

    def load_snapshot(self) -> RunSnapshot:
        ledger, now, states = self.ledger, self.clock.now(), self.planner.count_states()
        batches, deadline = self._dispatcher.list_active_batches(), self._deadlines.load_snapshot(now)
        snapshot = RunSnapshot(
            phase=self._phase,
            now=now,
            started_at=self._started_at,
            next_start_at=get_next_start(self.job, self._started_at, now),
            subject_count=states.total(),
            done_subject_count=states[State.DONE],
            stale_subject_count=states[State.STALE],
            is_summary_open=self.planner.is_summary_open,
            is_calibrating=self.planner.assessor.is_calibrating,
            is_canceled=self._is_canceled(),
            active_batches=tuple(batches),
            has_unpolled_batch=any(batch.sent_at >= self._polled_at for batch in batches),
            deadline=deadline,
            failures=self._failures.load_snapshot(self._dispatcher.failed_create_count),
            submission=self._submission,
            uninterrupted_since=self._uninterrupted_since,
            unpublished_response_count=abs(ledger.attempts.count_settled() - ledger.run_state.published_response_count),
            has_unpublished_reviews=ledger.reviews.revision() != ledger.run_state.published_review_revision,
            is_only_summary_unpublished=self._is_only_summary_unpublished,
            is_late=self._is_late,
        )
        may_cancel = self.options.now or deadline.real_time_until > deadline.abandoned_until
        if self._phase is RunPhase.COLLECTED and batches and may_cancel:  # these queries scan every pending attempt
            budget = RemainingBudget(self.job, ledger, now)
            candidates = tuple(self._load_cancel_candidates(batches, budget.day_start))
            return replace(snapshot, cancel_candidates=candidates, remaining_budget_usd=budget.remaining_usd)
        return snapshot

    def collect_results(self) -> None:
        self._polled_at = self.clock.now()
        self._failures.error = self._dispatcher.collect_results()
        self.planner.invalidate_reviewed_subjects()
        self._submission, self._phase = SubmissionResult(), RunPhase.COLLECTED

    def switch_to_real_time(self, until: float) -> None:
        self.ledger.run_state.real_time_until = until
        events.log_warning("switch", "The due time is near: the rest goes in real time, without the batch discount.")

    def cancel_batches(self, batches: Sequence[Batch]) -> None:
        self._failures.error = self._dispatcher.cancel_batches(batches) or self._failures.error

    def update_findings(self) -> None:
        self.planner.update_findings()
        self._end_submission()

    def submit_tasks(self, window: RealTimeWindow, stop_at: float) -> None:
        last_sequence = self.ledger.attempts.get_last_sequence()
        try:
            self._run_trial_once()
            self._submission = self._submit(window, stop_at)
        except ServiceUnavailableError as error:
            self._failures.error = error
        if cause := self.ledger.attempts.find_interruption_cause(last_sequence):
            self._failures.error = CallsInterruptedError(f"Real-time calls are being cut off: {cause}", answered=True)
        if self._failures.error or self._submission.stopped_for_due_time:
            self.planner.update_findings()
        self._end_submission()

    def publish_changes(self, snapshot: RunSnapshot, *, is_final: bool, is_late: bool) -> None:
        state, due_at = self.ledger.run_state, snapshot.deadline.publication_due_at
        is_complete = snapshot.is_finished and not self.planner.sample_only
        previous = read_manifest(self.job.output) if is_complete else None
        status = replace(
            self.planner.build_publication_status(is_finished=snapshot.is_finished, is_final=is_final),
            held_by_budget=snapshot.is_held_by_budget,
            due=datetime.fromtimestamp(due_at, UTC) if due_at else None,
            late=is_late,
            tag=self.options.tag if is_complete else None,
            is_review_only=not is_final and not snapshot.unpublished_response_count,
        )
        self.manifest = manifest = self.planner.publish(status)
        self._is_late, self._is_only_summary_unpublished = is_late, snapshot.is_summary_open
        with self.ledger.transaction():
            state.published_response_count = self.ledger.attempts.count_settled()
            if is_final:
                self._deadlines.record_publication(snapshot.deadline)
            if is_complete:
                if state.refreshing_engine == self.job.engine:
                    state.refreshing_engine = None
                state.refreshing_questions = {**state.refreshing_questions, self.job.engine: []}
                if self.job.compare_to or not previous or previous["run_id"] != manifest["run_id"]:
                    state.unreported_failure_count = manifest.get("new_failures") or state.unreported_failure_count
        self._phase = RunPhase.PUBLISHED

    def wait_until(self, snapshot: RunSnapshot, timestamp: float) -> None:
        events.log_progress("Waiting for the service", snapshot.done_subject_count, snapshot.subject_count)
        self.clock.sleep(max(timestamp - self.clock.now(), 0.0))
        self._phase = RunPhase.STARTED

    def _submit(self, window: RealTimeWindow, stop_at: float) -> SubmissionResult:
        planner, clock, attempts = self.planner, self.clock, self.ledger.attempts
        settled_count, has_stopped = attempts.count_settled(), False

        def should_stop() -> bool:
            nonlocal has_stopped
            has_stopped |= clock.now() >= stop_at
            return has_stopped or self._is_canceled()

        with self._dispatcher.open_submission() as submission:

            def send(planned: PlannedTask, due_at: float | None) -> bool:
                return not should_stop() and submission.send(planned, real_time=window.covers(due_at))

            budget, due_at = submission.budget, self.ledger.run_state.publication_due_at
            planner.assessor.advance_calibration(lambda planned: send(planned, due_at))
            sent_keys = planner.advance(send, lambda: budget.is_exhausted or should_stop())
        if has_stopped:
            self._uninterrupted_since = clock.now()
        if sent_keys:
            self.ledger.subjects.mark_waiting(sent_keys)
        has_summary_response = planner.is_summary_open and attempts.count_settled() > settled_count
        has_new_budget = budget.has_refused and get_day_start(self.job, clock.now()) != budget.day_start
        return SubmissionResult(
            has_more_work=has_stopped or self._is_canceled() or has_summary_response or has_new_budget,
            stopped_for_due_time=has_stopped,
            was_budget_refused=budget.has_refused,
            unaffordable_usd=budget.unaffordable_usd,
        )

    def _run_trial_once(self) -> None:
        if not self._is_trial_done:
            settled_count = self.ledger.attempts.count_settled()
            run_trial(self.planner, self._dispatcher)
            self._is_trial_done = True
            # The trial's few responses do not justify an interim publication.
            self.ledger.run_state.published_response_count += self.ledger.attempts.count_settled() - settled_count

    def _end_submission(self) -> None:
        self._phase = RunPhase.SUBMITTED
        self._failures.end_cycle()
        snapshot = self.load_snapshot()
        self._deadlines.record_open_work(snapshot.deadline, is_held_by_budget=snapshot.is_held_by_budget)

    def _is_canceled(self) -> bool:
        return self._cancel or self.ledger.run_state.is_cancel_requested

    def _load_cancel_candidates(self, batches: Sequence[Batch], day_start: float) -> Iterator[CancelCandidate]:
        price_usage, usage = self.planner.dispatch_context.price_usage, Usage(input_tokens=1, output_tokens=1)
        batch_usd, real_time_usd = (price_usage(self.job.model, usage, batch=batch) for batch in (True, False))
        price_ratio = real_time_usd / batch_usd if batch_usd else 1.0
        for batch in filter(lambda batch: batch.batch_id, batches):
            expected_usd, reserved_usd = self.ledger.attempts.sum_batch_usd(batch.nonce)
            due_times = self.ledger.batches.list_due_times(batch.nonce) or [self.ledger.run_state.publication_due_at]
            yield CancelCandidate(
                batch=batch,
                due_times=tuple(due_times),
                released_usd=reserved_usd if batch.sent_at >= day_start else 0.0,
                real_time_usd=price_ratio * expected_usd,
                max_request_usd=price_ratio * reserved_usd / batch.size,
            )
