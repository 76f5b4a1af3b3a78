"""The `eval` use case: scores a publication against a sheet of labels, or against another job's findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from sys import intern
from typing import Any

from pipeline.application.review_publication import open_publication
from pipeline.config.labels import Labels, read_label_quotes, read_labels
from pipeline.domain.job import Job
from pipeline.domain.questions import CONFLICTING, NOT_STATED, Question
from pipeline.errors import UsageError
from pipeline.evaluation.accuracy import evaluate
from pipeline.evaluation.reference import Key, Reference
from pipeline.storage.parquet import ParquetTable

# Any other gap of another job establishes nothing, so it is no label.
_GAP_LABELS = {"not_found": NOT_STATED, "contested": CONFLICTING}


def evaluate_job(job: Job, labels: Path, evidence: Path | None = None, *, interim: bool = False) -> dict[str, Any]:
    run_id, tables = open_publication(job, interim=interim)
    return {"run_id": run_id, **evaluate(job, tables, read_reference(labels, evidence, job.questions))}


def read_reference(labels: Path, evidence: Path | None, questions: Iterable[Question]) -> Reference:
    """With no `evidence`, the file of that name beside the labels is taken if there is one."""
    is_another_job = labels.suffix.lower() == ".parquet"
    default_evidence = labels.with_name("evidence.parquet" if is_another_job else "evidence.csv")
    evidence = evidence or (default_evidence if default_evidence.is_file() else None)
    quotes: dict[Key, list[str]] = defaultdict(list)
    if evidence and evidence.suffix.lower() == ".parquet":
        for row in _read_parquet_rows(evidence, ["subject", "question_id", "quote", "finding_id"]):
            if row["finding_id"]:
                quotes[intern(row["subject"]), intern(row["question_id"])].append(row["quote"])
    elif evidence:
        quotes = read_label_quotes(evidence)
    if not is_another_job:
        return Reference(path=labels, answers=read_labels(labels, questions).by_subject, quotes=quotes)
    answers = Labels()
    for row in _read_parquet_rows(labels, ["subject", "question_id", "status", "answer"]):
        if answer := row["answer"] or _GAP_LABELS.get(row["status"]):
            answers.add(row["subject"], row["question_id"], answer)
    return Reference(path=labels, answers=answers.by_subject, quotes=quotes, is_another_job=True)


def _read_parquet_rows(path: Path, columns: list[str]) -> Iterator[dict[str, str]]:
    table = ParquetTable(path)
    if missing := [name for name in columns if name not in table.columns]:
        raise UsageError(f"{path} has no column {missing[0]!r}. Give a table that citebatch published.")
    return table.iterate_rows(columns)
