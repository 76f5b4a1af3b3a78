"""Brings the ledger's reviews up to date with the output directory and with renames."""

import hashlib
import os
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from pipeline.application.review_restoration import restore_reviews
from pipeline.domain import events
from pipeline.domain.job import Job
from pipeline.errors import CitebatchError
from pipeline.ledger import Ledger
from pipeline.reviews.renames import follow_renames, upgrade_reviews
from pipeline.storage.locations import as_os_error, is_url, join_location, open_filesystem

INBOX_NAME = "reviews"
_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".csv", ".tsv")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


def import_pending_reviews(job: Job, ledger: Ledger) -> None:
    """Call it before ingestion, while the stored rows are still the ones that reviewers saw."""
    upgrade_reviews(ledger)
    restore_reviews(job, ledger)
    for line in import_inbox(job, ledger):
        events.log_event("review", line)


def synchronize_reviews(job: Job, ledger: Ledger) -> None:
    """Call it after ingestion, and before any subject's rows are refreshed."""
    restore_reviews(job, ledger)
    follow_renames(job, ledger)


def import_inbox(job: Job, ledger: Ledger) -> list[str]:
    """Import each new or changed file in `<output>/reviews/`, and return the lines to log."""
    inbox, lines = join_location(job.output, INBOX_NAME), []
    try:
        paths = _list_inbox(inbox)
    except OSError as error:
        return [f"No reviews were taken from {inbox}: {error}"]
    for name, path in sorted(paths.items()):
        # Excel keeps "~$name.xlsx" beside an open workbook, and LibreOffice ".~lock.name#".
        if name.startswith(("~", ".")) or name.lower() in _SYSTEM_FILES:
            continue
        try:
            if not name.lower().endswith(_SUFFIXES):
                raise CitebatchError("Save it as XLSX, ODS or CSV, or move it out of that directory.")
            lines += _import_inbox_file(job, ledger, name, path)
        except (CitebatchError, OSError) as error:  # it is tried again in the next run
            lines.append(f"The review file {name} was not taken: {error}")
    return lines


def _list_inbox(inbox: str) -> dict[str, Any]:
    """Return each file's local path, or its file system and remote path, by name."""
    if not is_url(inbox):
        return {path.name: path for path in Path(inbox).glob("*") if path.is_file()}
    filesystem, root = open_filesystem(inbox)
    with as_os_error():
        return {PurePosixPath(path).name: (filesystem, path) for path in filesystem.find(root, maxdepth=1)}


def _import_inbox_file(job: Job, ledger: Ledger, name: str, source: Any) -> list[str]:
    with as_os_error():
        content = source.read_bytes() if isinstance(source, Path) else source[0].cat_file(source[1])
    if ledger.reviews.has_file(hashlib.sha256(content).hexdigest()):
        return []
    from pipeline.application.review_import import import_review_file

    # A copy is read, so that the import matches the hash even if someone saves the file meanwhile.
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory, name)
        copy.write_bytes(content)
        if isinstance(source, Path):
            os.utime(copy, (source.stat().st_mtime,) * 2)
        try:
            return import_review_file(job, ledger, copy, is_in_inbox=True).format_lines()
        except CitebatchError as error:
            raise CitebatchError(str(error).replace(str(copy), name)) from error
