"""The `audit` use case: draws a random sample of the model's findings, and writes it as a workbook."""

import random
import time
from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from pipeline.application.final_rows import finalize_rows, get_today
from pipeline.application.job_lock import open_ledger_unlocked
from pipeline.application.review_statistics import get_audit_results
from pipeline.domain.finding_snapshot import FindingSnapshot
from pipeline.domain.job import Job
from pipeline.domain.rows import SubjectRows
from pipeline.errors import UsageError
from pipeline.evaluation.audit_results import STATUS_GROUPS
from pipeline.evaluation.sampling import Segment, choose_positions, compute_sample_sizes
from pipeline.evaluation.segments import document_type
from pipeline.ledger import Ledger
from pipeline.ledger.reviews import Audit
from pipeline.publish.workbook.audit import write_audit_workbook
from pipeline.reviews.overlay import apply_reviews
from pipeline.reviews.subject_reviews import SubjectReviews
from pipeline.storage.locations import is_url


def load_audit_results(job: Job) -> dict[str, Any]:
    with open_ledger_unlocked(job) as ledger:
        if results := get_audit_results(ledger):
            return results
    raise UsageError("No audit has been drawn for this job. Call `audit` without --results first.")


def draw_audit(job: Job, path: Path | None = None, *, bound: float, seed: int) -> dict[str, Any]:
    """The new sample replaces the last one in the report."""
    now = time.time()
    with open_ledger_unlocked(job) as ledger:
        audit_id = max((audit.id for audit in ledger.reviews.list_audits()), default=0) + 1
        path = path or Path("." if is_url(job.output) else job.output, f"audit-{audit_id}.xlsx")
        if path.exists():
            raise UsageError(f"{path} is there already, and may hold someone's work. Name another file with --out.")
        with ledger.reviews.read_consistently():  # a concurrent run must not change the population between two passes
            strata, sample = _draw_sample(job, ledger, get_today(job, now), bound, seed)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_audit_workbook(path, sample, {"Job": job.title or job.name, "Seed": str(seed)})
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}. Name another file with --out.") from None
        ledger.reviews.add_audit(Audit(audit_id, now, seed, bound, strata), [snapshot for snapshot, _ in sample])
    return {"path": str(path), "seed": seed, "bound": bound, "sampled": len(sample), "strata": strata}


def _draw_sample(
    job: Job, ledger: Ledger, today: date, bound: float, seed: int
) -> tuple[dict[str, dict[str, int]], list[tuple[FindingSnapshot, list[str]]]]:
    """Return the sizes by status, and each sampled finding with the names of its subject's documents."""
    segment_sizes = Counter(segment for segment, _, _ in _iterate_population(job, ledger, today))
    if not segment_sizes:
        raise UsageError("There are no findings to audit yet. Run the job first.")
    populations = Counter(segment.status for segment in segment_sizes.elements())
    counts: dict[str, int] = {}
    for statuses in STATUS_GROUPS.values():
        counts |= compute_sample_sizes(
            {status: populations[status] for status in statuses if populations[status]}, bound
        )
    positions = choose_positions(segment_sizes, counts, random.Random(seed))
    seen_counts: Counter[Segment] = Counter()
    sample = []
    for segment, snapshot, rows in _iterate_population(job, ledger, today):
        if seen_counts[segment] in positions[segment]:
            sample.append((snapshot, [document["document"] for document in rows["documents"]]))
        seen_counts[segment] += 1
    return {status: {"population": populations[status], "sampled": count} for status, count in counts.items()}, sample


def _iterate_population(
    job: Job, ledger: Ledger, today: date
) -> Iterator[tuple[Segment, FindingSnapshot, SubjectRows]]:
    """Yield the findings before any review, since the model is measured, but not those that do not apply."""
    question_ids = {question.id for question in job.questions}
    statuses = {status for group in STATUS_GROUPS.values() for status in group}
    has_conditions = any(question.when for question in job.questions)
    for rows in ledger.subjects.rows():
        reviews, subject_type = SubjectReviews(job, ledger, rows, today), document_type(rows["documents"])
        if has_conditions:
            apply_reviews(rows, reviews)
            finalize_rows(rows, job, today)
        for finding in rows["findings"]:
            snapshot = reviews.snapshots[question_id := finding["question_id"]]
            status = snapshot.finding["status"]
            if question_id in question_ids and status in statuses and finding["status"] != "not_applicable":
                yield Segment(status, question_id, subject_type), snapshot, rows
