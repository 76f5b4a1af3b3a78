"""The `review` use case: records the decisions in a workbook or a CSV file, and publishes them."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.application.final_rows import get_today
from pipeline.application.job_lock import is_job_locked, open_ledger_unlocked
from pipeline.application.ledger_guards import verify_output_owner
from pipeline.application.republishing import publish_pending_reviews
from pipeline.application.review_files import read_review_file
from pipeline.application.review_restoration import restore_reviews
from pipeline.application.review_statistics import get_audit_results
from pipeline.application.review_sync import INBOX_NAME
from pipeline.application.reviewing import load_reviewed_subject
from pipeline.domain.job import Job
from pipeline.domain.reviews import UNNAMED_PREFIX
from pipeline.ledger import Ledger
from pipeline.publish.location import read_manifest
from pipeline.reviews.importing import ReviewImporter
from pipeline.reviews.receipt import ImportReceipt


class ReviewImportResult(NamedTuple):
    receipt: ImportReceipt
    run_id: str | None  # None if nothing was published
    audit: dict[str, Any] | None


def import_and_publish(job: Job, path: Path, reviewer: str | None = None) -> ReviewImportResult:
    """It does not need the job lock. If a run holds that, the run publishes the decisions."""
    is_in_inbox = path.resolve().parent == Path(job.output, INBOX_NAME).resolve()
    with open_ledger_unlocked(job) as ledger:
        verify_output_owner(job, ledger)
        restore_reviews(job, ledger)
        receipt = import_review_file(job, ledger, path, reviewer, is_in_inbox=is_in_inbox)
        audit = get_audit_results(ledger)
    manifest = publish_pending_reviews(job)
    if not manifest and is_job_locked(job):
        receipt.notes.append("A run is in progress, and will publish these decisions.")
    elif not manifest and receipt.unchanged:
        manifest = read_manifest(job.output, "interim") or read_manifest(job.output)
    return ReviewImportResult(receipt, manifest["run_id"] if manifest else None, audit)


def import_review_file(
    job: Job, ledger: Ledger, path: Path, reviewer: str | None = None, *, is_in_inbox: bool = False
) -> ImportReceipt:
    """`reviewer` signs the rows that name nobody."""
    file, notes = read_review_file(path)
    if not file.entries:
        notes.append("No row has a decision or a corrected_answer.")
    reviewer = (reviewer or "").strip()
    if not reviewer and not all(entry.reviewer for entry in file.entries):
        # Two people who both send findings.xlsx must not overrule each other unnoticed, so the content gives the name.
        # In the inbox a file name is unique, and an edited file keeps its reviewer.
        earlier_name = ledger.reviews.find_unnamed_reviewer(file.name) if is_in_inbox else None
        reviewer = earlier_name or UNNAMED_PREFIX + file.sha256[:6]
        notes.append(f"Rows with no reviewer are signed {reviewer!r}. Fill in that column, or give --reviewer.")
    file = replace(file, entries=[replace(entry, reviewer=entry.reviewer or reviewer) for entry in file.entries])
    now = time.time()

    def is_passing(subject: str, question_id: str) -> bool:
        reviewed = load_reviewed_subject(job, ledger, subject, now)
        findings = reviewed.rows["findings"] if reviewed else []
        return any(row["question_id"] == question_id and row["outcome"] == "pass" for row in findings)

    importer = ReviewImporter(job, ledger, file, now, get_today(job, now), is_passing)
    receipt = importer.import_entries()
    receipt.notes += notes
    # A file of which nothing matched is tried again, since the ledger may not have its findings yet.
    if is_in_inbox and (receipt.taken or receipt.unchanged or not receipt.refused):
        ledger.reviews.add_file(file.sha256)
    return receipt
