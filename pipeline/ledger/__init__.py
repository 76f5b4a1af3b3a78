"""The job's SQLite file. All SQL is in this package."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from pipeline.ledger import attempts, baseline, batches, readings, reviews, run_state, subjects, summaries
from pipeline.ledger.database import Database

FILE_NAME = "ledger.sqlite"


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.run_state = run_state.RunStateStore(database)
        self.readings = readings.Readings(database)
        self.subjects = subjects.Subjects(database, self.run_state)
        self.summaries = summaries.Summaries(database, self.run_state)
        self.batches = batches.Batches(database)
        self.attempts = attempts.Attempts(database, self.run_state, self.subjects)
        self.baseline = baseline.Baseline(database)
        self.reviews = reviews.Reviews(database)
        self.id = self.run_state.ledger_id

    @classmethod
    def open(cls, state: Path) -> Self:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(Database(state / FILE_NAME))

    @classmethod
    def open_temporary(cls) -> Self:
        """Return an empty ledger that is deleted on close."""
        return cls(Database(None))

    def transaction(self) -> AbstractContextManager[None]:
        return self.database.transaction()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
