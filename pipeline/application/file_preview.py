"""Reads one file outside a job, with the isolation and limits of a run."""

from pathlib import Path

from pipeline.domain.documents import PackedReading, SourceFile
from pipeline.reading.files import failed_reading, is_ignored, read_file
from pipeline.workers import WorkerFailure, open_workers


def preview_file(path: Path) -> PackedReading | None:
    """Return None for a lock or system file, which a run skips."""
    if is_ignored(path.name):
        return None
    with open_workers(None) as workers:
        ((_, result),) = workers.map(read_file, [SourceFile(path.name, str(path.absolute()), "")])
    return failed_reading(result) if isinstance(result, WorkerFailure) else result[1]
