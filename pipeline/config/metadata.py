"""The metadata sheet, and which file each of its rows is about."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from operator import itemgetter
from pathlib import Path

from pipeline.config.columns import normalize_line, normalize_text, read_job_sheet
from pipeline.config.date_columns import read_date_column
from pipeline.config.document_index import DocumentIndex
from pipeline.config.faults import ErrorCollector
from pipeline.domain.job import DocumentMetadata, Job
from pipeline.errors import UsageError

REQUIRED = ("document",)
OPTIONAL = ("url", "date", "type", "subject")

_ALIASES = {
    "document": ("documents", "file", "file name", "path", "file path", "document name"),
    "url": ("link",),
    "date": ("document date",),
    "type": ("document type",),
    "subject": ("subjects",),
}


def read_metadata(path: Path, faults: ErrorCollector) -> dict[str, DocumentMetadata]:
    rows = read_job_sheet(path, required=REQUIRED, optional=OPTIONAL, aliases=_ALIASES)
    dates = read_date_column(path, {row.line: row.values["date"] for row in rows if row.values["date"]}, faults)
    # "Acme" and "ACME " are one vendor, under the first spelling.
    spellings: dict[str, str] = {}
    metadata: dict[str, DocumentMetadata] = {}
    for row in rows:
        subjects = filter(None, map(normalize_line, row.values["subject"].split("|")))
        entry = DocumentMetadata(
            url=row.values["url"] or None,
            date=dates.get(row.line),
            type=normalize_text(row.values["type"]) or None,
            subjects=tuple(dict.fromkeys(spellings.setdefault(subject.casefold(), subject) for subject in subjects)),
            extra=row.extra,
        )
        with faults.collect_errors(f"{path}, line {row.line}"):
            if not row.values["document"]:
                raise UsageError("the row names no document. Give the file's path under documents, or remove the row.")
            _add_entry(metadata, row.values["document"], entry)
    return metadata


def get_metadata_columns(metadata: Mapping[str, DocumentMetadata]) -> dict[str, set[str]]:
    """Returns the distinct values of each column that `when` can name."""
    columns: dict[str, set[str]] = defaultdict(set)
    for entry in metadata.values():
        known_cells = {"type": entry.type, "date": entry.date, "subject": "|".join(entry.subjects)}
        for name, cell in [*filter(itemgetter(1), known_cells.items()), *entry.extra.items()]:
            columns[name].update(str(cell).split("|"))
    return dict(columns)


def match_metadata(job: Job, names: Collection[str]) -> tuple[dict[str, DocumentMetadata], list[str]]:
    """Returns the metadata by document name, and the sheet's `document` cells that match no file.

    Where several rows match a file, each cell comes from the most specific row that fills it: a row that names the
    file, then the glob with the most literal characters.
    """
    if not job.metadata:
        return {}, []
    index = DocumentIndex(names, job.documents)
    faults = ErrorCollector()
    by_specificity: dict[float, dict[str, DocumentMetadata]] = defaultdict(dict)
    unmatched = []
    for pattern, entry in job.metadata.items():
        with faults.collect_errors("The metadata sheet"):
            matches, specificity = index.find_by_name(pattern), math.inf
            if len(matches) > 1:
                raise UsageError(
                    f'"{pattern}" may be any of {len(matches)} files ({", ".join(sorted(matches)[:3])}). '
                    f'Give its path under documents, as it is spelled there, or "**/{pattern}" for all of them.'
                )
            if not matches:
                matches, specificity = index.find_by_glob(pattern), len(re.sub(r"[*?/\\]", "", pattern))
            if not matches:
                unmatched.append(pattern)
            for name in matches:
                _add_entry(by_specificity[specificity], name, entry)
    faults.raise_any()
    matched: dict[str, DocumentMetadata] = {}
    for specificity in sorted(by_specificity):
        for name, entry in by_specificity[specificity].items():
            matched[name] = _override_entry(matched[name], entry) if name in matched else entry
    return matched, unmatched


def _override_entry(general: DocumentMetadata, specific: DocumentMetadata) -> DocumentMetadata:
    return DocumentMetadata(
        url=specific.url or general.url,
        date=specific.date or general.date,
        type=specific.type or general.type,
        subjects=specific.subjects or general.subjects,
        extra={name: text or general.extra[name] for name, text in specific.extra.items()},
    )


def _add_entry(metadata: dict[str, DocumentMetadata], document: str, entry: DocumentMetadata) -> None:
    """A file has a row for each of its subjects; the rows must agree about the file itself."""
    earlier = metadata.setdefault(document, entry)
    if earlier is entry:
        return
    for column in ("url", "date", "type"):
        one, other = getattr(earlier, column), getattr(entry, column)
        if one and other and one != other:
            raise UsageError(f'"{document}" has the {column} "{other}", and "{one}" in an earlier row. Keep one.')
    metadata[document] = DocumentMetadata(
        url=earlier.url or entry.url,
        date=earlier.date or entry.date,
        type=earlier.type or entry.type,
        subjects=tuple(dict.fromkeys(earlier.subjects + entry.subjects)),
        extra={name: _join_cells(earlier.extra.get(name, ""), text) for name, text in entry.extra.items()},
    )


def _join_cells(earlier: str, text: str) -> str:
    return "|".join(filter(None, dict.fromkeys([*earlier.split("|"), text])))
