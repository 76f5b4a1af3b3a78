"""The `run` use case. A first run, a resumed run and tomorrow's run execute the same loop."""

from typing import TYPE_CHECKING

from pipeline.application import run_policy as policy
from pipeline.application.engine_factory import build_engine
from pipeline.application.ingestion import ingest_documents, list_documents
from pipeline.application.job_lock import acquire_job_lock
from pipeline.application.ledger_guards import OrphanedStateError, describe_orphaned_state
from pipeline.application.preparation import prepare_run, refresh_questions
from pipeline.application.republishing import publish_pending_reviews
from pipeline.application.result import RunResult, build_result
from pipeline.application.review_sync import import_pending_reviews, synchronize_reviews
from pipeline.application.run_context import RunContext
from pipeline.application.run_options import RunOptions, validate_options
from pipeline.application.task_planner import TaskPlanner
from pipeline.domain.clock import Clock
from pipeline.domain.engine_errors import ServiceUnavailableError
from pipeline.domain.job import Job
from pipeline.workers import open_workers

if TYPE_CHECKING:
    import pandas as pd


def run_job(job: Job, options: RunOptions, clock: Clock, frame: pd.DataFrame | None = None) -> RunResult:
    """`frame`, if given, is read in place of the job's document table."""
    started_at = clock.now()
    validate_options(job, options)
    listing = list_documents(job, frame)
    capabilities = build_engine(job, None, clock).capabilities
    if capabilities.is_billed and not options.new_ledger and (message := describe_orphaned_state(job, listing.files)):
        raise OrphanedStateError(message)
    with acquire_job_lock(job) as ledger, open_workers(job.cluster) as workers:
        engine = build_engine(job, None if capabilities.learns_from_reviews else ledger, clock)
        prepare_run(job, ledger, engine, options, clock)
        import_pending_reviews(job, ledger)
        ingest_documents(job, listing, ledger, workers, options, is_billed=capabilities.is_billed)
        del listing
        synchronize_reviews(job, ledger)
        if not (uses_workers := job.cluster and capabilities.runs_on_workers):
            workers.close()  # they would hold their memory while the run waits
        if capabilities.learns_from_reviews:  # its model names depend on the reviews that were just imported
            engine = build_engine(job, ledger, clock)
        planner = TaskPlanner(job, ledger, clock, sample_size=options.sample, engine=engine)
        planner.synchronize_ledger()
        refresh_questions(planner, options.refresh_question_ids)
        planner.assessor.update_calibration_sample()
        result = execute_run_loop(RunContext(planner, options, started_at, workers if uses_workers else None))
    publish_pending_reviews(job, clock)  # those recorded after the last snapshot, while the lock was still held
    return result


def execute_run_loop(context: RunContext) -> RunResult:
    while True:
        snapshot = context.load_snapshot()
        match policy.select_next_action(snapshot, context.options):
            case policy.CollectResults():
                context.collect_results()
            case policy.SwitchToRealTime(until):
                context.switch_to_real_time(until)
            case policy.CancelBatches(batches):
                context.cancel_batches(batches)
            case policy.UpdateFindings():
                context.update_findings()
            case policy.SubmitTasks(real_time_window, stop_at):
                context.submit_tasks(real_time_window, stop_at)
            case policy.PublishChanges(is_final, is_late):
                context.publish_changes(snapshot, is_final=is_final, is_late=is_late)
            case policy.WaitUntil(timestamp):
                context.wait_until(snapshot, timestamp)
            case policy.AbortRun(message):
                raise ServiceUnavailableError(message)
            case policy.StopRun(is_waiting):
                return build_result(context.planner, snapshot, context.manifest, is_waiting=is_waiting)
