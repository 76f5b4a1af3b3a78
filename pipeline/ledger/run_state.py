"""Job-wide state that lasts between runs: typed attributes, each stored as one JSON value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from pipeline.ledger.database import Database


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialState:
    """The field names are a stored format."""

    signature: str  # of the cache keys and effort on trial
    subjects: Sequence[str] = ()  # those of the trial in progress
    after: int = 0  # the last attempt's sequence number when it began
    failed: int = 0  # the count of failed trials
    odd: Sequence[str] = ()  # the subjects that failed one
    error: str = ""


class _StoredValue[T]:
    """Reads and writes the ledger on each access, because other processes change some values during a run."""

    def __init__(self, stored_name: str, default: T, decode: Callable[[Any], T] = lambda value: value) -> None:
        self._stored_name, self._default, self._decode = stored_name, default, decode

    def __get__(self, store: RunStateStore, _: type) -> T:
        stored = store.database.value("SELECT value FROM notes WHERE name = ?", self._stored_name)
        value = None if stored is None else orjson.loads(stored)
        return self._default if value is None else self._decode(value)

    def __set__(self, store: RunStateStore, value: T) -> None:
        if value != self.__get__(store, RunStateStore):
            with store.database.transaction():
                store.database.execute("REPLACE INTO notes VALUES (?, ?)", self._stored_name, orjson.dumps(value))


@dataclass(slots=True)
class RunStateStore:
    """Timestamps are seconds since the epoch."""

    database: Database

    ledger_id = _StoredValue("id", "")
    replaced_ledger_ids = _StoredValue[Sequence[str]]("replaced_ledgers", ())
    revision = _StoredValue("revision", 0)  # changes whenever a publication would differ

    # The job as the last run saw it.
    job_file_name = _StoredValue[str | None]("job_file", None)  # empty for a job built in code
    documents_location = _StoredValue[str | None]("documents", None)
    engine_name = _StoredValue[str | None]("engine", None)
    provider = _StoredValue("provider", "anthropic")
    models = _StoredValue[Sequence[str]]("models", (), tuple)
    analysis_fingerprint = _StoredValue[str | None]("method", None)
    input_fingerprint = _StoredValue[str | None]("inventory", None)
    outdated_subject_count = _StoredValue("outdated_subjects", 0)  # those that await --accept-new-readings

    # Deadlines.
    due_setting = _StoredValue[str | None]("due_setting", None)
    publication_due_at = _StoredValue[float | None]("owed_by", None)  # the earliest that `latest` has not met
    real_time_until = _StoredValue("hurried_until", 0.0)  # work due by then is sent in real time
    abandoned_until = _StoredValue("forgone_until", 0.0)  # due times up to then cannot be met

    # Dispatch.
    is_cancel_requested = _StoredValue("cancel_requested", False)
    max_batch_size = _StoredValue[int | None]("queue_room", None)  # lowered after the account's queue was full
    outage = _StoredValue[tuple[float, int] | None]("trouble_spell", None, tuple)  # its start and failed step count
    trial = _StoredValue[TrialState | None]("trial", None, lambda fields: TrialState(**fields))
    proven_cache_keys = _StoredValue[Sequence[str]]("proven", ())

    # Operations that a later run must resume.
    refreshing_engine = _StoredValue[str | None]("refreshing", None)
    refreshing_questions = _StoredValue[Mapping[str, Sequence[str]]]("refreshing_questions", {})  # ids by engine
    is_erasure_pending = _StoredValue("erasing", False)
    unreported_failure_count = _StoredValue("unreported_failures", 0)

    # What analysis and publication have covered.
    cascade = _StoredValue[Any]("cascade", None)
    summarized_revisions = _StoredValue[Sequence[int]]("summarised", (), tuple)
    assessed_review_revision = _StoredValue("assessed_review_revision", 0)
    published_review_revision = _StoredValue("published_review_revision", 0)
    published_response_count = _StoredValue("settled_when_published", 0)

    def increment_revision(self) -> None:
        with self.database.transaction():
            self.revision += 1
