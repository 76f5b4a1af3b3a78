"""Batches, from the intent to create one until its results are stored."""

from enum import StrEnum

from pipeline.domain.attempts import Batch, RemoteBatch
from pipeline.ledger.database import Database


class Phase(StrEnum):
    INTENDED = "intended"  # the service may or may not have it
    ABANDONED = "given_up"  # not found, and its requests were released; the batch list is still watched for it
    RUNNING = "running"
    COLLECTED = "collected"
    CLOSED = "closed"  # the service does not hold it: refused, never listed, or deleted


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_intent(self, nonce: str, size: int, anchor: RemoteBatch | None, now: float) -> None:
        with self._database.transaction():
            self._database.execute(
                "INSERT INTO batches (nonce, phase, size, sent_at, anchor_id, anchor_created) VALUES (?,?,?,?,?,?)",
                *(nonce, Phase.INTENDED, size, now),
                *((anchor.id, anchor.created) if anchor else (None, None)),
            )

    def delete_intent(self, nonce: str) -> None:
        with self._database.transaction():
            self._database.execute("DELETE FROM batches WHERE nonce = ?", nonce)

    def mark_created(self, nonce: str, batch_id: str) -> None:
        self._update(nonce, "phase = ?, batch_id = ?, doubted_since = NULL", Phase.RUNNING, batch_id)

    def mark_collected(self, nonce: str) -> None:
        self._update(nonce, "phase = ?, doubted_since = NULL", Phase.COLLECTED)

    def mark_withdrawn(self, nonce: str) -> None:
        self._update(nonce, "withdrawn = 1")

    def set_phase(self, nonce: str, phase: Phase) -> None:
        self._update(nonce, "phase = ?", phase)

    def set_missing_since(self, nonce: str, timestamp: float | None) -> None:
        self._update(nonce, "doubted_since = ?", timestamp)

    def increment_short_download_count(self, nonce: str) -> None:
        self._update(nonce, "short_downloads = short_downloads + 1")

    def withdraw_retries(self, nonce: str) -> None:
        """Withdraw the running batches that repeat requests of this one, which was listed late."""
        with self._database.transaction():
            self._database.execute(
                """UPDATE batches SET withdrawn = 1 WHERE phase = ? AND nonce IN (
                       SELECT retry.nonce FROM attempts late JOIN attempts retry USING (key, stage)
                       WHERE late.nonce = ? AND late.remedy IS NOT NULL AND NOT late.superseded
                           AND retry.number > late.number AND retry.seq > late.seq AND retry.outcome = 'pending')""",
                Phase.RUNNING,
                nonce,
            )

    def list_in_phase(self, *phases: Phase) -> list[Batch]:
        rows = self._database.execute(
            f"""SELECT nonce, size, sent_at, batch_id, anchor_id, anchor_created, doubted_since, short_downloads,
                    withdrawn FROM batches WHERE phase IN ({",".join("?" * len(phases))}) ORDER BY rowid""",
            *phases,
        )
        return [Batch(**dict(zip(Batch.__annotations__, row, strict=True))) for row in rows]

    def list_active(self) -> list[Batch]:
        return self.list_in_phase(Phase.INTENDED, Phase.RUNNING)

    def has_batch_id(self, batch_id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM batches WHERE batch_id = ?", batch_id))

    def list_due_times(self, nonce: str) -> list[float | None]:
        """Return the due times of the subjects that wait for this batch."""
        query = "SELECT DISTINCT due_at FROM attempts JOIN subjects USING (key) WHERE nonce = ? AND outcome = 'pending'"
        return [due_at for (due_at,) in self._database.execute(query, nonce)]

    def _update(self, nonce: str, assignments: str, *values: object) -> None:
        with self._database.transaction():
            self._database.execute(f"UPDATE batches SET {assignments} WHERE nonce = ?", *values, nonce)
