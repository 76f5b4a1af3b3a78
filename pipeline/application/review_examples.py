"""Exports the reviewed findings in the layout that the job key `examples` reads."""

import csv
import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pipeline.application.review_publication import create_export_directory
from pipeline.domain.documents import Document
from pipeline.domain.ids import digest
from pipeline.domain.job import Job
from pipeline.errors import UsageError
from pipeline.ledger import Ledger
from pipeline.reviews.examples import iterate_reviewed_examples
from pipeline.storage.locations import read_bytes

# Characters that Windows forbids in a file name, and dots that would hide a file or leave the directory.
_UNSAFE_IN_NAME = re.compile(r'[<>:"\\|?*\x00-\x1f]|(?:^|(?<=/))[./~]|[./ ](?=/|$)')


def export_examples(job: Job, ledger: Ledger, directory: Path) -> dict[str, Any]:
    directory = create_export_directory(job, directory)
    if any(directory.iterdir()):
        raise UsageError(f"{directory} is not empty, and may hold someone's labels. Name a new directory.")
    (directory / "documents").mkdir()
    labels: list[tuple[str, ...]] = []
    quotes: list[tuple[str, ...]] = []
    for example in iterate_reviewed_examples(job, ledger):
        name = _write_documents(ledger, example.subject, directory / "documents")
        labels += [(name, question_id, answer) for question_id, answer in example.answers.items()]
        quotes += [(name, question_id, quote) for question_id, texts in example.quotes.items() for quote in texts]
    _write_sheet(directory / "labels.csv", ("subject", "question_id", "answer"), labels)
    _write_sheet(directory / "evidence.csv", ("subject", "question_id", "quote"), quotes)
    # The wording lets a job leave out the examples of a question that it has reworded.
    _write_sheet(directory / "questions.csv", ("id", "question"), [(q.id, q.question) for q in job.questions])
    subject_count = len({name for name, *_ in labels})
    return {"directory": str(directory), "subjects": subject_count, "labels": len(labels), "quotes": len(quotes)}


def _write_documents(ledger: Ledger, subject: str, directory: Path) -> str:
    """Return the subject's path in `directory`: a file if it is one, and otherwise a directory."""
    documents = ledger.subjects.get(subject).readable
    for document in documents:
        content, suffix = _load_content(ledger, document)
        if document.name == subject and len(documents) == 1:
            path = name = _make_safe_path(subject) + suffix
        else:
            name = _make_safe_path(subject)
            path = f"{name}/{_make_safe_path(document.name.removeprefix(f'{subject}/'))}{suffix}"
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(content)
    return name


def _load_content(ledger: Ledger, document: Document) -> tuple[bytes, str]:
    """Return the file and no suffix or, for a table row or a changed file, the reviewed text and ".txt"."""
    try:
        content = read_bytes(document.location) if document.location.endswith(Path(document.name).name) else b""
    except OSError:
        content = b""
    if hashlib.sha256(content).hexdigest() == document.sha256:
        return content, ""
    return "\n\n".join(ledger.readings.passages(document.reading.id).texts).encode(), ".txt"


def _make_safe_path(name: str) -> str:
    safe_name = _UNSAFE_IN_NAME.sub("_", name)
    return name if safe_name == name else f"{digest(name)[:6]}-{safe_name}"


def _write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A leading space keeps a spreadsheet from evaluating a cell, and `examples` strips it."""
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(
            [f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell for cell in row] for row in (header, *rows)
        )
