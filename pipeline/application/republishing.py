"""Publishes the ledger again after a review, without sending a request."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, cast

from pipeline.application.engine_factory import build_engine
from pipeline.application.job_lock import acquire_job_lock, open_ledger_unlocked
from pipeline.application.ledger_guards import verify_output_owner
from pipeline.application.review_sync import synchronize_reviews
from pipeline.application.task_planner import TaskPlanner
from pipeline.domain.clock import Clock, SystemClock
from pipeline.domain.engine import Engine
from pipeline.domain.job import Job
from pipeline.domain.manifest import Manifest
from pipeline.domain.publication_status import EngineProfile
from pipeline.errors import JobLockedError
from pipeline.ledger import Ledger
from pipeline.ledger.subjects import State
from pipeline.publish.location import is_interim, read_manifest


@dataclass(frozen=True)
class _PinnedEngine:
    """An engine under the model names of the last run: what it learns from a review applies from the next run."""

    engine: Engine
    models: tuple[str, ...]
    profile: EngineProfile

    def get_profile(self) -> EngineProfile:
        return self.profile

    def __getattr__(self, name: str) -> Any:
        return getattr(self.engine, name)


def publish_pending_reviews(job: Job, clock: Clock | None = None) -> Manifest | None:
    """Publish the reviews that no publication has yet. Return None if there are none or a run will publish them."""
    manifest = None
    with open_ledger_unlocked(job) as ledger, suppress(JobLockedError):
        # Checked again after the lock is released, because a review recorded meanwhile could not take it.
        while ledger.reviews.revision() != ledger.run_state.published_review_revision:
            with acquire_job_lock(job, is_brief=True) as locked_ledger:
                manifest = republish(job, locked_ledger, clock)
    return manifest


def republish(job: Job, ledger: Ledger, clock: Clock | None = None) -> Manifest:
    """Use the engine and the pointer of the last run. The caller holds the job lock."""
    clock = clock or SystemClock()
    job = replace(job, engine=cast(Any, ledger.run_state.engine_name or job.engine))
    verify_output_owner(job, ledger)
    synchronize_reviews(job, ledger)
    last = read_manifest(job.output, "interim") or read_manifest(job.output, "latest")
    engine = build_engine(job, ledger, clock)
    if engine.capabilities.learns_from_reviews and last and last["engine"]["name"] == job.engine:
        profile = EngineProfile(**last["engine"])
        models = tuple(ledger.run_state.models) or (profile.model, profile.check_model)
        engine = cast(Engine, _PinnedEngine(engine, models, profile))
    planner = TaskPlanner(job, ledger, clock, sample_size=last["sample"] if last else None, engine=engine)
    planner.synchronize_ledger()
    planner.update_findings()
    is_final = _is_finished(planner) or bool(last and not is_interim(last["run_id"]) and not last["finished"])
    # A correction that opens a question leaves the job unfinished, and must still show in `latest`.
    planner.invalidate_reviewed_subjects()
    if planner.count_states()[State.STALE]:
        planner.update_findings()
    status = planner.build_publication_status(is_finished=_is_finished(planner), is_final=is_final)
    if last:
        due = datetime.fromisoformat(last["due"]) if last["due"] else None
        is_held = last["held_by_budget"] and not status.finished
        status = replace(status, due=due, late=last["late"], held_by_budget=is_held)
    return planner.publish(replace(status, is_review_only=True))


def _is_finished(planner: TaskPlanner) -> bool:
    states = planner.count_states()
    return states.total() == states[State.DONE]
