"""The job's subjects, their states, and the rows of their last assessment.

The rows are a cache: a subject that is marked stale is assessed again from its stored responses.
"""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import batched
from typing import Any, NamedTuple, cast

import orjson

from pipeline.domain.documents import Document, Subject
from pipeline.domain.rows import DocumentRow, EvidenceRow, FindingRow, SubjectRows
from pipeline.ledger.database import Database
from pipeline.ledger.run_state import RunStateStore

_IS_UNFINISHED = "state IN ('stale', 'ready', 'waiting')"


class State(StrEnum):
    STALE = "stale"  # its inputs changed since it was last assessed
    READY = "ready"  # it has tasks that are not sent yet
    WAITING = "waiting"
    DONE = "done"


class QueuedSubject(NamedTuple):
    name: str
    state: State
    due_at: float | None


class Cohort(NamedTuple):
    """The unfinished subjects that share a due time."""

    due_at: float
    subject_count: int
    character_count: int
    pending_finding_count: int


class Subjects:
    def __init__(self, database: Database, run_state: RunStateStore) -> None:
        self._database = database
        self._run_state = run_state

    def names(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT name FROM subjects ORDER BY name")]

    def keys(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT name, key FROM subjects"))

    def get(self, name: str) -> Subject:
        return decode_subject(name, self._database.value("SELECT documents FROM subjects WHERE name = ?", name) or "[]")

    def document_names(self) -> set[str]:
        stored = self._database.execute("SELECT documents FROM subjects")
        return {document["name"] for (documents,) in stored for document in orjson.loads(documents)}

    def put(self, subjects: Sequence[Subject]) -> None:
        from pipeline.ledger.staging import SubjectStaging

        staging = SubjectStaging(self._database, self)
        staging.add_changed([(subject, None) for subject in subjects])
        staging.apply(removed_names=())

    def invalidate_inputs(self) -> None:
        """Make the next ingestion process every subject."""
        with self._database.transaction():
            self._database.execute("UPDATE subjects SET signature = NULL")
            self._run_state.input_fingerprint = None

    def add_to_history(self, subjects: Iterable[Subject]) -> None:
        """Record the subjects' keys and readings, so that `forget` also finds earlier versions."""
        rows = [
            (subject.name, *entry)
            for subject in subjects
            for entry in [("key", subject.key), *[("reading", document.reading.id) for document in subject.documents]]
        ]
        with self._database.transaction():
            self._database.execute_many("INSERT OR IGNORE INTO subject_history VALUES (?, ?, ?)", rows)

    def remove(self, names: Iterable[str]) -> None:
        rows = [(name,) for name in names]
        if rows:
            with self._database.transaction():
                self._database.execute_many("DELETE FROM subjects WHERE name = ?", rows)
                self._database.execute_many("DELETE FROM subject_rows WHERE name = ?", rows)
                self._run_state.increment_revision()

    def choose_sample(self, names: Sequence[str]) -> None:
        with self._database.transaction():
            self._database.execute("UPDATE subjects SET sampled = 0")
            self._database.execute_many("UPDATE subjects SET sampled = 1 WHERE name = ?", [(name,) for name in names])

    def mark_stale(self, keys: Iterable[str] | None = None) -> None:
        with self._database.transaction():
            if keys is None:
                self._database.execute("UPDATE subjects SET state = 'stale'")
            else:
                self._database.execute_many("UPDATE subjects SET state = 'stale' WHERE key = ?", [(k,) for k in keys])

    def mark_stale_by_name(self, names: Iterable[str]) -> None:
        with self._database.transaction():
            self._database.execute_many("UPDATE subjects SET state = 'stale' WHERE name = ?", [(n,) for n in names])

    def mark_waiting(self, keys: Iterable[str]) -> None:
        with self._database.transaction():
            # Left to choose, SQLite takes the index by state, and scans every ready subject for each key.
            self._database.execute_many(
                "UPDATE subjects INDEXED BY subjects_by_key SET state = 'waiting' WHERE key = ? AND state = 'ready'",
                [(key,) for key in keys],
            )

    def iterate_queue(self, sample_only: bool, page_size: int) -> Iterator[list[QueuedSubject]]:
        """Yield the stale and ready subjects in pages. Started ones come first, so a short budget completes them."""
        ordered = self._database.execute(
            f"""SELECT rowid FROM subjects WHERE state IN ('stale', 'ready') {_filter_sample(sample_only)}
                ORDER BY NOT EXISTS (SELECT 1 FROM attempts WHERE attempts.key = subjects.key AND outcome = 'succeeded'
                                     AND NOT superseded),
                         due_at IS NULL, due_at, name"""
        )
        query = "SELECT name, state, due_at FROM json_each(?) CROSS JOIN subjects ON subjects.rowid = value"
        for row_ids in batched(array("q", (row_id for (row_id,) in ordered)), page_size, strict=False):
            rows = self._database.execute(query, orjson.dumps(row_ids).decode())
            yield [QueuedSubject(name, State(state), due_at) for name, state, due_at in rows]

    def iterate_trial_candidates(
        self, sample_only: bool, last_names: Sequence[str], min_characters: int
    ) -> Iterator[str]:
        """Yield the queued subjects, shortest first. `last_names` and those under `min_characters` come last."""
        ordered = self._database.execute(
            f"""SELECT rowid FROM subjects WHERE state IN ('stale', 'ready') {_filter_sample(sample_only)}
                ORDER BY name IN (SELECT value FROM json_each(?)), characters < ?, characters, name""",
            orjson.dumps(last_names).decode(),
            min_characters,
        )
        for row_id in array("q", (row_id for (row_id,) in ordered)):
            yield self._database.value("SELECT name FROM subjects WHERE rowid = ?", row_id)

    def states(self, sample_only: bool = False) -> Counter[State]:
        query = f"SELECT state, COUNT(*) FROM subjects WHERE TRUE {_filter_sample(sample_only)} GROUP BY 1"
        return Counter({State(state): count for state, count in self._database.execute(query)})

    def counts(self, sample_only: bool = False) -> Counter[str]:
        """Return the findings by status, as last assessed."""
        total: Counter[str] = Counter()
        query = "SELECT counts, COUNT(*) FROM subjects WHERE sampled >= ? GROUP BY 1"
        for counts, subjects in self._database.execute(query, sample_only):
            total.update({status: count * subjects for status, count in orjson.loads(counts).items()})
        return total

    def save(self, name: str, state: State, counts: Counter[str]) -> None:
        with self._database.transaction():
            self._database.execute(
                "UPDATE subjects SET state = ?1, counts = ?2, due_at = IIF(?1 = 'done', NULL, due_at) WHERE name = ?3",
                state,
                orjson.dumps(counts),
                name,
            )

    def save_rows(self, name: str, rows: SubjectRows) -> None:
        with self._database.transaction():
            changed = self._database.execute(
                """INSERT INTO subject_rows VALUES (?, ?)
                   ON CONFLICT (name) DO UPDATE SET rows = excluded.rows WHERE rows != excluded.rows""",
                name,
                orjson.dumps(rows),
            ).rowcount
            if changed:
                self._run_state.increment_revision()

    def clear_due_times(self) -> None:
        with self._database.transaction():
            self._database.execute("UPDATE subjects SET due_at = NULL")

    def assign_due_time(self, due_at: float, sample_only: bool) -> int:
        """Set `due_at` on the unfinished subjects that have none, and return their count."""
        query = (
            f"UPDATE subjects SET due_at = ? WHERE due_at IS NULL AND {_IS_UNFINISHED} {_filter_sample(sample_only)}"
        )
        with self._database.transaction():
            return self._database.execute(query, due_at).rowcount

    def list_cohorts(self, question_count: int, sample_only: bool = False) -> list[Cohort]:
        rows = self._database.execute(
            f"""SELECT due_at, COUNT(*), SUM(characters),
                   SUM(IIF(state = 'stale', ?, COALESCE(json_extract(CAST(counts AS TEXT), '$.pending'), 0)))
               FROM subjects WHERE {_IS_UNFINISHED} AND due_at IS NOT NULL {_filter_sample(sample_only)}
               GROUP BY 1 ORDER BY 1""",
            question_count,
        )
        return [Cohort(*row) for row in rows]

    def rows(self, sample_only: bool = False) -> Iterator[SubjectRows]:
        for (name,) in self._database.execute(
            "SELECT name FROM subjects WHERE sampled >= ? ORDER BY name", sample_only
        ).fetchall():
            if rows := self.load_rows(name):
                yield rows

    def has_rows(self, name: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM subject_rows WHERE name = ?", name))

    def list_names_without_rows(self, sample_only: bool) -> list[str]:
        query = f"""SELECT name FROM subjects WHERE {_IS_UNFINISHED} {_filter_sample(sample_only)}
                    AND name NOT IN (SELECT name FROM subject_rows)"""
        return [name for (name,) in self._database.execute(query)]

    def load_rows(self, name: str) -> SubjectRows | None:
        stored = self._database.value("SELECT rows FROM subject_rows WHERE name = ?", name)
        return _decode_rows(stored) if stored else None

    def get_history(self, name: str, kind: str) -> dict[str, list[str]]:
        """Return each key or reading that this subject has had, with the other subjects that have had it too."""
        found = self._database.execute(
            """SELECT own.value, other.name FROM subject_history own
               LEFT JOIN subject_history other ON (other.kind, other.value) = (own.kind, own.value)
                   AND other.name != own.name
               WHERE own.name = ? AND own.kind = ?""",
            name,
            kind,
        )
        shared: dict[str, list[str]] = {}
        for value, other in found:
            shared.setdefault(value, []).extend([other] if other else [])
        return shared

    def forget(self, name: str) -> None:
        with self._database.transaction():
            self.remove([name])
            self._database.execute("DELETE FROM subject_history WHERE name = ?", name)


def encode_subject(subject: Subject) -> tuple[str, str, bytes, int]:
    """Return the columns `name`, `key`, `documents` and `characters`."""
    character_count = sum(document.reading.characters for document in subject.readable)
    return subject.name, subject.key, orjson.dumps(subject.documents), character_count


def decode_subject(name: str, documents: bytes | str) -> Subject:
    return Subject(name=name, documents=tuple(map(Document.from_json, orjson.loads(documents))))


def _filter_sample(sample_only: bool) -> str:
    """Omit the condition where possible, so that SQLite can answer from the index on `state`."""
    return "AND sampled" if sample_only else ""


def _decode_rows(stored: bytes) -> SubjectRows:
    """Rows of format 1 get null for the newer columns, so that they are usable until the subject is assessed again."""
    rows: Any = orjson.loads(stored)
    if "items" not in rows:
        rows |= {"items": [], "attributes": {}}
        for table, row_type, defaults in (
            ("findings", FindingRow, {"reason_codes": []}),
            ("evidence", EvidenceRow, {"layout_uncertain": False}),
            ("documents", DocumentRow, {}),
        ):
            rows[table] = [dict.fromkeys(row_type.__annotations__) | defaults | row for row in rows[table]]
    return cast(SubjectRows, rows)
