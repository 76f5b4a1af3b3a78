"""The subjects that the documents give now, held in a temporary table until they replace the ledger's subjects.

Staging takes no write lock and little memory, and `plan` inspects the result without applying it.
"""

from collections.abc import Iterable, Iterator, Sequence

import orjson

from pipeline.domain.documents import Subject
from pipeline.ledger.database import Database
from pipeline.ledger.subjects import Subjects, decode_subject, encode_subject

_PAGE_SIZE = 500


class SubjectStaging:
    def __init__(self, database: Database, subjects: Subjects) -> None:
        self._database = database
        self._subjects = subjects
        database.execute("DROP TABLE IF EXISTS temp.staged")
        # `documents` is null for a subject that is unchanged.
        database.execute(
            """CREATE TEMP TABLE staged (
                   name TEXT PRIMARY KEY, key TEXT, documents BLOB, characters INTEGER, signature TEXT)"""
        )

    def add_unchanged(self, signatures: Sequence[tuple[str, str]]) -> set[str]:
        """Stage the (name, signature) pairs that equal the ledger's, and return their names."""
        rows = self._database.execute(
            """INSERT INTO staged (name, key) SELECT name, subjects.key FROM json_each(?) pair CROSS JOIN subjects
               ON name = pair.value ->> 0 AND signature = pair.value ->> 1 RETURNING name""",
            orjson.dumps(signatures).decode(),
        )
        return {name for (name,) in rows}

    def add_changed(self, subjects: Sequence[tuple[Subject, str | None]]) -> None:
        """Stage subjects with their signatures. A subject whose signature is None never counts as unchanged."""
        if subjects:
            rows = [(*encode_subject(subject), signature) for subject, signature in subjects]
            with self._database.transaction():
                self._database.execute_many("INSERT INTO staged VALUES (?, ?, ?, ?, ?)", rows)
                self._subjects.add_to_history(subject for subject, _ in subjects)

    def count_subjects(self) -> int:
        return int(self._database.value("SELECT COUNT(*) FROM staged"))

    def list_removed_names(self) -> list[str]:
        """Return the ledger's subjects that are not staged, which includes the renamed ones."""
        return self._list_names("name NOT IN (SELECT name FROM staged)")

    def list_lost_names(self) -> list[str]:
        """Return the ledger's subjects that are removed or left with no documents, and were not renamed."""
        non_empty = "FROM staged WHERE documents IS NULL OR length(documents) > 2"
        return self._list_names(
            f"length(documents) > 2 AND name NOT IN (SELECT name {non_empty}) AND key NOT IN (SELECT key {non_empty})"
        )

    def iterate_subjects(self) -> Iterator[Subject]:
        query = """SELECT name, COALESCE(staged.documents, subjects.documents)
                   FROM staged LEFT JOIN subjects USING (name) WHERE name > ? ORDER BY name LIMIT ?"""
        last_name = ""
        while rows := self._database.execute(query, last_name, _PAGE_SIZE).fetchall():
            last_name = rows[-1][0]
            yield from (decode_subject(*row) for row in rows)

    def apply(self, removed_names: Iterable[str]) -> None:
        with self._database.transaction():
            self._subjects.remove(removed_names)
            self._database.execute(
                """INSERT INTO subjects (name, key, documents, characters, signature)
                   SELECT * FROM staged WHERE documents IS NOT NULL
                   ON CONFLICT (name) DO UPDATE SET state = IIF(documents = excluded.documents, state, 'stale'),
                       due_at = IIF(key = excluded.key, due_at, NULL), key = excluded.key,
                       documents = excluded.documents, characters = excluded.characters,
                       signature = excluded.signature"""
            )

    def _list_names(self, condition: str) -> list[str]:
        rows = self._database.execute(f"SELECT name FROM subjects WHERE {condition} ORDER BY name")
        return [name for (name,) in rows]
