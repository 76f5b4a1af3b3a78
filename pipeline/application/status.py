"""The `status` use case. It takes no lock, so it works during a run."""

from datetime import datetime
from typing import Any

from pipeline.application.job_lock import is_job_locked, open_ledger_unlocked
from pipeline.application.ledger_guards import verify_output_owner
from pipeline.application.schedule import compute_switches
from pipeline.dispatch.budget import get_day_start
from pipeline.domain.job import Job
from pipeline.ledger.subjects import State
from pipeline.publish.location import POINTERS, read_manifest
from pipeline.storage.locations import join_location


def get_job_status(job: Job, now: float) -> dict[str, Any]:
    def format_time(timestamp: float) -> str:
        return datetime.fromtimestamp(timestamp, job.timezone).isoformat(timespec="seconds")

    with open_ledger_unlocked(job) as ledger:
        verify_output_owner(job, ledger)
        states, batches, day_start = ledger.subjects.states(), ledger.batches.list_active(), get_day_start(job, now)
        switch = next(compute_switches(job, ledger.subjects.list_cohorts(len(job.questions))), None)
        manifests = {pointer: read_manifest(job.output, pointer) for pointer in POINTERS}
        latest, interim = manifests["latest"], manifests["interim"]
        is_published = latest and latest["finished"] and not (interim and interim["sample"] is None)
        outdated_count = ledger.run_state.outdated_subject_count
        is_done = is_published and states.total() == states[State.DONE] and not outdated_count
        return {
            "job": job.name,
            "state": "waiting" if batches else "not_started" if not states else "done" if is_done else "unfinished",
            "running": is_job_locked(job),
            "subjects": states.total(),
            "subjects_done": states[State.DONE],
            "subjects_with_new_readings": outdated_count,
            "counts": dict(ledger.subjects.counts()),
            "outcomes": latest["outcomes"] if latest else {},
            "cascade": newest["cascade"] if (newest := interim or latest) else None,
            "requests_in_flight": ledger.attempts.count_in_flight(),
            "batches": [
                {
                    "id": batch.batch_id,
                    "requests": batch.size,
                    "sent_at": format_time(batch.sent_at),
                    "canceled": bool(batch.is_withdrawn),
                }
                for batch in batches
            ],
            "cost_usd": ledger.attempts.billed(),
            "cost_today_usd": ledger.attempts.billed(day_start),
            "reserved_today_usd": ledger.attempts.sum_reserved_usd(day_start)[0],
            "daily_budget_usd": job.daily_budget_usd,
            "due": format_time(switch.due_at) if switch else None,
            "switch_at": format_time(switch.switch_at) if switch else None,
            **{
                pointer: join_location(job.output, "runs", m["run_id"]) if m else None
                for pointer, m in manifests.items()
            },
        }
