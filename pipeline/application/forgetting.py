"""Erasing a subject's text from the ledger and from the kept runs."""

import difflib
import shutil
from contextlib import suppress
from typing import NamedTuple

from pipeline.analysis.summary import make_source_prefix
from pipeline.application.job_lock import acquire_job_lock
from pipeline.application.publishing import erase_subject
from pipeline.domain.documents import Subject
from pipeline.domain.job import Job
from pipeline.errors import UsageError
from pipeline.ledger import Ledger
from pipeline.reading.table_rows import stream_table_rows
from pipeline.storage.locations import compute_sha256

_EMPTY_SUBJECT_KEY = Subject(name="", documents=()).key


class Erasure(NamedTuple):
    subject: str
    texts: int
    shared_with: list[str]  # other subjects that have had one of its files, whose text therefore stays
    still_present: bool  # its files are still there, so the next run will read and ask it again


def forget_subject(job: Job, name: str) -> Erasure:
    with acquire_job_lock(job) as ledger:
        subjects = ledger.subjects
        current_names = subjects.names()
        complete_erasure(job, ledger)
        if not subjects.get_history(name, "key"):
            matches = difflib.get_close_matches(name, current_names, n=1)
            hint = f"Did you mean {matches[0]!r}?" if matches else "findings.parquet lists the names."
            raise UsageError(f"The job has never had a subject named {name!r}, or it is forgotten already. {hint}")
        aliases = _find_aliases(ledger, name, set(current_names))
        reading_ids, sharing_names = _find_exclusive_values(ledger, aliases, "reading")
        keys, _ = _find_exclusive_values(ledger, aliases, "key")
        is_present = _is_present(job, subjects.get(name))
        for alias in aliases:
            # Publications first: after an interruption the ledger still knows the name, so the call can be repeated.
            erase_subject(job, ledger, alias)
        with ledger.transaction():
            for alias in aliases:
                keys |= ledger.attempts.find_summary_keys(make_source_prefix(alias))
                for store in (subjects, ledger.reviews):
                    store.forget(alias)
            ledger.attempts.erase(keys)
            ledger.readings.erase(reading_ids)
            ledger.summaries.replace_all([])
            subjects.invalidate_inputs()
            ledger.run_state.trial, ledger.run_state.is_erasure_pending = None, True
        complete_erasure(job, ledger)
    return Erasure(name, len(reading_ids), sorted(sharing_names), is_present)


def complete_erasure(job: Job, ledger: Ledger) -> None:
    """Do the part that no transaction can hold. If it is interrupted, the next run or `forget` repeats it."""
    if not ledger.run_state.is_erasure_pending:
        return
    from pipeline.engines.local.engine import CACHE_DIRECTORY

    # The local engine's trained model may hold the subject's words, and training it again is free.
    with suppress(FileNotFoundError):
        shutil.rmtree(job.state / CACHE_DIRECTORY)
    ledger.database.scrub()
    ledger.run_state.is_erasure_pending = False


def _find_aliases(ledger: Ledger, name: str, current_names: set[str]) -> set[str]:
    """A removed subject that had the same documents is this one under an earlier name."""
    aliases, unvisited = set(), {name}
    while unvisited:
        aliases.add(alias := unvisited.pop())
        for key, other_names in ledger.subjects.get_history(alias, "key").items():
            if key != _EMPTY_SUBJECT_KEY:
                unvisited |= set(other_names) - current_names - aliases
    return aliases


def _find_exclusive_values(ledger: Ledger, names: set[str], kind: str) -> tuple[set[str], set[str]]:
    """Return the keys or readings that only `names` have had, and the other subjects that have had the rest."""
    histories = (ledger.subjects.get_history(name, kind) for name in names)
    others = {value: set(owners) - names for history in histories for value, owners in history.items()}
    return {value for value, owners in others.items() if not owners}, set().union(*others.values())


def _is_present(job: Job, subject: Subject) -> bool:
    if not (table := job.document_table):
        return any(_exists(document.location) for document in subject.documents)
    rows = stream_table_rows(job.documents, text_column=table.text_column, id_column=table.id_column, sheet=table.sheet)
    hashes = {document.sha256 for document in subject.documents}
    with suppress(UsageError):
        return any(row.content_hash in hashes for row in rows)
    return False


def _exists(location: str) -> bool:
    try:
        compute_sha256(location)
    except OSError:
        return False
    return True
