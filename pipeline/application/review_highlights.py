"""The `highlight` use case: writes copies of the PDFs with the evidence marked."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from pipeline.application.review_publication import (
    CitedFile,
    create_export_directory,
    iterate_cited_files,
    open_publication,
)
from pipeline.domain.documents import ReadingGap, SourceFile
from pipeline.domain.job import Job
from pipeline.domain.published_tables import TableOpener
from pipeline.errors import CitebatchError
from pipeline.reading.files import given_passwords
from pipeline.storage.locations import read_bytes
from pipeline.workers import open_workers

_COLUMNS = ["finding_id", "start", "quote", "page", "page_end", "attachment", "text_before", "text_after"]


@dataclass(frozen=True, slots=True, kw_only=True)
class HighlightedCopy:
    document: str
    path: str | None = None
    highlights: int = 0
    notes: int = 0
    skipped: str | None = None  # why there is no copy


def write_highlights(job: Job, output_directory: Path, *, interim: bool = False) -> dict[str, Any]:
    run_id, tables = open_publication(job, interim=interim)
    output_directory = create_export_directory(job, output_directory)
    copies = []
    with open_workers(None) as workers:
        for file, result in workers.map(partial(_write_copy, output_directory), _iterate_cited_pdfs(job, tables)):
            copies.append(
                result
                if isinstance(result, HighlightedCopy)
                else HighlightedCopy(document=file.name, skipped=result.detail)
            )
    copies.sort(key=lambda copy: copy.document)
    return {
        "run_id": run_id,
        "folder": str(output_directory),
        "written": sum(not copy.skipped for copy in copies),
        "skipped": sum(bool(copy.skipped) for copy in copies),
        "highlights": sum(copy.highlights for copy in copies),
        "notes": sum(copy.notes for copy in copies),
        "files": list(map(asdict, copies)),
    }


def _iterate_cited_pdfs(job: Job, tables: TableOpener) -> Iterator[CitedFile]:
    """Each PDF once, though several subjects share it. Its evidence has the question and the answer as a `note`."""
    last_subjects = {
        row["document"]: row["subject"] for row in tables("documents").iterate_rows(["subject", "document"])
    }
    subjects = groupby(
        tables("findings").iterate_rows(["subject", "finding_id", "question", "status", "answer"]),
        itemgetter("subject"),
    )
    current = None
    notes: dict[str, str] = {}
    incomplete_files: dict[str, CitedFile] = {}
    for cited in iterate_cited_files(job, tables, _COLUMNS):
        rows = [row for row in cited.evidence if row["finding_id"]]  # a summary cites nothing new
        if not rows or not cited.name.lower().endswith(".pdf"):
            continue
        while current != rows[0]["subject"]:
            current, findings = next(subjects)
            notes = {f["finding_id"]: _format_note(f) for f in findings}
        kept = incomplete_files.setdefault(cited.name, cited._replace(evidence=[]))
        kept.evidence.extend({**row, "note": notes[row["finding_id"]]} for row in rows)
        if last_subjects[cited.name] == current:
            yield incomplete_files.pop(cited.name)
    yield from incomplete_files.values()


def _format_note(finding: dict[str, Any]) -> str:
    answer, status = finding["answer"], finding["status"]
    answer_line = "No answer" if answer is None else f"Answer: {answer}"
    return f"{finding['question']}\n{answer_line}" + ("" if status == "supported" else f" ({status})")


def _write_copy(output_directory: Path, cited: CitedFile) -> HighlightedCopy:
    from pipeline.publish.highlight.annotating import COPY_MARK, annotate_pdf
    from pipeline.reading.pdf.opening import open_pdf

    target = output_directory / cited.name
    passages = []
    for _, group in groupby(sorted(cited.evidence, key=itemgetter("start")), itemgetter("start")):
        rows = list(group)
        passages.append({**rows[0], "note": "\n\n".join(dict.fromkeys(row["note"] for row in rows))})
    try:
        if not isinstance(cited.file, SourceFile):
            raise CitebatchError("The file is no longer in the collection.")
        data = read_bytes(cited.file.location)
        if hashlib.sha256(data).hexdigest() != cited.sha256:
            raise CitebatchError("The file has changed since it was published. Run the job again.")
        if target.exists() and (COPY_MARK.encode() not in (existing := target.read_bytes()) or existing == data):
            raise CitebatchError(f"{target} is there already and is not a highlighted copy, so it was left alone.")
        if isinstance(opened := open_pdf(data, given_passwords()), ReadingGap):
            raise CitebatchError(f"{opened.detail} {opened.action}")
        annotated = annotate_pdf(data, *opened, passages)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial_copy = target.with_name(f".{os.getpid()}.part")
        partial_copy.write_bytes(annotated.content)
        partial_copy.replace(target)
    except (CitebatchError, OSError) as error:
        return HighlightedCopy(document=cited.name, skipped=str(error))
    return HighlightedCopy(
        document=cited.name, path=str(target), highlights=annotated.highlights, notes=annotated.notes
    )
