"""How a run ended."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.application.run_snapshot import RunSnapshot
from pipeline.application.task_planner import TaskPlanner
from pipeline.dispatch.budget import get_day_start
from pipeline.domain.events import format_count
from pipeline.domain.manifest import Manifest
from pipeline.publish.location import get_current_path, is_interim
from pipeline.storage.locations import join_location

DONE, MISSED, WAITING = 0, 3, 75


@dataclass(frozen=True, slots=True, kw_only=True)
class RunResult:
    exit_code: int
    reason: str  # the first of `reasons`, or "done"
    reasons: tuple[str, ...]  # of "waiting", "canceled", "budget", "due", "new_readings", "new_failures", "coverage"
    message: str
    output: str
    run: str | None  # the directory of the publication, if this run made or confirmed one
    report: str | None
    current_report: str | None  # the report under `latest` or `interim`, which also shows later reviews
    subjects: int
    removed_subjects: tuple[str, ...]  # the first 100 that the previous finished run had
    counts: dict[str, int]  # findings by status
    outcomes: dict[str, int]  # findings by outcome
    new_failures: int
    reviews: dict[str, int]  # findings by what reviewers decided
    coverage: float | None
    cost_usd: float
    cost_today_usd: float
    engine: str


def build_result(
    planner: TaskPlanner, snapshot: RunSnapshot, manifest: Manifest | None, *, is_waiting: bool
) -> RunResult:
    job, ledger = planner.job, planner.ledger
    new_failure_count = ledger.run_state.unreported_failure_count if snapshot.is_finished else 0
    reasons = dict(_explain_shortfalls(planner, snapshot, is_waiting, new_failure_count))
    if manifest and not is_waiting and manifest["coverage"] < job.min_coverage:
        reasons["coverage"] = (
            f"{_format_share(manifest['coverage'])} of the findings are complete, and min_coverage is "
            f"{_format_share(job.min_coverage)}. The report lists the gaps."
        ) + (" To try what failed again, run with --retry-failed." if manifest["counts"].get("failed") else "")
    if new_failure_count and not is_waiting:  # exit code 75 would hide them from a scheduler
        ledger.run_state.unreported_failure_count = 0
    run_directory = join_location(job.output, "runs", manifest["run_id"]) if manifest else None
    counts = manifest["counts"] if manifest else ledger.subjects.counts(planner.sample_only)
    is_sample = manifest and is_interim(manifest["run_id"])
    return RunResult(
        exit_code=WAITING if is_waiting else MISSED if reasons else DONE,
        reason=next(iter(reasons), "done"),
        reasons=tuple(reasons),
        message=" ".join(reasons.values()) or ("The sample is done, and is in interim." if is_sample else "Done."),
        output=job.output,
        run=run_directory,
        report=run_directory and join_location(run_directory, "report.html"),
        current_report=join_location(get_current_path(job.output, manifest), "report.html") if manifest else None,
        subjects=snapshot.subject_count,
        removed_subjects=tuple(manifest.get("removed_subjects", ())) if manifest else (),
        counts={status: count for status, count in counts.items() if count},
        outcomes=dict(manifest.get("outcomes", {})) if manifest else {},
        new_failures=new_failure_count,
        reviews=manifest["reviews"] if manifest else {},
        coverage=manifest["coverage"] if manifest else None,
        cost_usd=ledger.attempts.billed(),
        cost_today_usd=ledger.attempts.billed(get_day_start(job, snapshot.now)),
        engine=job.engine,
    )


def _explain_shortfalls(
    planner: TaskPlanner, snapshot: RunSnapshot, is_waiting: bool, new_failure_count: int
) -> Iterator[tuple[str, str]]:
    job = planner.job
    if is_waiting:
        yield "waiting", "Still waiting for the service. Run again to collect the results."
    if snapshot.is_canceled and not snapshot.is_finished:
        message = "Canceled. What had finished is kept, and `run` goes on from there."
        if not all(batch.batch_id for batch in snapshot.active_batches):
            message += (
                " A batch whose creation is not confirmed could not be canceled, since it cannot be told from other "
                "people's until it ends. It may still be billed."
            )
        yield "canceled", message
    if snapshot.is_held_by_budget:
        advice = "Run again tomorrow, or raise daily_budget_usd."
        if required_usd := math.ceil(snapshot.submission.unaffordable_usd * 100) / 100:
            advice = (
                f"One request may cost ${required_usd:,.2f} with its check: raise daily_budget_usd to at least that."
            )
        yield "budget", f"Held by the daily budget of ${job.daily_budget_usd:,.2f}. {advice}"
    if snapshot.is_late:
        yield "due", "The due time was missed."
    if outdated_count := planner.ledger.run_state.outdated_subject_count:
        message = (
            f"This version reads different text from the documents of {format_count(outdated_count, 'subject')}, whose "
            "findings are incomplete until they are asked again. `plan` shows the cost; run --accept-new-readings."
        )
        yield "new_readings", message
    if new_failure_count and job.fail_on == "new_failures":
        yield "new_failures", f"{format_count(new_failure_count, 'new failure')}; the report lists them."


def _format_share(share: float) -> str:
    """Round down, so that a share below 100% never shows as 100%."""
    return f"{int(share * 1000 + 1e-9) / 10:g}%"
