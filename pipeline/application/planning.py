"""The `plan` use case: what a run would ask, cost and take. It reads the documents, and sends no request."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pipeline.analysis.stages import StagePlan
from pipeline.application import trial
from pipeline.application.cascade_estimation import CascadeEstimate
from pipeline.application.estimation import CostEstimate
from pipeline.application.ingestion import list_documents, needs_acceptance
from pipeline.application.job_lock import open_ledger_unlocked
from pipeline.application.ledger_guards import describe_orphaned_state
from pipeline.application.schedule import CANCEL_SECONDS, resolve_due_time
from pipeline.application.subject_staging import SubjectStager
from pipeline.application.task_planner import TaskPlanner
from pipeline.dispatch.budget import RemainingBudget
from pipeline.domain.clock import Clock
from pipeline.domain.documents import Document, Subject
from pipeline.domain.job import Job
from pipeline.workers import open_workers

if TYPE_CHECKING:
    import pandas as pd

_MAX_LISTED = 1_000


def plan_job(job: Job, clock: Clock, frame: pd.DataFrame | None = None) -> dict[str, Any]:
    listing = list_documents(job, frame)
    orphaned_state = describe_orphaned_state(job, listing.files)
    with open_ledger_unlocked(job, create=True) as ledger:
        with open_workers(job.cluster) as workers:
            stager = SubjectStager(job, listing, ledger, workers, use_newer_readings=True)
        planner = TaskPlanner(job, ledger, clock, uses_routes=False)
        planner.dispatch_context.calibrate_engine()
        estimate, seen_keys, metadata_change_count = CostEstimate(planner), set(), 0
        cascade = CascadeEstimate(planner) if planner.config.is_calibrated else None
        incomplete: dict[str, Document] = {}
        for subject in stager.staging.iterate_subjects():
            incomplete |= {document.name: document for document in subject.documents if document.reading.gaps}
            if subject.key not in seen_keys and (tasks := planner.plan_tasks(subject)):
                estimate.add_subject(subject, tasks)
                if cascade:
                    cascade.add_subject(subject, tasks)
                metadata_change_count += _differs_only_in_metadata(subject, ledger.subjects.get(subject.name))
                seen_keys.add(subject.key)
        subject_count, removed_names = stager.staging.count_subjects(), stager.staging.list_removed_names()
        estimate.add_summary(subject_count)
        capabilities, now = planner.engine.capabilities, clock.now()
        wave_count, day_count = estimate.count_waves(RemainingBudget(job, ledger, now).remaining_usd)
        rounds = StagePlan(job).list_rounds() if capabilities.is_billed and estimate.request_count else []
        batch_seconds = capabilities.batch_limits.expiry_seconds if capabilities.batch_limits else 0.0
        return {
            "job": job.name,
            "engine": job.engine,
            "provider": job.provider,
            "uses_batches": capabilities.supports_batches,
            "orphaned_state": orphaned_state if capabilities.is_billed else None,
            "subjects": subject_count,
            "documents": stager.document_count,
            "questions": len(job.questions),
            "findings": subject_count * len(job.questions),
            "carried_columns": _list_carried_columns(job, stager.table_columns),
            "removed_subjects": len(removed_names),
            "removed_subject_names": removed_names[:_MAX_LISTED],
            "empty_subjects": list(listing.empty_subject_names)[:_MAX_LISTED],
            "unreadable_count": len(incomplete),
            "unreadable": [_describe_gaps(document) for document in list(incomplete.values())[:_MAX_LISTED]],
            "subjects_with_new_readings": stager.outdated_subject_count,
            "needs_accept_new_readings": capabilities.is_billed and needs_acceptance(stager),
            "subjects_with_new_metadata": metadata_change_count if ledger.attempts.has_billable_attempts() else 0,
            "subjects_to_ask": estimate.subject_count,
            "findings_to_ask": estimate.question_counts.total(),
            "to_ask_by_question": dict(estimate.question_counts),
            "requests": estimate.request_count,
            "requests_in_flight": ledger.attempts.count_in_flight(),
            "page_images": estimate.page_image_count,
            "input_tokens": estimate.input_tokens,
            "output_tokens": estimate.output_tokens,
            "thinking_tokens": estimate.thinking_tokens,
            "cost_usd": estimate.cost_usd,
            "screen_cost_usd": cascade.estimate_cost(estimate, subject_count) if cascade else None,
            "worst_case_usd": estimate.worst_case_usd,
            "real_time_cost_usd": estimate.real_time_usd,
            "trial": estimate.cost_usd > trial.THRESHOLD_USD and not trial.is_proven(planner),
            "daily_budget_usd": job.daily_budget_usd,
            "waves": wave_count,
            "days": day_count,
            "rounds": len(rounds),
            "stages": rounds,
            "sla": _describe_sla(job, estimate, batch_seconds, now) if capabilities.is_billed else None,
        }


def _differs_only_in_metadata(subject: Subject, stored: Subject) -> bool:
    """The model receives each document's `date` and `type`, so a change to either asks the subject again."""
    new_ids, stored_ids = ({document.reading.id for document in one.readable} for one in (subject, stored))
    return new_ids == stored_ids and subject.key != stored.key


def _list_carried_columns(job: Job, table_columns: Sequence[str]) -> dict[str, list[str]]:
    return {
        "questions": list(dict.fromkeys(column for question in job.questions for column in question.extra)),
        "metadata": list(dict.fromkeys(column for entry in job.metadata.values() for column in entry.extra)),
        "documents": list(table_columns),
    }


def _describe_gaps(document: Document) -> dict[str, str]:
    detail = " ".join(gap.detail for gap in document.reading.gaps)
    return {"document": document.name, "status": document.reading.status, "detail": detail}


def _describe_sla(job: Job, estimate: CostEstimate, batch_seconds: float, now: float) -> dict[str, Any] | None:
    if job.due is None:
        return None
    due_at = resolve_due_time(job.due, now, job.timezone)
    size = (estimate.subject_count, estimate.character_count, estimate.question_counts.total())
    wait_seconds = job.every.total_seconds() if job.every else 0.0
    real_time_seconds = StagePlan(job).estimate_real_time_seconds(*size)
    repair_seconds = CANCEL_SECONDS + StagePlan(job).estimate_real_time_seconds(*size, first_read=False)
    needed_seconds = wait_seconds + (batch_seconds + repair_seconds if batch_seconds else real_time_seconds)
    switch_at = max(due_at - CANCEL_SECONDS - real_time_seconds, now) if batch_seconds else now
    return {
        "due": datetime.fromtimestamp(due_at, job.timezone).isoformat(timespec="seconds"),
        "switch_at": datetime.fromtimestamp(switch_at, job.timezone).isoformat(timespec="seconds"),
        "available_hours": (due_at - now) / 3600,
        "wait_hours": wait_seconds / 3600,
        "batch_hours": batch_seconds / 3600,
        "repair_hours": repair_seconds / 3600,
        "needed_hours": needed_seconds / 3600,
        "fits": needed_seconds <= due_at - now,
        "fallback_hours": (CANCEL_SECONDS + real_time_seconds) / 3600,
        "fallback_fits": real_time_seconds <= due_at - now,
    }
