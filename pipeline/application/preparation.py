"""The checks and ledger updates that precede a run's first request."""

from pipeline.application.forgetting import complete_erasure
from pipeline.application.ledger_guards import record_job_file, switch_provider, verify_output_owner
from pipeline.application.publishing_history import validate_baseline
from pipeline.application.run_options import RunOptions
from pipeline.application.task_planner import TaskPlanner
from pipeline.application.trial import reset_trial_failure_count
from pipeline.dispatch.collector import Collector
from pipeline.dispatch.context import DispatchContext
from pipeline.domain import events
from pipeline.domain.clock import Clock
from pipeline.domain.engine import Engine
from pipeline.domain.job import Job
from pipeline.ledger import Ledger
from pipeline.publish.stores import open_store


def prepare_run(job: Job, ledger: Ledger, engine: Engine, options: RunOptions, clock: Clock) -> None:
    """Report configuration errors before the documents are read, which can take hours."""
    state = ledger.run_state
    verify_output_owner(job, ledger, new_ledger=options.new_ledger)
    validate_baseline(job, ledger, options.tag)
    complete_erasure(job, ledger)
    is_first_run = not ledger.attempts.get_last_sequence()
    if is_first_run:
        with open_store(job.output, job.state) as store:
            store.try_writing()
    if engine.capabilities.is_billed:
        switch_provider(job, ledger)
        if is_first_run or options.refresh or options.refresh_question_ids:
            engine.verify_models(batch=not options.now)
    state.is_cancel_requested = False
    record_job_file(job, ledger)
    if options.retry_failed:
        with ledger.transaction():
            Collector(DispatchContext(job=job, ledger=ledger, engine=engine, clock=clock)).abandon_missing_batches()
            ledger.attempts.reset_retry_counts()
            ledger.readings.invalidate_incomplete_results()
            ledger.subjects.invalidate_inputs()
            reset_trial_failure_count(ledger)
    # The same command resumes a run, so a repeated flag must not discard what the refresh has bought so far.
    if options.refresh and state.refreshing_engine == job.engine:
        events.log_event("refresh_resumed", "The last --refresh has not finished, so this run resumes it.")
    elif options.refresh:
        with ledger.transaction():
            state.refreshing_engine = job.engine
            state.cascade = None  # its sample is superseded with the other answers
            ledger.attempts.supersede_all(job.engine)
            ledger.readings.invalidate_all()
            ledger.subjects.invalidate_inputs()


def refresh_questions(planner: TaskPlanner, question_ids: tuple[str, ...]) -> None:
    ledger, state, engine_name = planner.ledger, planner.ledger.run_state, planner.job.engine
    readers = (planner.config.full_reader, planner.config.screen_reader, planner.config.second_reader)
    for question_id in dict.fromkeys(question_ids):
        if question_id in state.refreshing_questions.get(engine_name, ()):
            message = f"The last --refresh-question {question_id} has not finished, so this run resumes it."
            events.log_event("refresh_resumed", message)
            continue
        cache_keys = [reader.answer_keys[question_id] for reader in readers if reader]
        with ledger.transaction():
            ledger.attempts.supersede_question(engine_name, question_id, cache_keys)
            unfinished_ids = [*state.refreshing_questions.get(engine_name, ()), question_id]
            state.refreshing_questions = {**state.refreshing_questions, engine_name: unfinished_ids}
