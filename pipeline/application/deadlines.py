"""Keeps the due times of a job's unfinished work in the ledger."""

import math
from datetime import datetime

from pipeline.application.run_snapshot import DeadlineSnapshot
from pipeline.application.schedule import compute_switches, resolve_due_time
from pipeline.application.task_planner import TaskPlanner
from pipeline.domain import events
from pipeline.ledger.subjects import Cohort
from pipeline.publish.location import read_manifest


class DeadlineTracker:
    def __init__(self, planner: TaskPlanner) -> None:
        self._planner = planner
        self._job = planner.job
        self._ledger = planner.ledger
        self._state = planner.ledger.run_state

    def assign_due_times(self, now: float) -> None:
        """A subject gets its due time when it first has work; only a changed `due` moves it."""
        job, ledger, state = self._job, self._ledger, self._state
        due_setting = None if job.due is None else str(job.due)
        if due_setting != state.due_setting:
            with ledger.transaction():
                ledger.subjects.clear_due_times()
                state.due_setting, state.publication_due_at = due_setting, None
                state.real_time_until = state.abandoned_until = 0.0
        if self._is_met_by_latest():
            state.publication_due_at = None
        if job.due is None:
            return
        due_at = resolve_due_time(job.due, now, job.timezone)
        if ledger.subjects.assign_due_time(due_at, self._planner.sample_only) and due_at <= now:
            state.abandoned_until = due_at
            message = f"`due` ({job.due}) is in the past, so new work is late already, and uses batches."
            events.log_warning("due_past", message)

    def load_snapshot(self, now: float) -> DeadlineSnapshot:
        job, planner, due_at = self._job, self._planner, self._state.publication_due_at
        if job.due is None:
            return DeadlineSnapshot()
        cohorts = self._ledger.subjects.list_cohorts(len(job.questions), planner.sample_only)
        open_due_times = (due_at,) if planner.is_summary_open and due_at else tuple(c.due_at for c in cohorts)
        if not cohorts and job.summary and due_at:
            cohorts = [Cohort(due_at, subject_count=1, character_count=0, pending_finding_count=0)]
        switches = compute_switches(job, cohorts) if planner.engine.capabilities.supports_batches else ()
        # A due time that the budget put out of reach can still be met if the budget is raised before then.
        abandoned_until = min(self._state.abandoned_until, now)
        return DeadlineSnapshot(
            is_set=True,
            publication_due_at=due_at,
            open_due_times=open_due_times,
            switches=tuple(switch for switch in switches if switch.due_at > abandoned_until),
            real_time_until=self._state.real_time_until,
            abandoned_until=abandoned_until,
        )

    def record_open_work(self, deadline: DeadlineSnapshot, *, is_held_by_budget: bool) -> None:
        if due_times := deadline.open_due_times:
            self._state.publication_due_at = min(due_times[0], deadline.publication_due_at or math.inf)
            if is_held_by_budget:
                self._state.abandoned_until = max(due_times[-1], self._state.abandoned_until)

    def record_publication(self, deadline: DeadlineSnapshot) -> None:
        self._state.publication_due_at = next(iter(deadline.open_due_times), None)

    def _is_met_by_latest(self) -> bool:
        """A process can be killed between publishing and `record_publication`."""
        due_at = self._state.publication_due_at
        if due_at is None or self._ledger.attempts.count_in_flight():
            return False
        latest = read_manifest(self._job.output)
        if not (latest and latest["finished"] and latest["due"]):
            return False
        return datetime.fromisoformat(latest["due"]).timestamp() == int(due_at)
