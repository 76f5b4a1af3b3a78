"""Refuses a run whose ledger, state directory or provider would make it pay for answers again."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.domain.documents import SourceFile
from pipeline.domain.job import Job
from pipeline.errors import CitebatchError, UsageError
from pipeline.ledger import FILE_NAME, Ledger
from pipeline.ledger.batches import Phase
from pipeline.publish.location import POINTERS, read_manifest
from pipeline.storage.locations import compute_sha256

_LEDGER_ERRORS = (CitebatchError, OSError, sqlite3.Error)


class LedgerGoneError(CitebatchError):
    reason = "ledger_gone"


class OrphanedStateError(CitebatchError):
    reason = "orphaned_state"


def verify_output_owner(job: Job, ledger: Ledger, *, new_ledger: bool = False) -> None:
    replaced_ids = ledger.run_state.replaced_ledger_ids
    published_ids = [manifest["ledger_id"] for pointer in POINTERS if (manifest := read_manifest(job.output, pointer))]
    if foreign_ids := [entry for entry in published_ids if entry not in (ledger.id, *replaced_ids)]:
        if not new_ledger:
            raise LedgerGoneError(
                f"{job.output} was published from a ledger that is not the one in {job.state}, so going on would pay "
                "for every answer again. Restore that directory or correct `state`. To start afresh: run --new-ledger."
            )
        ledger.run_state.replaced_ledger_ids = [*replaced_ids, *foreign_ids]


def switch_provider(job: Job, ledger: Ledger) -> None:
    """Answers are stored independently of the provider, but a batch can be collected only from the one that has it."""
    previous_provider = ledger.run_state.provider
    if job.provider == previous_provider:
        return
    if ledger.batches.list_active():
        raise UsageError(
            f'provider is "{job.provider}", but the job has batches in flight with "{previous_provider}". Change it '
            "back and let the run finish, or stop them with `citebatch cancel`. No answer is billed again afterwards."
        )
    with ledger.transaction():
        for batch in ledger.batches.list_in_phase(Phase.ABANDONED, Phase.COLLECTED):
            ledger.batches.set_phase(batch.nonce, Phase.CLOSED)
        ledger.run_state.provider = job.provider


def record_job_file(job: Job, ledger: Ledger) -> None:
    """Store the job file's path, relative to the directory that holds `.citebatch` if it is inside it."""
    state, directory = ledger.run_state, job.state.parent.parent
    if job.path is None:  # a `Job` built in code may share the state of a job file
        state.job_file_name = state.job_file_name or ""
    else:
        state.job_file_name = str(job.path.relative_to(directory) if job.path.is_relative_to(directory) else job.path)


def describe_orphaned_state(job: Job, files: Sequence[SourceFile]) -> str | None:
    """Describe a default state directory that has paid for these documents, and whose job file no longer exists."""
    if job.path is None or job.state.parts[-2:] != (".citebatch", job.name):
        return None
    candidates = [state for state in _list_nearby_states(job.path.parent) if not _has_job_file(state, job.path.suffix)]
    if not candidates or ((job.state / FILE_NAME).exists() and _has_paid(job.state)):
        return None
    if (orphan := next((state for state in candidates if _is_matching_orphan(state, job, files)), None)) is None:
        return None
    directory = orphan.parents[1].relative_to(job.path.parent, walk_up=True)
    state, output = ((directory / name / orphan.name).as_posix() for name in (".citebatch", "reports"))
    return (
        f"{orphan} holds paid answers for these documents, and its job file {orphan.name}.toml is gone. If it was "
        f'renamed or moved to {job.path}, add state = "{state}" at the top of that file, and '
        f'output = "{output}" unless it sets one. To pay for every answer again: run --new-ledger.'
    )


def _list_nearby_states(directory: Path) -> list[Path]:
    """Return the default state directories in `directory`, one level above it and one level below it."""
    patterns = [(directory, ""), (directory.parent, ""), (directory, "*/")]
    paths = (path for root, prefix in patterns for path in sorted(root.glob(f"{prefix}.citebatch/*/{FILE_NAME}")))
    return [path.parent for path in paths]


def _has_job_file(state: Path, suffix: str) -> bool:
    with suppress(OSError):
        return any(
            path.stem == state.name and path.suffix.lower() in (".toml", suffix) for path in state.parents[1].iterdir()
        )
    return True


def _has_paid(state: Path) -> bool:
    with suppress(*_LEDGER_ERRORS), Ledger.open(state) as ledger:
        return ledger.attempts.has_billable_attempts()
    return True  # the run itself reports a ledger that cannot be opened


def _is_matching_orphan(state: Path, job: Job, files: Sequence[SourceFile]) -> bool:
    with suppress(*_LEDGER_ERRORS), Ledger.open(state) as ledger:
        file_name = ledger.run_state.job_file_name
        if file_name == "" or (file_name and (state.parents[1] / file_name).exists()):
            return False
        return ledger.attempts.has_billable_attempts() and (
            ledger.run_state.documents_location == job.documents or any(_is_known_file(ledger, file) for file in files)
        )
    return False


def _is_known_file(ledger: Ledger, file: SourceFile) -> bool:
    with suppress(OSError):
        record = ledger.readings.find_file(file.name)
        return record is not None and record.sha256 == compute_sha256(file.location)
    return False
