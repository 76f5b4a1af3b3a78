"""Restores the published reviews that a ledger lacks, as it does after it was restored from an older backup."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, cast

import orjson

from pipeline.application.review_publication import open_table
from pipeline.domain import events
from pipeline.domain.finding_snapshot import FindingSnapshot, compute_question_key
from pipeline.domain.job import Job
from pipeline.domain.questions import Question
from pipeline.domain.reviews import Review
from pipeline.domain.row_codes import compute_content_key, compute_finding_checksum, compute_reading_key
from pipeline.domain.rows import ClaimRow, EvidenceRow, FindingRow
from pipeline.ledger import Ledger
from pipeline.ledger.reviews import decode_review
from pipeline.publish.location import POINTERS, read_manifest

type _Row = dict[str, Any]

_FINDING_TABLES = ("findings", "claims", "evidence")


def restore_reviews(job: Job, ledger: Ledger) -> None:
    for pointer in POINTERS:
        manifest = read_manifest(job.output, pointer)
        if not manifest or ledger.reviews.has_compared_run(run_id := manifest["run_id"]):
            continue
        missing = _load_missing_reviews(job, ledger, run_id) if manifest["files"]["reviews.parquet"]["rows"] else []
        with ledger.transaction():
            if ledger.reviews.has_compared_run(run_id):  # another process has restored them meanwhile
                continue
            ledger.reviews.add(missing)
            ledger.reviews.add_compared_run(run_id)
        if missing:
            restored = events.format_count(len(missing), "review")
            events.log_warning("reviews_restored", f"The ledger lacked {restored}, now restored from run {run_id}.")


def _load_missing_reviews(job: Job, ledger: Ledger, run_id: str) -> list[Review]:
    table = open_table(job, run_id, "reviews")
    if "record" not in table.columns:
        return _rebuild_version_1_reviews(job, ledger, run_id)
    missing_ids = {row["review_id"] for row in table.iterate_rows(["review_id"])} - ledger.reviews.list_review_ids()
    rows = table.group_rows("review_id", missing_ids, ["review_id", "record"]) if missing_ids else {}
    return [decode_review(row["record"]) for group in rows.values() for row in group]


def _rebuild_version_1_reviews(job: Job, ledger: Ledger, run_id: str) -> list[Review]:
    """Version 1 published no snapshots, so each is derived from the run's other tables."""
    known_keys = {
        (finding_id, reviewer, datetime.fromtimestamp(reviewed_at, UTC))
        for finding_id, reviewer, reviewed_at in ledger.reviews.list_signatures()
    }

    def is_missing(row: _Row) -> bool:
        return (row["finding_id"], row["reviewer"], row["reviewed_at"]) not in known_keys

    table = open_table(job, run_id, "reviews")
    if not (missing_rows := list(filter(is_missing, table.iterate_rows(table.columns)))):
        return []
    finding_ids = {row["finding_id"] for row in missing_rows}
    logs = table.group_rows("finding_id", finding_ids)
    tables = {name: open_table(job, run_id, name).group_rows("finding_id", finding_ids) for name in _FINDING_TABLES}
    documents = open_table(job, run_id, "documents").group_rows("subject", {row["subject"] for row in missing_rows})
    reviews: list[Review] = []
    for finding_id, log in logs.items():
        finding_rows = {name: groups.get(finding_id, []) for name, groups in tables.items()}
        rebuilt = _rebuild_log(job, log, finding_rows, documents.get(log[0]["subject"], []))
        reviews += [review for row, review in zip(log, rebuilt, strict=True) if is_missing(row)]
    return reviews


def _rebuild_log(
    job: Job, log: Sequence[_Row], finding_rows: Mapping[str, list[_Row]], documents: Sequence[Any]
) -> Iterator[Review]:
    active = [row for row in log if row["state"] in ("current", "disputed")]
    # Only a settlement supersedes the decision of a reviewer who has no later one.
    overruled_names = {row["reviewer"].casefold() for row in log if row["state"] == "superseded"}
    is_settled = bool(overruled_names - {row["reviewer"].casefold() for row in active})
    corrections = {row["corrected_answer"] for row in active} - {None}
    # Without an acceptance or a second correction, a dispute is the rejection of a correction.
    rejects_correction = len(corrections) == 1 and all(
        row["state"] == "disputed" and row["decision"] != "accept" for row in active
    )
    for index, row in enumerate(log):
        snapshot = _rebuild_snapshot(job, row, finding_rows, documents)
        content_key = snapshot.content_key
        if row["state"] == "stale":  # the documents that its reviewer saw are unknown
            snapshot = replace(snapshot, content_key=None, reading_key="", evidence=[])
        is_rejected_correction = rejects_correction and row["decision"] == "reject"
        yield Review(
            **{name: row[name] for name in ("subject", "question_id", "decision", "note", "reviewer", "source")},
            correction=next(iter(corrections)) if is_rejected_correction else row["corrected_answer"],
            reviewed_at=row["reviewed_at"].timestamp(),
            decided_at=row["reviewed_at"].timestamp(),
            file_sha256=None,
            row_code=f"r{compute_finding_checksum(snapshot.finding, snapshot.reading_key)}",
            seen_count=index,
            settles_dispute=is_settled and row in active[:1],
            is_superseded=row["state"] == "superseded",
            expires_on=None,
            subject_key=content_key,
            question_key=compute_question_key(snapshot.question),
            snapshot=snapshot,
        )


def _rebuild_snapshot(
    job: Job, review_row: _Row, finding_rows: Mapping[str, list[_Row]], documents: Sequence[Any]
) -> FindingSnapshot:
    published = finding_rows["findings"][0] if finding_rows["findings"] else {"question": ""}
    finding = {
        **_select_columns(published, FindingRow),
        **{name: review_row[name] for name in ("finding_id", "subject", "question_id")},
        **{"status": review_row["reviewed_status"], "answer": review_row["reviewed_answer"]},
        **{"review": None, "reason_codes": []},
    }
    if review_row["state"] == "stale":  # the published reply is not the reviewed one
        finding |= {"model_answer": None, "custom_id": None}
    questions = [question for question in job.questions if question.question == finding["question"]]
    question = min(questions, key=lambda candidate: candidate.id != finding["question_id"], default=None)
    return FindingSnapshot(
        finding=cast("FindingRow", finding),
        question=question or Question(id=finding["question_id"], question=finding["question"]),
        claims=[_select_columns(row, ClaimRow) for row in finding_rows["claims"]],
        evidence=[_select_columns(row, EvidenceRow) for row in finding_rows["evidence"]],
        content_key=compute_content_key(row["sha256"] for row in documents),
        reading_key=compute_reading_key(documents),
        is_fully_read=bool(documents) and all(row["status"] == "read" for row in documents),
        engine="",  # the rows are incomplete, so they must not replace the local engine's
    )


def _select_columns(row: _Row, row_type: type) -> Any:
    """Return the row as the ledger stores it, with ISO dates and without the user's own columns."""
    return orjson.loads(orjson.dumps({name: row.get(name) for name in row_type.__annotations__}))
