"""The `cancel` use case: stops a job's batches, and keeps what they finished."""

from dataclasses import replace
from typing import Any, NamedTuple, cast

from pipeline.application.engine_factory import build_engine
from pipeline.application.job_lock import acquire_job_lock, open_ledger_unlocked
from pipeline.application.ledger_guards import verify_output_owner
from pipeline.application.result import RunResult
from pipeline.application.run_context import RunContext
from pipeline.application.run_options import RunOptions
from pipeline.application.running import execute_run_loop
from pipeline.application.task_planner import TaskPlanner
from pipeline.dispatch.context import DispatchContext
from pipeline.dispatch.dispatcher import cancel_batch
from pipeline.domain.clock import Clock
from pipeline.domain.job import Job
from pipeline.errors import JobLockedError
from pipeline.ledger import Ledger
from pipeline.ledger.batches import Phase


class Cancellation(NamedTuple):
    batches: int
    result: RunResult | None  # None if there was nothing to stop, or a running process collects
    by_running_process: bool = False


def cancel_job(job: Job, clock: Clock, *, wait: bool, poll_seconds: float) -> Cancellation:
    try:
        with acquire_job_lock(job) as ledger:
            if not (batches := ledger.batches.list_active()):
                verify_output_owner(job, ledger)  # a lost ledger may have had some
                return Cancellation(0, None)
            planner = TaskPlanner(_select_batch_provider(job, ledger), ledger, clock)
            planner.synchronize_ledger()
            context = RunContext(planner, RunOptions(wait=wait, poll=poll_seconds), clock.now(), cancel=True)
            return Cancellation(len(batches), execute_run_loop(context))
    except JobLockedError:
        with open_ledger_unlocked(job) as ledger:
            # Set first, or the running process would send the canceled requests again.
            ledger.run_state.is_cancel_requested = True
            job, batches = _select_batch_provider(job, ledger), ledger.batches.list_in_phase(Phase.RUNNING)
            dispatch = DispatchContext(job=job, ledger=ledger, engine=build_engine(job, ledger, clock), clock=clock)
            for batch in batches:
                cancel_batch(dispatch, batch)
        return Cancellation(len(batches), None, by_running_process=True)


def _select_batch_provider(job: Job, ledger: Ledger) -> Job:
    """The job file may name another engine or provider than the one that has the batches."""
    return replace(job, engine="claude", provider=cast(Any, ledger.run_state.provider))
