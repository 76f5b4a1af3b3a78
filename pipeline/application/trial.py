"""Sends a few subjects in real time before a large spend, to detect a broken job while that is cheap."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.application.task_planner import TaskPlanner
from pipeline.dispatch.budget import FIRST_READ_STAGES
from pipeline.dispatch.dispatcher import Dispatcher
from pipeline.domain import events
from pipeline.domain.attempts import Attempt, PlannedTask
from pipeline.domain.documents import Subject
from pipeline.domain.ids import digest
from pipeline.domain.questions import NOT_STATED
from pipeline.domain.tasks import Outcome
from pipeline.domain.values import parse_answer
from pipeline.errors import CitebatchError
from pipeline.ledger import Ledger
from pipeline.ledger.run_state import TrialState

THRESHOLD_USD = 1.0
_SUBJECT_COUNT = 3
_MIN_CHARACTERS = 2_000  # a shorter subject may have nothing to cite
_MAX_FAILED_TRIALS = 3
_MAX_SUBMISSIONS = 2  # the second retries what was overloaded, cut off or too long


class TrialFailedError(CitebatchError):
    reason = "trial_failed"


def is_proven(planner: TaskPlanner) -> bool:
    return _get_cache_keys(planner) <= set(planner.ledger.run_state.proven_cache_keys)


def reset_trial_failure_count(ledger: Ledger) -> None:
    if trial := ledger.run_state.trial:
        ledger.run_state.trial = replace(trial, failed=0)


def run_trial(planner: TaskPlanner, dispatcher: Dispatcher) -> None:
    if not planner.engine.capabilities.is_billed or is_proven(planner):
        return
    ledger, state = planner.ledger, planner.ledger.run_state
    signature = digest(sorted(_get_cache_keys(planner)), planner.job.effort)
    trial = stored if (stored := state.trial) and stored.signature == signature else TrialState(signature=signature)
    if trial.failed >= _MAX_FAILED_TRIALS:
        raise TrialFailedError(f"{trial.error} It has failed {trial.failed} times; --retry-failed tries it again.")
    if not trial.subjects:
        if not (names := _select_subjects(planner, trial.odd)):
            return
        state.trial = trial = replace(trial, subjects=names, after=ledger.attempts.get_last_sequence())

    subjects = [ledger.subjects.get(name) for name in trial.subjects]
    _send_first_reads(planner, dispatcher, subjects, trial)
    faults = {subject.name: fault for subject in subjects if (fault := _find_fault(planner, subject, trial))}
    if len(faults) > 1:  # a single fault is attributed to that document
        causes = " ".join(f"{name}: {fault.rstrip('.')}." for name, fault in faults.items())
        error = f"The trial failed, so the rest was not sent. {causes} Check the model, questions and instructions."
        with ledger.transaction():
            for subject in filter(lambda subject: subject.name in faults, subjects):
                ledger.attempts.supersede([attempt.custom_id for attempt in _load_attempts(planner, subject, trial)])
            state.trial = replace(trial, subjects=(), failed=trial.failed + 1, odd=[*trial.odd, *faults], error=error)
        raise TrialFailedError(error)
    with ledger.transaction():
        state.trial = None
        if any(_has_response(planner, subject, trial) for subject in subjects if subject.name not in faults):
            state.proven_cache_keys = sorted({*_get_cache_keys(planner), *state.proven_cache_keys})
        else:
            # Real time has rate limits and a price that batches do not, so this is no reason to stop.
            events.log_warning("trial_undecided", "The trial got no reply to judge by, so the job goes on without it.")


def _get_cache_keys(planner: TaskPlanner) -> set[str]:
    return set(planner.config.first_reader.answer_keys.values())


def _select_subjects(planner: TaskPlanner, failed_names: Sequence[str]) -> list[str]:
    """Return short subjects with outstanding first reads, if the job's estimate exceeds `THRESHOLD_USD`.

    Those in `failed_names` come last, so that two unusual documents cannot block a job permanently.
    """
    job, context = planner.job, planner.dispatch_context
    names_by_key: dict[str, str] = {}
    estimate_usd = 0.0
    # Each stage counts at the size of the first read, so a job near the threshold has a trial.
    models = [job.model, *[job.check_model] * (job.second_read + job.check)]
    for name in planner.ledger.subjects.iterate_trial_candidates(planner.sample_only, failed_names, _MIN_CHARACTERS):
        subject = planner.ledger.subjects.get(name)
        if subject.key in names_by_key:
            continue
        for planned in _plan_first_reads(planner, subject):
            names_by_key[subject.key] = name
            usage = planner.engine.codec.encode_request(planned.task).expected_usage
            estimate_usd += sum(context.price_usage(model, usage) for model in models)
        if estimate_usd > THRESHOLD_USD and len(names_by_key) > _SUBJECT_COUNT:
            return list(names_by_key.values())[:_SUBJECT_COUNT]
    return []


def _send_first_reads(
    planner: TaskPlanner, dispatcher: Dispatcher, subjects: Sequence[Subject], trial: TrialState
) -> None:
    count = events.format_count(len(subjects), "subject")
    events.log_event("trial", f"Trying {count} in real time first; their answers are kept.")
    for _ in range(_MAX_SUBMISSIONS):
        with dispatcher.open_submission() as submission:
            for subject in subjects:
                if not _has_response(planner, subject, trial):
                    for planned in _plan_first_reads(planner, subject):
                        submission.send(planned, real_time=True)


def _plan_first_reads(planner: TaskPlanner, subject: Subject) -> list[PlannedTask]:
    return [planned for planned in planner.plan_tasks(subject) if planned.task.stage in FIRST_READ_STAGES]


def _load_attempts(planner: TaskPlanner, subject: Subject, trial: TrialState) -> list[Attempt]:
    return planner.ledger.attempts.history(subject.key, planner.job.engine, after=trial.after)


def _has_response(planner: TaskPlanner, subject: Subject, trial: TrialState) -> bool:
    return any(attempt.outcome is Outcome.SUCCEEDED for attempt in _load_attempts(planner, subject, trial))


def _find_fault(planner: TaskPlanner, subject: Subject, trial: TrialState) -> str | None:
    attempts = [attempt for attempt in _load_attempts(planner, subject, trial) if attempt.stage in FIRST_READ_STAGES]
    responses = planner.assessor.analyse(subject, attempts).asker.responses
    questions = {question.id: question for question in planner.job.questions}
    for ask in responses.asks:
        attempt = ask.attempt
        has_fallback = planner.config.get_fallback_model(attempt.stage) not in (None, attempt.model)
        is_invalid = attempt.outcome is Outcome.INVALID and not ask.spec.has_images  # which is retried without them
        if is_invalid or (attempt.outcome is Outcome.REFUSED and not has_fallback):
            return f"the request was refused ({attempt.message})"
        sections = responses.get_sections(ask)
        if attempt.outcome is Outcome.SUCCEEDED and not sections:
            return "the reply was not in the form asked for, with a heading and an `Answer:` line"
        stated = [
            section
            for question_id, section in sections.items()
            if question_id in questions and parse_answer(questions[question_id], section.answer).text != NOT_STATED
        ]
        if sum(not any(claim.cites for claim in section.claims) for section in stated) * 2 > len(stated):
            return "its stated answers came without citations"
    return None
