"""Publishes the ledger's rows when they have changed: a run is written whole before a pointer is swapped to it."""

from dataclasses import replace
from datetime import date, datetime

from pipeline import __version__
from pipeline.application.final_rows import get_today
from pipeline.application.publishing_history import RunComparison, is_recorded
from pipeline.application.publishing_rows import FinishedRows
from pipeline.application.review_statistics import estimate_confidences, get_audit_results
from pipeline.domain import events
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.domain.manifest import FORMAT_VERSION, Manifest, ManifestHeader, QuestionEntry
from pipeline.domain.publication_status import PublicationStatus
from pipeline.domain.questions import Question
from pipeline.ledger import Ledger
from pipeline.publish.exporter import ExportContext
from pipeline.publish.location import Pointer, encode_manifest, new_run_id, read_manifest
from pipeline.publish.pruning import get_next_run_number, prune, remove_incomplete_runs
from pipeline.publish.stores import open_store

MAX_REMOVED_NAMES = 100


def publish_if_changed(job: Job, ledger: Ledger, status: PublicationStatus) -> Manifest:
    """Return the new manifest, or the last one if nothing changed. The caller holds the job lock."""
    status = replace(status, is_review_only=status.is_review_only and status.tag is None)
    today = get_today(job, status.now.timestamp())
    # Read before the rows, so that a review that is saved in between changes the next fingerprint.
    ledger_revision = (ledger.id, ledger.run_state.revision, ledger.reviews.revision())
    rows = FinishedRows(job, ledger, today, sample_only=status.sample is not None)
    fingerprint = digest(
        (ledger_revision, rows.partition_keys, __version__),
        (status.finished, status.held_by_budget, status.sample, status.late and not status.finished, status.cascade),
        (job.title, job.min_coverage, job.summary, job.compare_to, job.document_table, status.engine.description),
    )
    pointer: Pointer = "latest" if status.final else "interim"
    manifest = read_manifest(job.output, pointer)
    if manifest is None or not _is_current(manifest, fingerprint, ledger, status):
        events.log_progress("Publishing", 0, 1)
        manifest = _publish(job, ledger, rows, status, today, fingerprint)
        run_id = manifest["run_id"]
        events.log_event("published", f"Published {run_id} as {pointer}.", run_id=run_id, pointer=pointer)
    rows.commit_cache()
    return manifest


def erase_subject(job: Job, ledger: Ledger, subject: str) -> int:
    """Remove `subject` from the output, the fragment cache and the history. Return how many runs held it."""
    from pipeline.publish.erasure import erase_from_output

    run_count = erase_from_output(job.output, job.state, subject)
    ledger.baseline.forget(subject)
    return run_count


def _is_current(manifest: Manifest, fingerprint: str, ledger: Ledger, status: PublicationStatus) -> bool:
    if manifest["fingerprint"] != fingerprint:
        return False
    # A crash between the pointer swap and the commit leaves a run that the history lacks.
    is_in_history = ledger.baseline.get_last_run().run_id == manifest["run_id"]
    return not is_recorded(status) or (is_in_history and status.tag in (None, manifest["tag"]))


def _publish(
    job: Job, ledger: Ledger, rows: FinishedRows, status: PublicationStatus, today: date, fingerprint: str
) -> Manifest:
    # These import pyarrow, which a run that publishes nothing does not need.
    from pipeline.publish.run_writer import write_run
    from pipeline.publish.schemas import extend_schemas

    def format_timestamp(timestamp: datetime) -> str:
        return timestamp.astimezone(job.timezone).isoformat(timespec="seconds")

    with open_store(job.output, job.state) as store:
        remove_incomplete_runs(store, job.output)
        run_id = new_run_id(get_next_run_number(store), status.now, final=status.final)
        comparison = RunComparison(job, ledger, rows, status, run_id, today)
        header = ManifestHeader(
            format_version=FORMAT_VERSION,
            run_id=run_id,
            citebatch_version=__version__,
            job=job.name,
            title=job.title or job.name,
            ledger_id=ledger.id,
            fingerprint=fingerprint,
            published_at=format_timestamp(status.now),
            as_of=today.isoformat(),
            engine={
                "name": status.engine.name,
                "model": status.engine.model,
                "check_model": status.engine.check_model,
                "description": status.engine.description,
                "scores": dict(status.engine.scores),
            },
            cascade=status.cascade,
            final=status.final,
            finished=status.finished,
            held_by_budget=status.held_by_budget,
            due=format_timestamp(status.due) if status.due else None,
            late=status.late,
            sample=status.sample,
            tag=status.tag if is_recorded(status) else None,
            compare_to=comparison.compare_to,
            is_review_only=status.is_review_only,
            cost_usd=status.cost_usd,
            cost_today_usd=status.cost_today_usd,
            daily_budget_usd=job.daily_budget_usd,
            min_coverage=job.min_coverage,
            sign_offs=job.sign_offs,
            link_base=job.link_base,
            audit=get_audit_results(ledger),
            questions=list(map(_describe_question, job.questions)),
            attribute_columns=rows.carried.subject_columns,
            text_column=job.document_table.text_column if job.document_table else None,
            id_column=job.document_table.id_column if job.document_table else None,
            subjects_removed=len(comparison.removed_subjects),
            removed_subjects=comparison.removed_subjects[:MAX_REMOVED_NAMES],
        )
        context = ExportContext(
            directory=store.staging,
            output=job.output,
            header=header,
            schemas=extend_schemas(rows.carried.names_by_table),
            summaries=rows.load_summaries(),
            confidences=estimate_confidences(job, ledger),
        )
        trailing_rows = {
            "requests": ({**row, "sent_at": round(row["sent_at"] * 1e6)} for row in ledger.attempts.rows()),
            "reviews": rows.iter_orphaned_reviews(),
            "changes": comparison.iter_change_rows(),
        }
        partitions = map(comparison.compare, rows.iter_partitions())
        manifest = write_run(context, partitions, trailing_rows, lambda: comparison.new_failure_count)
        store.add(run_id)
        store.point("latest" if status.final else "interim", run_id, encode_manifest(manifest))
        comparison.commit()
        if status.final:
            store.unpoint("interim")
        prune(store, job.output, job.keep_runs)
    return manifest


def _describe_question(question: Question) -> QuestionEntry:
    return QuestionEntry(
        id=question.id,
        question=question.question,
        type=question.type,
        choices=list(question.choices),
        columns=[{"name": column.name, "type": column.type} for column in question.columns],
        expect=question.expect,
        when=question.when,
        severity=question.severity,
        weight=question.weight,
        counts={},
    )
