"""Files, and the text that was read from each distinct content."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from pipeline.domain.documents import PackedReading, Passages, ReadingSummary
from pipeline.ledger.database import Database


class FileRecord(NamedTuple):
    name: str
    stamp: str
    sha256: str | None
    content_key: str  # its hash and its extension, which together decide what is read


class ContentRecord(NamedTuple):
    summary: ReadingSummary
    reader_signature: str
    newer_summary: ReadingSummary | None  # of a reading with different text, which is not accepted yet


class Readings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find_file(self, name: str) -> FileRecord | None:
        row = self._database.execute("SELECT name, stamp, sha256, content FROM files WHERE name = ?", name).fetchone()
        return FileRecord(*row) if row else None

    def find_content(self, content_key: str) -> ContentRecord | None:
        row = self._database.execute(
            """SELECT COALESCE(contents.summary, current.summary), reader, newer.summary
               FROM contents JOIN readings current ON current.id = reading_id
                   LEFT JOIN readings newer ON newer.id = newer_reading_id WHERE content = ?""",
            content_key,
        ).fetchone()
        return row and ContentRecord(_decode_summary(row[0]), row[1], row[2] and _decode_summary(row[2]))

    def passages(self, reading_id: str) -> Passages:
        return Passages(self._database.value("SELECT passages FROM readings WHERE id = ?", reading_id))

    def get_original_sections(self, reading_id: str) -> dict[str, str | None]:
        """Return the first section of each passage that `revise` has changed, by the passage's `start`."""
        stored = self._database.value("SELECT original_sections FROM readings WHERE id = ?", reading_id)
        return orjson.loads(stored) if stored else {}

    def save_files(self, files: Iterable[FileRecord]) -> None:
        with self._database.transaction():
            self._database.execute_many("REPLACE INTO files VALUES (?, ?, ?, ?)", list(files))

    def keep(self, content_key: str, reading: PackedReading, reader_signature: str) -> None:
        """Make `reading` the current reading of the content."""
        with self._database.transaction():
            self._insert(reading)
            query = "REPLACE INTO contents (content, reading_id, reader) VALUES (?, ?, ?)"
            self._database.execute(query, content_key, reading.summary.id, reader_signature)

    def save_newer(self, content_key: str, reading: PackedReading, reader_signature: str) -> None:
        """Store `reading` beside the current one, until `accept_newer`."""
        with self._database.transaction():
            self._insert(reading)
            query = "UPDATE contents SET newer_reading_id = ?, reader = ? WHERE content = ?"
            self._database.execute(query, reading.summary.id, reader_signature, content_key)

    def accept_newer(self) -> None:
        with self._database.transaction():
            self._database.execute(
                """UPDATE contents SET reading_id = newer_reading_id, summary = NULL, newer_reading_id = NULL
                   WHERE newer_reading_id IS NOT NULL"""
            )

    def revise(self, content_key: str, reading: PackedReading, reader_signature: str) -> None:
        """Replace the current reading with one that has the same id and passage texts, so cache keys stay valid."""
        reading_id = reading.summary.id
        pairs = zip(self.passages(reading_id), Passages(reading.passages), strict=True)
        replaced_sections = {str(old.start): old.section for old, new in pairs if old.section != new.section}
        with self._database.transaction():
            self._database.execute(
                "UPDATE readings SET passages = ?, original_sections = ? WHERE id = ?",
                *(reading.passages, orjson.dumps(replaced_sections | self.get_original_sections(reading_id))),
                reading_id,
            )
            self._database.execute(
                "UPDATE contents SET summary = ?, reader = ?, newer_reading_id = NULL WHERE content = ?",
                *(orjson.dumps(reading.summary), reader_signature, content_key),
            )
            self._database.execute(
                """UPDATE subjects SET state = 'stale'
                   WHERE name IN (SELECT name FROM subject_history WHERE kind = 'reading' AND value = ?)""",
                reading_id,
            )

    def set_reader_signature(self, content_key: str, reader_signature: str) -> None:
        with self._database.transaction():
            self._database.execute("UPDATE contents SET reader = ? WHERE content = ?", reader_signature, content_key)

    def invalidate_incomplete_results(self) -> None:
        """Change every signature but not its version part, so that each file with a gap is read again."""
        with self._database.transaction():
            self._database.execute("UPDATE contents SET reader = reader || '-retry' WHERE reader NOT LIKE '%-retry'")

    def invalidate_all(self) -> None:
        with self._database.transaction():
            self._database.execute("DELETE FROM contents")

    def erase(self, reading_ids: Iterable[str]) -> None:
        """Delete these readings, and any that nothing refers to, such as their unaccepted newer versions."""
        selected = "(SELECT value FROM json_each(?))"
        ids = orjson.dumps(list(reading_ids)).decode()
        with self._database.transaction():
            self._database.execute(
                f"DELETE FROM files WHERE content IN (SELECT content FROM contents WHERE reading_id IN {selected})", ids
            )
            self._database.execute(f"DELETE FROM contents WHERE reading_id IN {selected}", ids)
            self._database.execute(
                """DELETE FROM readings WHERE id NOT IN (
                       SELECT reading_id FROM contents
                       UNION SELECT newer_reading_id FROM contents WHERE newer_reading_id IS NOT NULL
                       UNION SELECT value FROM subject_history WHERE kind = 'reading')"""
            )

    def _insert(self, reading: PackedReading) -> None:
        summary, passages = reading
        query = "INSERT OR IGNORE INTO readings (id, summary, passages) VALUES (?, ?, ?)"
        self._database.execute(query, summary.id, orjson.dumps(summary), passages)


def _decode_summary(stored: bytes) -> ReadingSummary:
    return ReadingSummary.from_json(orjson.loads(stored))
