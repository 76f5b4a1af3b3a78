"""The summary of each question across subjects."""

from collections.abc import Iterator, Sequence

import orjson

from pipeline.domain.rows import SummaryRows
from pipeline.ledger.database import Database
from pipeline.ledger.run_state import RunStateStore


class Summaries:
    def __init__(self, database: Database, run_state: RunStateStore) -> None:
        self._database = database
        self._run_state = run_state

    def rows(self) -> Iterator[SummaryRows]:
        return (orjson.loads(rows) for rows in self._stored())

    def replace_all(self, summaries: Sequence[SummaryRows]) -> None:
        packed = [orjson.dumps(summary) for summary in summaries]
        if packed != self._stored():
            with self._database.transaction():
                self._database.execute("DELETE FROM summaries")
                self._database.execute_many("INSERT INTO summaries VALUES (?, ?)", list(enumerate(packed)))
                self._run_state.increment_revision()

    def _stored(self) -> list[bytes]:
        return [rows for (rows,) in self._database.execute("SELECT rows FROM summaries ORDER BY position")]
