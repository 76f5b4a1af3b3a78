"""Every request that was sent, what it cost, and its raw response."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, cast, get_args

import orjson

from pipeline.domain.attempts import Attempt, ModelPricing, Rates, Remedy, RequestReservation
from pipeline.domain.engine import UsageSample
from pipeline.domain.rows import RequestRow
from pipeline.domain.tasks import Outcome, Result, Stage, Usage
from pipeline.ledger.database import Database
from pipeline.ledger.run_state import RunStateStore
from pipeline.ledger.subjects import Subjects

_SELECT_PENDING = "SELECT custom_id, key, tariff, reserved_usd FROM attempts WHERE outcome = 'pending'"
_USAGE_SAMPLES_PER_STAGE = 50
_PAGE_SIZE = 2_000


class PendingAttempt(NamedTuple):
    custom_id: str
    key: str
    pricing: ModelPricing
    reserved_usd: float


class Settlement(NamedTuple):
    custom_id: str
    key: str
    result: Result
    cost_usd: float


@cache
def _encode_pricing(pricing: ModelPricing) -> bytes:
    return orjson.dumps(pricing, default=list)


@cache
def _decode_pricing(stored: bytes) -> ModelPricing:
    rates, long_from, long_rates = orjson.loads(stored)
    return ModelPricing(Rates(*rates), long_from, Rates(*long_rates))


class Attempts:
    def __init__(self, database: Database, run_state: RunStateStore, subjects: Subjects) -> None:
        self._database = database
        self._run_state = run_state
        self._subjects = subjects

    def add_pending(
        self, reservations: Sequence[RequestReservation], *, engine: str, settings: str, nonce: str | None, now: float
    ) -> None:
        rows = (
            (
                *(r.custom_id, r.key, engine, settings, nonce, r.stage, r.model, r.number, now),
                *(_encode_pricing(r.pricing), r.expected_usd, r.reserved_usd, r.holdback_usd, r.spec),
            )
            for r in reservations
        )
        with self._database.transaction():
            self._database.execute_many(
                """INSERT INTO attempts (custom_id, key, engine, settings, nonce, stage, model, number, sent_at,
                       tariff, expected_usd, reserved_usd, holdback_usd, spec) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)""",
                rows,
            )
            self._database.execute_many(
                "UPDATE attempts SET remedy = COALESCE(remedy, ?2) WHERE custom_id = ?1",
                [reservation.repairs for reservation in reservations if reservation.repairs],
            )

    def find_pending(self, nonce: str, custom_id: str) -> PendingAttempt | None:
        """A result is accepted once, and only for a request of the batch with this `nonce`."""
        return next(iter(self._select_pending("custom_id = ? AND nonce = ?", custom_id, nonce)), None)

    def list_pending(self, nonce: str | None) -> list[PendingAttempt]:
        """Return those of one batch or, for None, those sent in real time."""
        return self._select_pending("nonce IS ?", nonce)

    def settle(self, settlements: Sequence[Settlement], remedy: Remedy | None = None) -> None:
        """Commit each response with its cost, and mark its subject stale."""
        if not settlements:
            return
        rows = [
            (
                *(result.outcome, result.message, remedy, cost_usd),
                usage.input_tokens + usage.cache_write_tokens + usage.cache_read_tokens,
                *(usage.output_tokens, usage.thinking_tokens, usage.price_multiplier, custom_id),
            )
            for custom_id, _, result, cost_usd in settlements
            for usage in [result.usage]
        ]
        with self._database.transaction():
            self._database.execute_many(
                """UPDATE attempts SET outcome = ?, message = ?, remedy = ?, cost_usd = ?, input_tokens = ?,
                       output_tokens = ?, thinking_tokens = ?, price_multiplier = ? WHERE custom_id = ?""",
                rows,
            )
            self._database.execute_many(
                "REPLACE INTO replies SELECT custom_id, ? FROM attempts WHERE custom_id = ? AND NOT superseded",
                [(result.raw, custom_id) for custom_id, _, result, _ in settlements if result.raw],
            )
            self._subjects.mark_stale({settlement.key for settlement in settlements})
            self._run_state.increment_revision()

    def delete_batch(self, nonce: str) -> None:
        """Delete the attempts of a batch that the service rejected unread."""
        with self._database.transaction():
            keys = self._database.execute("DELETE FROM attempts WHERE nonce = ? RETURNING key", nonce).fetchall()
            self._subjects.mark_stale({key for (key,) in keys})

    def reopen_batch(self, nonce: str) -> None:
        """Make the attempts of an abandoned batch pending again, now that the service lists it."""
        with self._database.transaction():
            keys = self._database.execute(
                "UPDATE attempts SET outcome = 'pending', message = '' WHERE nonce = ? AND outcome = ? RETURNING key",
                nonce,
                Outcome.NOT_CREATED,
            ).fetchall()
            self._subjects.mark_stale({key for (key,) in keys})
            # The earliest answer is used, and that of a retry may be checked and reviewed by now.
            self._database.execute(
                """UPDATE attempts AS late SET seq = seq + ? WHERE nonce = ? AND EXISTS (
                       SELECT 1 FROM attempts retry WHERE (retry.key, retry.stage) = (late.key, late.stage)
                           AND retry.seq > late.seq AND retry.outcome = 'succeeded')""",
                self.get_last_sequence(),
                nonce,
            )

    def history(self, key: str, engine: str, after: int = 0) -> list[Attempt]:
        rows = self._database.execute(
            """SELECT custom_id, stage, model, spec, outcome, message, raw, excused,
                   IIF(outcome = 'pending', expected_usd, cost_usd)
               FROM attempts LEFT JOIN replies USING (custom_id)
               WHERE key = ? AND engine = ? AND seq > ? AND NOT superseded ORDER BY seq""",
            key,
            engine,
            after,
        )
        return [
            Attempt(
                custom_id=custom_id,
                stage=stage,
                model=model,
                spec=orjson.loads(spec),
                outcome=Outcome(outcome),
                message=message,
                raw=raw or b"",
                excused=bool(excused),
                cost_usd=cost_usd,
            )
            for custom_id, stage, model, spec, outcome, message, raw, excused, cost_usd in rows
        ]

    def list_usage_samples(self, settings: str) -> list[UsageSample]:
        """Return the usage of the latest billed requests of each stage that have these `settings`, oldest first."""
        query = """SELECT seq, stage, model, input_tokens, output_tokens, thinking_tokens, price_multiplier
                   FROM attempts WHERE settings = ? AND stage = ? AND output_tokens > 0 ORDER BY seq DESC LIMIT ?"""
        fields = ("input_tokens", "output_tokens", "thinking_tokens", "price_multiplier")
        rows = [
            row
            for stage in get_args(Stage)
            for row in self._database.execute(query, settings, stage, _USAGE_SAMPLES_PER_STAGE)
        ]
        return [
            UsageSample(stage=stage, model=model, usage=Usage(**dict(zip(fields, usage, strict=True))))
            for _, stage, model, *usage in sorted(rows)
        ]

    def find_interruption_cause(self, after: int) -> str | None:
        """Return why a real-time call was interrupted, if no attempt since `after` got a response or is in a batch."""
        query = """SELECT IIF(MAX(outcome = 'pending' OR input_tokens), NULL, MAX(IIF(outcome = ?, message, NULL)))
                   FROM attempts WHERE seq > ?"""
        return cast(str | None, self._database.value(query, Outcome.INTERRUPTED, after))

    def count_in_flight(self) -> int:
        return int(self._database.value("SELECT COUNT(*) FROM attempts WHERE outcome = 'pending'"))

    def count_settled(self) -> int:
        return self.get_last_sequence() - self.count_in_flight()

    def get_last_sequence(self) -> int:
        return int(self._database.value("SELECT MAX(seq) FROM attempts") or 0)

    def has_billable_attempts(self, key: str | None = None) -> bool:
        """Consider the attempts for one content `key` or, for None, all."""
        query = "SELECT 1 FROM attempts WHERE (cost_usd > 0 OR outcome = 'pending')"
        return bool(self._database.value(f"{query} AND key = ?", key) if key else self._database.value(query))

    def sum_response_cost(self) -> float:
        """Exclude the interrupted calls, which count at their worst case without a response."""
        return float(self._database.value("SELECT TOTAL(cost_usd) FROM attempts WHERE outcome != 'interrupted'"))

    def billed(self, since: float = 0.0) -> float:
        return float(self._database.value("SELECT TOTAL(cost_usd) FROM attempts WHERE sent_at >= ?", since))

    def sum_reserved_usd(self, since: float) -> tuple[float, float]:
        """Return the worst-case cost of the pending attempts sent since then, and their holdback."""
        query = """SELECT TOTAL(reserved_usd), TOTAL(holdback_usd) FROM attempts INDEXED BY attempts_in_flight
                   WHERE outcome = 'pending' AND sent_at >= ?"""
        return cast(tuple[float, float], self._database.execute(query, since).fetchone())

    def sum_batch_usd(self, nonce: str) -> tuple[float, float]:
        """Return the expected and the worst-case cost of a batch's pending attempts."""
        query = "SELECT TOTAL(expected_usd), TOTAL(reserved_usd) FROM attempts WHERE nonce = ? AND outcome = 'pending'"
        return cast(tuple[float, float], self._database.execute(query, nonce).fetchone())

    def supersede(self, custom_ids: Iterable[str]) -> None:
        with self._database.transaction():
            query = "UPDATE attempts SET superseded = 1 WHERE custom_id = ?"
            self._database.execute_many(query, [(custom_id,) for custom_id in custom_ids])

    def supersede_all(self, engine: str) -> None:
        with self._database.transaction():
            query = "UPDATE attempts SET superseded = 1 WHERE outcome != 'pending' AND engine = ?"
            self._database.execute(query, engine)
            self._subjects.mark_stale()

    def supersede_question(self, engine: str, question_id: str, cache_keys: Collection[str]) -> None:
        """Make the stored answers to one question unreachable, and keep the other answers of the same responses.

        The cache key is prefixed and not removed, because the parser needs every heading of a response.
        """
        with self._database.transaction():
            self._database.execute(
                """UPDATE attempts SET spec = CAST(replace(spec, '"' || cell.key, '"refreshed:' || cell.key) AS BLOB)
                   FROM (SELECT seq, cell.key FROM attempts, json_each(CAST(spec AS TEXT), '$.cells') cell
                         WHERE engine = ? AND outcome != 'pending' AND cell.key NOT LIKE 'refreshed:%' AND (
                             cell.key IN (SELECT value FROM json_each(?)) OR stage = 'settle' AND cell.value = ?)) cell
                   WHERE attempts.seq = cell.seq""",
                engine,
                orjson.dumps(list(cache_keys)).decode(),
                question_id,
            )
            self._subjects.mark_stale()

    def exclude_from_retry_count(self, custom_ids: Iterable[str]) -> None:
        with self._database.transaction():
            query = "UPDATE attempts SET excused = 1 WHERE custom_id = ?"
            self._database.execute_many(query, [(custom_id,) for custom_id in custom_ids])

    def reset_retry_counts(self) -> None:
        with self._database.transaction():
            self._database.execute("UPDATE attempts SET excused = 1 WHERE outcome != 'pending'")
            self._subjects.mark_stale()

    def find_summary_keys(self, source_prefix: str) -> set[str]:
        query = "SELECT key FROM attempts WHERE stage = 'summary' AND instr(CAST(spec AS TEXT), ?)"
        return {key for (key,) in self._database.execute(query, source_prefix)}

    def erase(self, keys: Iterable[str]) -> None:
        """Delete the text and keep the cost, which the budget still counts."""
        rows = [(key,) for key in keys]
        with self._database.transaction():
            self._database.execute_many(
                "DELETE FROM replies WHERE custom_id IN (SELECT custom_id FROM attempts WHERE key = ?)", rows
            )
            self._database.execute_many(
                "UPDATE attempts SET superseded = 1, spec = '{}', message = '' WHERE key = ?", rows
            )

    def rows(self) -> Iterator[RequestRow]:
        """Read in pages: an open cursor would make a write fail after another process has committed."""
        for start in range(0, self.get_last_sequence(), _PAGE_SIZE):
            yield from self._select_rows("seq > ? AND seq <= ?", start, start + _PAGE_SIZE)

    def describe(self, custom_id: str) -> dict[str, Any] | None:
        """Return one request with its spec and its raw response."""
        if not (rows := self._select_rows("custom_id = ?", custom_id)):
            return None
        spec = self._database.value("SELECT spec FROM attempts WHERE custom_id = ?", custom_id)
        raw = self._database.value("SELECT raw FROM replies WHERE custom_id = ?", custom_id)
        return {**rows[0], "request": orjson.loads(spec), "reply": orjson.loads(raw) if raw else None}

    def _select_pending(self, condition: str, *parameters: object) -> list[PendingAttempt]:
        rows = self._database.execute(f"{_SELECT_PENDING} AND {condition}", *parameters)
        return [PendingAttempt(custom_id, key, _decode_pricing(pricing), usd) for custom_id, key, pricing, usd in rows]

    def _select_rows(self, condition: str, *parameters: object) -> list[RequestRow]:
        rows = self._database.execute(
            f"""SELECT custom_id, batch_id, stage, model, number, outcome, remedy, NULLIF(message, ''),
                    input_tokens, output_tokens, cost_usd, attempts.sent_at
                FROM attempts LEFT JOIN batches USING (nonce) WHERE {condition} ORDER BY seq""",
            *parameters,
        )
        return cast(list[RequestRow], [dict(zip(RequestRow.__annotations__, row, strict=True)) for row in rows])
