"""The SQLite connection, its transactions and its schema migrations."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pipeline.errors import CitebatchError

# `NNNN_name.sql` takes a ledger to format NNNN. A released migration is never edited.
MIGRATIONS = {int(path.name[:4]): path for path in sorted((Path(__file__).parent / "migrations").glob("*.sql"))}
BUSY_TIMEOUT_SECONDS = 60


class Database:
    def __init__(self, path: Path | None) -> None:
        """Open and migrate the file at `path` or, for None, a temporary database that is deleted on close."""
        self.path = path
        if path and not path.exists():
            path.touch(mode=0o600)
        self._connection = sqlite3.connect(path or "", autocommit=True, timeout=BUSY_TIMEOUT_SECONDS)
        try:
            # Commit-before-submit requires that a commit survives a power failure. On macOS only fullfsync flushes
            # the drive's cache.
            self._connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
            self._migrate()
        except BaseException:
            self.close()
            raise

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.execute(sql, *parameters).fetchone()
        return row[0] if row else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Every write goes through here. An inner transaction joins the outer one.

        Other processes record reviews during a run, so a transaction must not span a request or the reading of a file.
        """
        if self._connection.in_transaction:
            yield
            return
        try:
            self.execute("BEGIN IMMEDIATE")
            yield
            self.commit()
        finally:
            if self._connection.in_transaction:
                self.execute("ROLLBACK")

    def commit(self) -> None:
        self.execute("COMMIT")

    def close(self) -> None:
        self._connection.close()

    def scrub(self) -> None:
        """Rewrite the file, so that deleted text is gone from free pages and from the write-ahead log."""
        self.execute("VACUUM")
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self) -> None:
        """Apply the pending migrations and their version numbers in one transaction."""
        version, latest_version = self.value("PRAGMA user_version"), max(MIGRATIONS)
        if version > latest_version:
            raise CitebatchError(
                f"The ledger {self.path} has format {version}, and this citebatch reads up to {latest_version}. "
                "Upgrade citebatch."
            )
        if version == 0:
            self._connection.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;")
        if version < latest_version:
            with self.transaction():
                for number, path in MIGRATIONS.items():
                    if number > self.value("PRAGMA user_version"):  # another process may have applied it
                        self._connection.executescript(f"{path.read_text('utf-8')}\nPRAGMA user_version = {number};")
