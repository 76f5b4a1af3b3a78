"""The review log and the audit samples."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any, Literal, NamedTuple

import orjson

from pipeline.domain.finding_snapshot import FindingSnapshot, compute_question_key
from pipeline.domain.questions import Question
from pipeline.domain.reviews import UNNAMED_PREFIX, Review, make_review_id
from pipeline.domain.row_codes import compute_content_key
from pipeline.ledger.database import Database

type NameColumn = Literal["subject", "question_id"]
type KeyedName = tuple[str, str]  # a subject and its content key, or a question id and its question key

# The columns of `reviews`, the fields of `Review`, and the keys of a published record.
_COLUMNS = (
    *("subject", "question_id", "decision", "correction", "note", "reviewer", "reviewed_at", "decided_at", "source"),
    *("file_sha256", "row_code", "seen_count", "settles_dispute", "is_superseded", "expires_on"),
    *("subject_key", "question_key", "snapshot"),
)
_KEY_COLUMNS = {"subject": "subject_key", "question_id": "question_key"}
_TABLES = ("reviews", "audit_items")


class Audit(NamedTuple):
    id: int
    drawn_at: float
    seed: int
    bound: float
    strata: dict[str, dict[str, int]]  # by status: `population` and `sampled`


def encode_review(review: Review) -> str:
    return orjson.dumps({**_get_fields(review), "snapshot": orjson.Fragment(review.snapshot.encode())}).decode()


def decode_review(record: str) -> Review:
    fields = orjson.loads(record)
    return Review(**{**fields, "snapshot": FindingSnapshot.decode(orjson.dumps(fields["snapshot"]))})


def _get_fields(review: Review) -> dict[str, Any]:
    return {name: getattr(review, name) for name in _COLUMNS}


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    def revision(self) -> int:
        """Return a number that changes whenever reviews or audits would change a publication."""
        return int(self._database.value("SELECT revision FROM review_revision"))

    @contextmanager
    def read_consistently(self) -> Iterator[None]:
        """Read one state of the ledger, without blocking its writers."""
        self._database.execute("SAVEPOINT read_consistently")
        try:
            yield
        finally:
            self._database.execute("RELEASE read_consistently")

    def add(self, reviews: Sequence[Review]) -> None:
        if reviews:
            rows = [[*{**_get_fields(review), "snapshot": review.snapshot.encode()}.values()] for review in reviews]
            statement = f"INSERT INTO reviews ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
            with self._database.transaction():
                self._database.execute_many(statement, rows)
                self._increment_revision()

    def load_logs(self, subject: str) -> dict[str, list[Review]]:
        """Return the subject's reviews by question id, oldest first."""
        logs = defaultdict(list)
        query = f"SELECT {', '.join(_COLUMNS)} FROM reviews WHERE subject = ? ORDER BY reviewed_at, id"
        for *values, snapshot in self._database.execute(query, subject).fetchall():
            fields = dict(zip(_COLUMNS[:-1], values, strict=True))
            review = Review(**fields, snapshot=FindingSnapshot.decode(snapshot))
            logs[review.question_id].append(review)
        return dict(logs)

    def has_subject(self, subject: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM reviews WHERE subject = ?", subject))

    def count_by_subject(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT subject, COUNT(*) FROM reviews GROUP BY 1 ORDER BY 1"))

    def get_subject_revisions(self, today: date) -> dict[str, str]:
        """Return, for each reviewed subject, a text that changes with its log and when one of its waivers expires."""
        query = """SELECT subject, printf('%d %d %f %d', COUNT(*), SUM(id), MAX(reviewed_at), SUM(expires_on < ?))
                   FROM reviews GROUP BY 1 ORDER BY 1"""
        return dict(self._database.execute(query, today.isoformat()))

    def list_review_ids(self) -> set[str]:
        query = "SELECT reviewed_at, reviewer, row_code, decision FROM reviews"
        return {make_review_id(*row) for row in self._database.execute(query)}

    def list_signatures(self) -> list[tuple[str, str, float]]:
        """Return each review's finding id at the time of the review, its reviewer and `reviewed_at`."""
        query = "SELECT CAST(snapshot AS TEXT) ->> '$.finding.finding_id', reviewer, reviewed_at FROM reviews"
        return self._database.execute(query).fetchall()

    def has_compared_run(self, run_id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM compared_runs WHERE run_id = ?", run_id))

    def add_compared_run(self, run_id: str) -> None:
        with self._database.transaction():
            self._database.execute("INSERT OR IGNORE INTO compared_runs VALUES (?)", run_id)

    def has_file(self, sha256: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM review_files WHERE sha256 = ?", sha256))

    def add_file(self, sha256: str) -> None:
        with self._database.transaction():
            self._database.execute("INSERT OR IGNORE INTO review_files VALUES (?)", sha256)

    def find_unnamed_reviewer(self, source: str) -> str | None:
        """Return the name that was generated for an earlier version of the file `source` in the inbox."""
        query = """SELECT reviewer FROM reviews
                   WHERE source = ? AND reviewer IN (SELECT ? || substr(sha256, 1, 6) FROM review_files)
                   ORDER BY id DESC LIMIT 1"""
        name: str | None = self._database.value(query, source, UNNAMED_PREFIX)
        return name

    def add_audit(self, audit: Audit, snapshots: Iterable[FindingSnapshot]) -> None:
        rows = [
            (
                audit.id,
                *(snapshot.finding[name] for name in ("finding_id", "subject", "question_id")),
                *(snapshot.content_key, compute_question_key(snapshot.question), snapshot.encode()),
            )
            for snapshot in snapshots
        ]
        columns = "audit_id, finding_id, subject, question_id, subject_key, question_key, snapshot"
        with self._database.transaction():
            self._database.execute("INSERT INTO audits VALUES (?, ?, ?, ?, ?)", *audit[:-1], orjson.dumps(audit.strata))
            self._database.execute_many(f"INSERT INTO audit_items ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            self._increment_revision()

    def list_audits(self) -> list[Audit]:
        """Oldest first."""
        rows = self._database.execute("SELECT * FROM audits ORDER BY id")
        return [Audit._make([*values, orjson.loads(strata)]) for *values, strata in rows]

    def load_audit_items(self, audit_id: int) -> dict[tuple[str, str], FindingSnapshot]:
        """Return the findings as they were drawn, by their current subject and question id."""
        query = "SELECT subject, question_id, snapshot FROM audit_items WHERE audit_id = ? ORDER BY rowid"
        rows = self._database.execute(query, audit_id)
        return {(subject, question_id): FindingSnapshot.decode(snapshot) for subject, question_id, snapshot in rows}

    def load_content_keys(self) -> dict[str, str]:
        """Return the content key of each of the job's current subjects."""
        return {
            name: compute_content_key(document["sha256"] for document in orjson.loads(documents))
            for name, documents in self._database.execute("SELECT name, documents FROM subjects ORDER BY name")
        }

    def list_keyed_names(self, column: NameColumn) -> list[KeyedName]:
        selects = (f"SELECT {column}, {_KEY_COLUMNS[column]} FROM {table}" for table in _TABLES)
        return self._database.execute(f"{' UNION '.join(selects)} ORDER BY 1, 2").fetchall()

    def list_removed_subjects(self) -> list[str]:
        """Return the reviewed subjects that the job no longer has, unless a finished run has recorded their removal."""
        query = """SELECT DISTINCT subject FROM reviews WHERE subject NOT IN (SELECT name FROM subjects)
                   AND NOT EXISTS (
                       SELECT 1 FROM (SELECT answer_digest FROM subject_states WHERE subject = reviews.subject
                                      ORDER BY run_number DESC LIMIT 1) WHERE answer_digest IS NULL)"""
        return [name for (name,) in self._database.execute(query)]

    def list_new_subjects(self) -> list[str]:
        """Return the subjects that have neither been assessed nor reviewed."""
        query = "SELECT name FROM subjects EXCEPT SELECT name FROM subject_rows EXCEPT SELECT subject FROM reviews"
        return [name for (name,) in self._database.execute(query)]

    def get_reviewed_question(self, question_id: str, question_key: str) -> Question | None:
        """Return the question as its newest reviewer saw it."""
        query = "SELECT snapshot FROM reviews WHERE question_id = ? AND question_key = ? ORDER BY id DESC LIMIT 1"
        encoded = self._database.value(query, question_id, question_key)
        return FindingSnapshot.decode(encoded).question if encoded else None

    def rename(self, column: NameColumn, renames: Mapping[KeyedName, KeyedName]) -> None:
        """Apply all `renames` at once, so that two names can be swapped."""
        key_column = _KEY_COLUMNS[column]
        with self._database.transaction():
            for table in _TABLES:
                rows = self._database.execute(f"SELECT rowid, {column}, {key_column} FROM {table}").fetchall()
                self._database.execute_many(
                    f"UPDATE {table} SET {column} = ?, {key_column} = ? WHERE rowid = ?",
                    [(*renames[name, key], rowid) for rowid, name, key in rows if (name, key) in renames],
                )
            self._increment_revision()

    def upgrade_snapshots(self, upgrade: Callable[[str, FindingSnapshot], tuple[FindingSnapshot, str]]) -> None:
        """Rewrite the version 1 rows. `upgrade` takes the subject, and returns the snapshot and the subject's key."""
        for table in _TABLES:
            updates = []
            query = f"SELECT rowid, subject, snapshot FROM {table} WHERE subject_key IS NULL"
            for rowid, subject, encoded in self._database.execute(query).fetchall():
                snapshot, subject_key = upgrade(subject, FindingSnapshot.decode(encoded))
                updates.append((snapshot.encode(), subject_key, compute_question_key(snapshot.question), rowid))
            if updates:
                with self._database.transaction():
                    self._database.execute_many(
                        f"UPDATE {table} SET snapshot = ?, subject_key = ?, question_key = ? WHERE rowid = ?", updates
                    )

    def forget(self, subject: str) -> None:
        """Erase the subject's reviews and audit items, which contain its quotes."""
        with self._database.transaction():
            for table in _TABLES:
                self._database.execute(f"DELETE FROM {table} WHERE subject = ?", subject)
            self._increment_revision()

    def _increment_revision(self) -> None:
        self._database.execute("UPDATE review_revision SET revision = revision + 1")
